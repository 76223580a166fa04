"""What writers share: rows a part at a time, or as a table of one type to a column."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any

from levada.data.columns import DECLARED_TYPE, Relation, Select
from levada.data.lazy import Lazy
from levada.data.table import Table
from levada.data.values import Record, describe, kind_of
from levada.data.work import current_work
from levada.problems import Failure

_PART_ROWS = 4096
_PART_BYTES = 4 * 2**20


def parts(items: list[Any] | Lazy) -> Iterator[list[Any]]:
    """Each part's first item says how many follow it, so that rows which hold whole files come a few at a time."""
    rest = iter(items)
    for first in rest:
        current_work().checkpoint()
        cells = first.values() if isinstance(first, dict) else [first]
        size = sum(len(cell) for cell in cells if isinstance(cell, str | bytes))
        yield [first, *islice(rest, min(_PART_ROWS, _PART_BYTES // (size + 1)))]


def typed_table(rows: list[Record] | Table, format_name: str) -> Table:
    """The rows, for a format that has one type to a column and counts its rows by them."""
    table = Table.from_records(rows) if isinstance(rows, list) else rows
    if not table.columns and len(table):
        raise Failure(f"the rows have no fields, which {format_name} cannot show; write them as JSON")
    for position, column in enumerate(table.columns):
        # Where a database declared it, JSON is the one type.
        if column.type == "JSON" and DECLARED_TYPE not in column.metadata:
            _check_one_kind(Table(partial(_only, position), table), column.name, format_name)
    return table


def _only(position: int, builder: object, relation: Relation) -> Select:
    return Select([relation.fields()[position]], f"FROM {relation.sql}")


def _check_one_kind(table: Table, name: str, format_name: str) -> None:
    """Values of one kind but of no one type, such as objects with any keys, are stored as JSON."""
    first: tuple[int, Any] | None = None
    for number, row in enumerate(table, 1):
        if (value := row[name]) is None:
            continue
        first = first or (number, value)
        if type(value) is not type(first[1]) and kind_of(value) != kind_of(first[1]):
            found = f"{describe(first[1])} in row {first[0]} and {describe(value)} in row {number}"
            raise Failure(f'the field "{name}" is {found}, but {format_name} needs one type; convert it, or write JSON')
