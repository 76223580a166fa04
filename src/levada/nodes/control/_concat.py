"""Tables end to end, joined by column name."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce

from msgspec.structs import replace

from levada.data.columns import Column, Relation, Select, Term
from levada.data.table import Builder, Table
from levada.data.values import Record
from levada.expressions import NoSql
from levada.expressions.sql.conversions import EXACT_IN_DOUBLE
from levada.nodes.data._fallback import sql_or_lists
from levada.nodes.data._sql import cast, common_type


def concat_tables(tables: Sequence[Table]) -> Table:
    """Where no SQL type holds all of a column's values, the values decide, as in any table made from records."""

    def columns() -> list[Column]:
        return _columns([table.columns for table in tables], _exact_type)

    def records(*inputs: Table) -> Iterator[Record]:
        blank = dict.fromkeys(column.name for column in columns())
        return (blank | row for table in inputs for row in table)

    return sql_or_lists(partial(_union, tables), records, columns, *tables)  # type: ignore[arg-type]


def _columns(inputs: Sequence[Sequence[Column]], common: Callable[[str, str], str]) -> list[Column]:
    namesakes: dict[str, list[Column]] = {}
    for columns in inputs:
        for column in columns:
            namesakes.setdefault(column.name, []).append(column)
    return [reduce(partial(_joined, common), columns) for columns in namesakes.values()]


def _exact_type(first: str, second: str) -> str:
    try:
        return common_type(first, second)
    except NoSql:
        return "JSON"


def _likely_type(first: str, second: str) -> str:
    """Floats hold integers too, unless those are huge."""
    return "DOUBLE" if {first, second} == {"BIGINT", "DOUBLE"} else _exact_type(first, second)


def _joined(common: Callable[[str, str], str], first: Column, second: Column) -> Column:
    zones = {column.zone for column in (first, second) if column.type != "NULL"}
    zone = zones.pop() if len(zones) == 1 else None
    return replace(first, type=common(first.type, second.type), zone=zone, metadata=second.metadata | first.metadata)


def _union(tables: Sequence[Table], _: Builder, *relations: Relation) -> Select:
    columns = _columns([relation.columns for relation in relations], _likely_type)
    parts = " UNION ALL ".join(
        f"SELECT {_fields(columns, relation) or 1} FROM {relation.sql}" for relation in relations
    )
    floats = {column.name for column in columns if column.type == "DOUBLE"}
    for table, relation in zip(tables, relations, strict=True):
        if _integers(floats, relation) and len(table.view(partial(_huge, floats))):
            raise NoSql("some integers are too large for floats")
    return Select([(column, f"united.c{at}") for at, column in enumerate(columns)], f"FROM ({parts}) AS united")


def _integers(names: set[str], relation: Relation) -> list[str]:
    return [sql for column, sql in relation.fields() if column.name in names and column.type == "BIGINT"]


def _huge(names: set[str], _: Builder, relation: Relation) -> Select:
    tests = (f"{sql} NOT BETWEEN {-EXACT_IN_DOUBLE} AND {EXACT_IN_DOUBLE}" for sql in _integers(names, relation))
    return Select(relation.fields(), f"FROM {relation.sql} WHERE {' OR '.join(tests) or 'false'}")


def _fields(columns: Sequence[Column], relation: Relation) -> str:
    terms = {column.name: Term(sql, column.type) for column, sql in relation.fields()}
    fields = []
    for position, column in enumerate(columns):
        term = terms.get(column.name, Term("NULL", "NULL"))
        if column.type == "JSON" and term.type not in ("JSON", "NULL"):
            raise NoSql(f'no type holds all the values of "{column.name}"')
        fields.append(f"{cast(term, column.type)} AS c{position}")
    return ", ".join(fields)
