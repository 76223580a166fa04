"""Run checks on a table: one query for all of them, and one more for the examples of each that rows fail."""

from collections.abc import Sequence
from functools import partial

from levada.data.columns import Column, Relation, Select, Term
from levada.data.table import Builder, Table
from levada.node import Record
from levada.nodes.data._fallback import found_term, row_by_row, sql_or
from levada.nodes.data._fields import unused_name
from levada.nodes.data._quality.checks import Check, Formula, Summary, Unique
from levada.nodes.data._quality.findings import MOST_EXAMPLES, Finding
from levada.nodes.data._quality.on_lists import evaluator
from levada.nodes.data._sql import numbered

_STATISTICS = ("favg", "stddev_pop", "max")
"""In the order of `Summary`."""


class TableInspection:
    """All queries read one table: the rows, and after their columns one for each test and measure."""

    def __init__(self, rows: Table, checks: Sequence[Check]) -> None:
        self.names = [column.name for column in rows.columns]
        self._checks = checks
        self._formulas: list[tuple[Formula, str]] = []
        self._tests = {at: self._add(test, "BOOLEAN") for at, check in enumerate(checks) if (test := check.test())}
        self._measures = [[self._add(measure, "DOUBLE") for measure in check.measures()] for check in checks]
        self._table = sql_or(self._computed, partial(self._computed_row_by_row, rows), rows)
        totals = iter(self._table.view(self._totals)[0].values())
        self.findings: list[Finding] = []
        for at, measures in enumerate(self._measures):
            offenders = int(next(totals))
            summaries = [Summary(*(next(totals) for _ in _STATISTICS)) for _ in measures]
            self.findings.append(Finding(offenders, self._examples(at) if offenders else [], summaries))

    def split(self, checks: Sequence[int]) -> tuple[Table, Table]:
        """The rows that pass all the checks at those places, and the others."""
        good, bad = (Table(partial(self._side, checks, test), self._table) for test in ("NOT", ""))
        return good, bad

    def _add(self, formula: Formula, kind: str) -> int:
        """The position of the formula's column."""
        self._formulas.append((formula, kind))
        return len(self.names) + len(self._formulas) - 1

    def _term(self, relation: Relation, name: str) -> Term:
        return relation.term(name) if name in self.names else Term("NULL", "NULL")

    def _extended(self, rows: Relation, added: Sequence[str]) -> list[tuple[Column, str]]:
        kinds = [kind for _, kind in self._formulas]
        return rows.fields() + [(Column("", kind), f"({sql})::{kind}") for sql, kind in zip(added, kinds, strict=True)]

    def _computed(self, _: Builder, rows: Relation) -> Select:
        column = partial(self._term, rows)
        added = [
            expression.condition_sql(names, column, _null)
            if kind == "BOOLEAN"
            else expression.to_sql(names, column, _null).sql
            for (expression, names), kind in self._formulas
        ]
        return Select(self._extended(rows, added), f"FROM {rows.sql}")

    def _computed_row_by_row(self, rows: Table) -> Table:
        evaluators = {str(at): evaluator(formula) for at, (formula, _) in enumerate(self._formulas)}
        return row_by_row(
            rows,
            [],
            lambda row: {name: evaluate(row) for name, evaluate in evaluators.items()},
            lambda given, computed: self._extended(given, [found_term(computed, name).sql for name in evaluators]),
        )

    def _key(self, rows: Relation, check: Unique) -> tuple[str, str]:
        """SQL for a row's key, and for whether it has one."""
        parts = [self._term(rows, name).sql for name in check.columns]
        present = " OR ".join(f"{part} IS NOT NULL" for part in parts)
        return f"row({', '.join(parts)})" if parts[1:] else f"({parts[0]})", f"({present})"

    def _fails(self, rows: Relation, at: int) -> str:
        """SQL for whether a row fails that check. For `unique` the rows must be numbered."""
        check = self._checks[at]
        if isinstance(check, Unique):
            key, present = self._key(rows, check)
            return f"(place > min(place) OVER (PARTITION BY {key}) AND {present})"
        return f"({rows.alias}.c{self._tests[at]} IS NOT TRUE)" if at in self._tests else "false"

    def _totals(self, _: Builder, rows: Relation) -> Select:
        totals = []
        for at, check in enumerate(self._checks):
            if isinstance(check, Unique):
                key, present = self._key(rows, check)
                totals.append(f"count(*) FILTER (WHERE {present}) - count(DISTINCT {key}) FILTER (WHERE {present})")
            else:
                totals.append(f"count(*) FILTER (WHERE {self._fails(rows, at)})")
            totals += [f"{name}({rows.alias}.c{position})" for position in self._measures[at] for name in _STATISTICS]
        fields = [(Column(str(at), "DOUBLE"), f"({sql})::DOUBLE") for at, sql in enumerate(totals)]
        return Select(fields, f"FROM {rows.sql}", heavy=self._has_keys(range(len(self._checks))), reads_all=True)

    def _has_keys(self, checks: Sequence[int]) -> bool:
        return any(isinstance(self._checks[at], Unique) for at in checks)

    def _where(self, rows: Relation, checks: Sequence[int], test: str) -> str:
        """The rows that fail any of the checks or, after "NOT", none. Only a search for repeats loses their order."""
        fails = f"{test} ({' OR '.join(self._fails(rows, at) for at in checks) or 'false'})"
        return f"QUALIFY {fails} ORDER BY place" if self._has_keys(checks) else f"WHERE {fails}"

    def _examples(self, at: int) -> list[tuple[int, Record]]:
        names = [name for name in dict.fromkeys(self._checks[at].fields()) if name in self.names]

        def build(_: Builder, rows: Relation) -> Select:
            fields = [rows.fields()[rows.position(name)] for name in names]
            clauses = f"FROM {numbered(rows)} {self._where(rows, [at], '')} LIMIT {MOST_EXAMPLES}"
            return Select([*fields, (Column(place, "BIGINT"), "place")], clauses, heavy=self._has_keys([at]))

        place = unused_name("place", names)
        return [(row[place], row) for row in self._table.view(build)[:MOST_EXAMPLES]]

    def _side(self, checks: Sequence[int], test: str, _: Builder, rows: Relation) -> Select:
        heavy = self._has_keys(checks)
        clauses = f"FROM {numbered(rows) if heavy else rows.sql} {self._where(rows, checks, test)}"
        return Select(rows.fields()[: len(self.names)], clauses, heavy=heavy, reads_all=heavy)


def _null(message: str) -> str:
    """In place of the SQL that would fail a row."""
    return "NULL"
