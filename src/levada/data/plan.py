"""Fusion: a table and all the lazy tables before it, as one query."""

from collections import Counter
from typing import TYPE_CHECKING, NamedTuple

from levada.data.columns import NoSuchColumn
from levada.data.definition import ArrowRows, Builder, Definition, select_sql
from levada.data.source import Source
from levada.problems import Failure

if TYPE_CHECKING:
    from levada.data.table import Table

MAX_FUSED_TABLES = 50
"""A table that is read twice counts twice."""
MAX_FUSED_MENTIONS = 500
"""DuckDB may copy a column's expression into each mention of it, which along a chain can double at every step."""


class Gathered(NamedTuple):
    """How a query reads the parts of a table that a cluster has computed."""

    sql: str
    builder: Builder
    """It has the readers of encrypted parts, and keeps fetched parts in the cache."""
    cut_short: bool
    """A part left rows unread, so the guards of its source have not seen them all."""

    @property
    def arrows(self) -> dict[str, ArrowRows]:
        return self.builder.arrows


class Plan:
    """The definitions of a table and its lineage, inputs first, as they are at one moment."""

    def __init__(self, root: "Table") -> None:
        self.root = root
        self.definitions: dict[Table, Definition] = {}
        self.gathered: dict[Table, Gathered] = {}
        """While a query runs: the tables that a cluster has computed."""
        while not self._define():
            self.definitions.clear()
        self.columns = self.definitions[root].columns

    def _define(self) -> bool:
        """False if a table changed meanwhile, as a source does when a build fails on a guess of its types."""
        pending = [self.root]
        while pending:
            table = pending[-1]
            recipe = table.recipe
            if table in self.definitions:
                pending.pop()
            elif missing := [each for each in recipe.inputs if each not in self.definitions]:
                pending.extend(reversed(missing))
            else:
                try:
                    definition = table.define(recipe, [self.definitions[each].columns for each in recipe.inputs])
                except Failure as failure:
                    if not isinstance(failure, NoSuchColumn):
                        self.settle(self.unsure())
                    if self.outdated:
                        return False
                    raise
                if definition is None:
                    return False
                self.definitions[table] = definition
        return True

    @property
    def heavy(self) -> bool:
        return any(definition.select.heavy for definition in self.definitions.values())

    @property
    def stops_early(self) -> bool:
        """It may leave rows of a source unread."""
        cut: set[Table] = set()
        for table, definition in reversed(self.definitions.items()):
            if definition.select.stops_early or (table in cut and not definition.select.reads_all):
                if not definition.recipe.inputs:
                    return True
                cut.update(definition.recipe.inputs)
        return False

    @property
    def outdated(self) -> bool:
        """One of its tables has since been spooled or settled."""
        return any(table.recipe is not definition.recipe for table, definition in self.definitions.items())

    def unsure(self) -> "dict[Table, frozenset[int]]":
        """The columns of each source that are still a guess."""
        sources = {table: definition.recipe.build for table, definition in self.definitions.items()}
        return {table: each.unsure for table, each in sources.items() if isinstance(each, Source) and each.unsure}

    def wanted(self) -> "dict[Table, set[int]]":
        """The columns of each table that the root's rows depend on."""
        wanted: dict[Table, set[int]] = {table: set() for table in self.definitions}
        wanted[self.root] = set(range(len(self.columns)))
        for table, definition in reversed(self.definitions.items()):
            for place, position in definition.used(wanted[table]):
                wanted[definition.recipe.inputs[place]].add(position)
        return wanted

    def checked(self) -> "dict[Table, frozenset[int]]":
        """Those of the unsure columns that the root's rows depend on."""
        if not (unsure := self.unsure()):
            return {}
        wanted = self.wanted()
        return {table: positions & wanted[table] for table, positions in unsure.items()}

    def settle(self, columns: "dict[Table, frozenset[int]]") -> None:
        for table, positions in columns.items():
            table.settle(positions)

    def widens(self) -> bool:
        """Settle the columns that the rows depend on, and tell whether the root's query is then another."""
        checked = self.checked()
        self.settle(checked)
        return any(Plan(table).columns != self.definitions[table].columns for table in checked)

    def check_files(self) -> None:
        for table, definition in self.definitions.items():
            for stamp in definition.recipe.files:
                with table.blamed():
                    stamp.check()

    def to_spool(self) -> "list[Table]":
        """The tables to compute first, in order: to keep the query small, or so that all readers see the same rows.

        Only heavy tables can differ between two readings, as a join does in its order.
        """
        chosen = []
        scans: Counter[Table] = Counter()
        for definition in self.definitions.values():
            for each, times in zip(definition.recipe.inputs, definition.scans, strict=True):
                scans[each] += times
        sizes: dict[Table, int] = {}
        mentions: dict[Table, list[int]] = {}
        heavy: set[Table] = set()
        for table, definition in self.definitions.items():
            inputs = definition.recipe.inputs
            size = 1 + sum(sizes[each] * times for each, times in zip(inputs, definition.scans, strict=True))
            counts = [sum(mentions[inputs[place]][at] for place, at in cells) or 1 for cells in definition.origins]
            is_heavy = definition.select.heavy or not heavy.isdisjoint(inputs)
            too_large = size >= MAX_FUSED_TABLES or max(counts, default=0) >= MAX_FUSED_MENTIONS
            if table is not self.root and (too_large or (is_heavy and (table.shared or scans[table] > 1))):
                chosen.append(table)
                size, counts, is_heavy = 1, [1] * len(counts), False
            sizes[table], mentions[table] = size, counts
            if is_heavy:
                heavy.add(table)
        return chosen

    def sql(self, select: str | None = None) -> str:
        """The query for the root's rows, or for a `select` from them."""
        checked = self.checked()
        joins = any(each.select.heavy and len(each.given) > 1 for each in self.definitions.values())
        parts = {}
        for table, definition in self.definitions.items():
            source, sql = definition.recipe.build, None
            if gathered := self.gathered.get(table):
                sql = gathered.sql
            elif isinstance(source, Source):
                rows = source.select_for_join if joins else source.select
                sql = select_sql(rows(checked.get(table, frozenset())))
            parts[table.name] = sql or definition.sql
        return f"{with_sql(parts)} {select or 'SELECT *'} FROM {self.root.name}"


def with_sql(queries: dict[str, str]) -> str:
    """The WITH that names these queries. A materialized one would lose the order of its rows."""
    return "WITH " + ", ".join(f"{name} AS NOT MATERIALIZED ({sql})" for name, sql in queries.items())
