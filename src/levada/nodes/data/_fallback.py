"""Tables that are made in SQL where that gives the right answer, and in Python where it does not."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain

from msgspec.structs import replace

from levada.data.columns import Column, NoSuchColumn, Relation, Select, Term
from levada.data.table import Builder, Table
from levada.data.values import Record
from levada.expressions import Expression, NoSql
from levada.node import Context
from levada.nodes.data._sql import cast

_FEW_ROWS = 10_000


def sql_or(select: Callable[..., Select], stand_in: Callable[[], Table], *inputs: Table) -> Table:
    """The table that `select` builds or, should that raise `NoSql`, the stand-in."""

    def build(builder: Builder, *relations: Relation) -> Select | Table:
        try:
            return select(builder, *relations)
        except NoSql:
            return stand_in()

    return Table(build, *inputs)


def noting_fallback(
    context: Context, expressions: Sequence[Expression], select: Callable[..., Select], rows: Table
) -> Callable[..., Select]:
    """`select`, which logs why it has no SQL, where that costs time and `levada explain` could not tell."""

    def noting(builder: Builder, relation: Relation) -> Select:
        try:
            return select(builder, relation)
        except NoSql as reason:
            foreseen = any(expression.row_by_row_reason() for expression in expressions)
            # `row_by_row` is about to spool the rows, so counting them this way is free.
            if not foreseen and rows.spool().length > _FEW_ROWS:
                context.log(f"runs row by row: {reason}", "info")
            raise

    return noting


def sql_or_lists(
    select: Callable[..., Select],
    on_lists: Callable[..., list[Record]],
    columns: Callable[[], Sequence[Column]],
    *inputs: Table,
) -> Table:
    """For work on all rows at once. The stand-in is what `on_lists` makes of the inputs, so it fails as lists do.

    `columns` gives the result's columns, with the type JSON where the values are to decide.
    """

    def stand_in() -> Table:
        guessed = [table.columns for table in inputs]
        for table in inputs:
            table.compute()
        if guessed != [table.columns for table in inputs]:
            return sql_or_lists(select, on_lists, columns, *inputs)
        found = Table.from_records(on_lists(*inputs))
        wanted = columns()
        if not wanted:
            return found
        return Table(lambda _, rows: Select([_as(column, rows) for column in wanted], f"FROM {rows.sql}"), found)

    return sql_or(select, stand_in, *inputs)


def _as(column: Column, relation: Relation) -> tuple[Column, str]:
    term = found_term(relation, column.name)
    if "JSON" in (column.type, term.type):
        return replace(column, type=term.type), term.sql
    return column, cast(term, column.type)


def found_term(relation: Relation, name: str) -> Term:
    """A column of a table that was made from records: it has none if there were no records."""
    return relation.term(name) if relation.columns else Term("NULL", "NULL")


def row_by_row(
    rows: Table,
    expressions: Iterable[Expression],
    compute: Callable[[Record], Record],
    fields: Callable[[Relation, Relation], Sequence[tuple[Column, str]]],
) -> Table:
    """Compute new columns in Python. `fields` picks from the rows and from those, so the rows keep their types."""
    names = [column.name for column in rows.columns]
    for name, path, guarded, _ in chain.from_iterable(expression.references for expression in expressions):
        if name == "record" and path and not guarded and names and path[0] not in names:
            raise NoSuchColumn(path[0], names)
    # The rows are read twice, and only a spool is sure to give them in the same order.
    rows.spool()
    return _beside(rows, Table.from_records(map(compute, rows)), fields)


def with_computed(
    rows: Table,
    names: Sequence[str],
    compute: Callable[[Table], Iterator[Record]],
    fields: Callable[[Relation, Relation], Sequence[tuple[Column, str]]],
) -> Table:
    """As `row_by_row`, where Python needs only some columns. `compute` gets those, and yields one record a row."""
    rows.spool()
    needed = rows.view(lambda _, given: Select([f for f in given.fields() if f[0].name in names], f"FROM {given.sql}"))
    return _beside(rows, Table.from_records(compute(needed)), fields)


def _beside(
    rows: Table, computed: Table, fields: Callable[[Relation, Relation], Sequence[tuple[Column, str]]]
) -> Table:
    def build(_: Builder, given: Relation, made: Relation) -> Select:
        return Select(fields(given, made), f"FROM {given.sql} POSITIONAL JOIN {made.sql}")

    return Table(build, rows, computed)
