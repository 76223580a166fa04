"""Columns, and the pieces of SQL that stand for them.

Inside a query the columns are called `c0`, `c1`, ...: DuckDB's names ignore case, and users' names must not.
"""

import glob
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import msgspec

from levada.data.values import describe
from levada.problems import Failure, suggest

if TYPE_CHECKING:
    from levada.data.definition import Builder

MAX_DECIMAL_DIGITS = 38
MAX_COLUMNS = 10_000
DECLARED_TYPE = "levada.declared_type"
"""The key of a column's metadata for the type that it had in a database, as in `postgresql:uuid`."""


class Column(msgspec.Struct, frozen=True):
    name: str
    type: str
    """A DuckDB type. `JSON` holds a field of mixed types, and `NULL` one with no value at all."""
    zone: str | None = None
    """The zone that an Arrow source gave its times. DuckDB drops it, as it does the metadata."""
    metadata: dict[str, str] = {}


class Term(NamedTuple):
    """An SQL expression and its type."""

    sql: str
    type: str
    zone: str | None = None
    """That of the column, if the term is one."""


class NoSuchColumn(Failure):
    def __init__(self, name: str, known: Sequence[str]) -> None:
        super().__init__(f'the rows have no column "{name}"; {suggest(name, known, "columns")}')


class Relation(NamedTuple):
    """An input table, as the query that reads it sees it."""

    alias: str
    sql: str
    """What to put after FROM or JOIN, alias included."""
    columns: tuple[Column, ...]

    def position(self, name: str) -> int:
        for position, column in enumerate(self.columns):
            if column.name == name:
                return position
        raise NoSuchColumn(name, [column.name for column in self.columns])

    def term(self, name: str) -> Term:
        position = self.position(name)
        column = self.columns[position]
        return Term(f"{self.alias}.c{position}", column.type, column.zone)

    def fields(self) -> list[tuple[Column, str]]:
        """Every column as it is, for a `Select`."""
        return [(column, f"{self.alias}.c{position}") for position, column in enumerate(self.columns)]


class Scan(NamedTuple):
    """Files whose rows can be read a few files at a time, with the columns and types that hold for all."""

    paths: Sequence[Path]
    select: "Callable[[Builder, slice], Select]"
    """The rows of those of the files. Any maker of Arrow readers in it can be pickled."""
    parses: bool = False
    """Reading costs much more than reading a spool, so it is worth a trip by itself."""


class Mergeable(Protocol):
    """Results that can be had from partial ones, each over a stretch of the input's rows."""

    def partial(self, number: int) -> str:
        """The query over the stretch of that number. Its columns are called `c0`, `c1`, ..."""

    def merged(self, partials: str) -> str:
        """What stands for the `clauses`, given a name for the partial results."""


class Select(NamedTuple):
    """How a table is made from its inputs."""

    fields: Sequence[tuple[Column, str]]
    """Each column and the SQL that gives it."""
    clauses: str
    """From FROM on."""
    heavy: bool = False
    """It holds rows in memory (a sort, a join, groups), so it queues for the memory budget."""
    stops_early: bool = False
    """It may leave rows of its inputs unread."""
    reads_all: bool = False
    """It gives no row before it has read all those of its inputs, so a later limit leaves none unread."""
    row_wise: bool = False
    """What it makes of a row of its one input depends on that row alone, and the order is kept."""
    scan: Scan | None = None
    mergeable: Mergeable | None = None


def quote(text: str) -> str:
    """Text as an SQL literal."""
    quoted = "'" + text.replace("'", "''") + "'"
    return "(" + quoted.replace("\0", "' || chr(0) || '") + ")" if "\0" in text else quoted


def identifier(name: str) -> str:
    """A name as SQL."""
    return '"' + name.replace('"', '""') + '"'


def quote_path(path: Path) -> str:
    """A file for DuckDB to read, which would take `*`, `?` and `[` in its name for wildcards."""
    return quote(glob.escape(str(path.absolute())))


def literal(value: Any) -> Term:
    """A single value as SQL."""
    if value is None:
        return Term("NULL", "NULL")
    if isinstance(value, str):
        return Term(quote(value), "VARCHAR")
    if isinstance(value, bytes):
        return Term(f"from_hex('{value.hex()}')", "BLOB")
    if isinstance(value, datetime) and value.tzinfo:
        value = value.astimezone(UTC)
    kind = _type_of(value)
    text = format(value, "f") if isinstance(value, Decimal) else str(value)
    return Term(f"'{text}'::{kind}", kind)


def _type_of(value: Any) -> str:
    match value:
        case bool():
            return "BOOLEAN"
        case int() if -(2**63) <= value < 2**63:
            return "BIGINT"
        case float():
            return "DOUBLE"
        case int() | Decimal() if Decimal(value).is_finite():
            whole, _, fraction = format(Decimal(value).copy_abs(), "f").partition(".")
            digits = max(1, len(whole.lstrip("0")) + len(fraction))
            if digits <= MAX_DECIMAL_DIGITS:
                return f"DECIMAL({digits},{len(fraction)})"
        case datetime():
            return "TIMESTAMPTZ" if value.tzinfo else "TIMESTAMP"
        case date():
            return "DATE"
        case time() if not value.tzinfo:
            return "TIME"
    raise Failure(f"{describe(value)} does not fit a column of a table")
