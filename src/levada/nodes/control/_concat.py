"""Tables end to end, joined by column name."""

from collections.abc import Iterator, Sequence
from functools import reduce

from msgspec.structs import replace

from levada.data.columns import Column, Relation, Select, Term
from levada.data.table import Builder, Table
from levada.data.values import Record
from levada.expressions import NoSql
from levada.nodes.data._fallback import sql_or_lists
from levada.nodes.data._sql import cast, common_type


def concat_tables(tables: Sequence[Table]) -> Table:
    """Where no SQL type holds all of a column's values, the values decide, as in any table made from records."""

    def columns() -> list[Column]:
        return _columns([table.columns for table in tables])

    def records(*inputs: Table) -> Iterator[Record]:
        blank = dict.fromkeys(column.name for column in columns())
        return (blank | row for table in inputs for row in table)

    return sql_or_lists(_union, records, columns, *tables)  # type: ignore[arg-type]


def _columns(inputs: Sequence[Sequence[Column]]) -> list[Column]:
    namesakes: dict[str, list[Column]] = {}
    for columns in inputs:
        for column in columns:
            namesakes.setdefault(column.name, []).append(column)
    return [reduce(_common, columns) for columns in namesakes.values()]


def _common(first: Column, second: Column) -> Column:
    try:
        kind = common_type(first.type, second.type)
    except NoSql:
        kind = "JSON"
    zones = {column.zone for column in (first, second) if column.type != "NULL"}
    zone = zones.pop() if len(zones) == 1 else None
    return replace(first, type=kind, zone=zone, metadata=second.metadata | first.metadata)


def _union(_: Builder, *relations: Relation) -> Select:
    columns = _columns([relation.columns for relation in relations])
    parts = " UNION ALL ".join(
        f"SELECT {_fields(columns, relation) or 1} FROM {relation.sql}" for relation in relations
    )
    return Select([(column, f"united.c{at}") for at, column in enumerate(columns)], f"FROM ({parts}) AS united")


def _fields(columns: Sequence[Column], relation: Relation) -> str:
    terms = {column.name: Term(sql, column.type) for column, sql in relation.fields()}
    fields = []
    for position, column in enumerate(columns):
        term = terms.get(column.name, Term("NULL", "NULL"))
        if column.type == "JSON" and term.type not in ("JSON", "NULL"):
            raise NoSql(f'no type holds all the values of "{column.name}"')
        fields.append(f"{cast(term, column.type)} AS c{position}")
    return ", ".join(fields)
