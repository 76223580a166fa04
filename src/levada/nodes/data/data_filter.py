import re
from collections.abc import Sequence
from functools import partial
from typing import Annotated, Literal

from msgspec import Meta

from levada.data.columns import Column, NoSuchColumn, Relation, Select
from levada.data.table import Builder
from levada.expressions import Environment, Names
from levada.node import Context, Example, Expression, Outputs, Record, RowExpression, Rows, Table
from levada.nodes.control._conditions import Condition, ConditionNode
from levada.nodes.data._fallback import found_term, noting_fallback, row_by_row, sql_or
from levada.nodes.data._fields import checkpointed, unused_name
from levada.nodes.data._slips import Slips, warn_if_absent
from levada.nodes.data._sql import column_term, expression_fail

_BRACKETED = re.compile(r"\[(-?[0-9]+)\]")
_INDEX = re.compile(r"0|-?[1-9][0-9]{0,8}")
_MOST_KEYS = 50


class RowCondition(Condition):
    field: Annotated[str, Meta(min_length=1, max_length=1000)]
    """A field's name, or a path into one: `unit price`, `buyer.city`, `lines[0].sku`."""

    @property
    def needs_field(self) -> bool:
        return self.operator not in ("EXISTS", "DOES_NOT_EXIST")

    def paths(self) -> list[list[str]]:
        """The ways to read `field`. A name as it is written comes before a path."""
        keys = _BRACKETED.sub(r".\1", self.field).split(".", _MOST_KEYS)
        paths = [[self.field]]
        if len(keys) > 1:
            paths += [keys, keys[1:]] if keys[0] == "record" else [keys]
        return paths

    def path_source(self, columns: Sequence[str]) -> str:
        """The expression that reads the field from `record`."""
        paths = [path for path in self.paths() if not columns or path[0] in columns]
        if not paths and self.needs_field:
            raise NoSuchColumn(self.field, columns)
        sources = [_source_of(*path) for path in paths]
        return sources[0] if paths == [[self.field]] else f"default({', '.join(sources) or 'null'}, null)"


def _source_of(name: str, *keys: str) -> str:
    return f"record[{name!r}]" + "".join(f"[{key}]" if _INDEX.fullmatch(key) else f"[{key!r}]" for key in keys)


class DataFilter(ConditionNode, type="data_filter", effect="pure", quick=True):
    """Split rows into those that meet a condition and all the others.

    Every row leaves by one of the two ports, unchanged and in order. A row for which the condition is null does not
    meet it.
    """

    condition: RowExpression | None = None
    """What must hold for a row, which it sees as `record`: `record.amount > 0`."""
    conditions: Annotated[list[RowCondition], Meta(min_length=1)] = []
    """Tests of the row's fields, in place of `condition`."""
    mode: Literal["expression", "field_match"] = "expression"
    """How the test is written. `condition` and `conditions` each work in either mode."""

    ports = {"out": "The rows that meet the condition.", "unmatched": "All the other rows."}

    @classmethod
    def after_scan(cls) -> Literal["row_wise"]:
        return "row_wise"

    def run(self, rows: Rows, context: Context) -> Outputs:
        matched, unmatched = self._split(context, rows) if isinstance(rows, list) else self._split_table(context, rows)
        return Outputs(out=matched, unmatched=unmatched) if context.wants("unmatched") else Outputs(out=matched)

    def _test(self, context: Context, columns: Sequence[Column] = ()) -> tuple[Expression, Environment]:
        """The whole test as one expression, and the names that it sees besides `record`."""
        if self.condition:
            return self.condition, context
        names = [column.name for column in columns]
        values = {f"value{at}": each.value for at, each in enumerate(self.conditions)}
        tests = (
            each.source(each.path_source(names), value, self.case_sensitive)
            for each, value in zip(self.conditions, values, strict=True)
        )
        return Expression(f" {self.combinator.lower()} ".join(tests)), Names(values)

    def _split(self, context: Context, rows: list[Record]) -> tuple[Rows, Rows]:
        if self.condition:
            Slips(context, [self.condition]).check_list(rows)
        for each in self.conditions:
            if each.needs_field:
                warn_if_absent(context, rows, *(path[0] for path in each.paths()))
        test, names = self._test(context)
        holds = test.bind(names, "record")
        matched: list[Record] = []
        unmatched: list[Record] = []
        for row in checkpointed(rows):
            (matched if holds(row) else unmatched).append(row)
        return matched, unmatched

    def _split_table(self, context: Context, rows: Table) -> tuple[Rows, Rows]:
        """Both ports read one table, which has the verdict on each row as its last column."""
        written = [self.condition] if self.condition else []
        slips = Slips(context, written)
        select = slips.checking(partial(self._judge, context), rows)
        stand_in = slips.checking_after(partial(self._judge_row_by_row, context, rows), rows)
        judged = sql_or(noting_fallback(context, written, select, rows), stand_in, rows)
        return Table(partial(_keep, ""), judged), Table(partial(_keep, " IS NOT TRUE"), judged)

    def _judge(self, context: Context, builder: Builder, relation: Relation) -> Select:
        test, names = self._test(context, relation.columns)
        verdict = test.condition_sql(names, partial(column_term, relation), expression_fail(builder))
        return Select(_with_verdict(relation, verdict), f"FROM {relation.sql}", row_wise=True)

    def _judge_row_by_row(self, context: Context, rows: Table) -> Table:
        test, names = self._test(context, rows.columns)
        holds = test.bind(names, "record")
        return row_by_row(
            rows,
            [test],
            lambda row: {"verdict": bool(holds(row))},
            lambda given, computed: _with_verdict(given, found_term(computed, "verdict").sql),
        )

    examples = [
        Example(
            {"condition": 'record.status == "paid" and record.amount > 10'},
            given=[{"status": "paid", "amount": 25}, {"status": "open", "amount": 40}, {"status": "paid"}],
            out=[{"status": "paid", "amount": 25}],
            ports={"unmatched": [{"status": "open", "amount": 40}, {"status": "paid"}]},
        ),
        Example(
            {"conditions": [{"field": "buyer.city", "operator": "TEXT_STARTS_WITH", "value": "Lis"}]},
            given=[{"buyer": {"city": "Lisbon"}}, {"buyer": None}],
            out=[{"buyer": {"city": "Lisbon"}}],
        ),
    ]


def _with_verdict(relation: Relation, verdict: str) -> list[tuple[Column, str]]:
    name = unused_name("verdict", [column.name for column in relation.columns])
    return [*relation.fields(), (Column(name, "BOOLEAN"), f"({verdict})::BOOLEAN")]


def _keep(test: str, builder: Builder, judged: Relation) -> Select:
    *fields, (_, verdict) = judged.fields()
    return Select(fields, f"FROM {judged.sql} WHERE {verdict}{test}", row_wise=True)
