"""`incremental: COLUMN`: how far a reader has come, with ties neither lost nor repeated.

The reader asks its server for `column >= since`, so it gets some rows again. Their fingerprints are kept with `since`.
Only the server knows how its text is ordered, so of a text column all the rows that the last run got are kept: whatever
the collation, the next run can get no other row again.
"""

import sqlite3
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import partial
from hashlib import blake2b
from math import inf
from typing import Any, TypeVar, cast

from levada.data.columns import Column, NoSuchColumn, Relation, Select, literal
from levada.data.table import Builder
from levada.data.values import describe
from levada.node import Context, Failure, Record, Table

R = TypeVar("R", bound=Sequence[Record])
Numbered = Iterable[tuple[int, Record]]

_ORDERED_ALIKE = ("BIGINT", "DOUBLE", "DATE", "TIMESTAMP", "TIMESTAMPTZ", "TIME", "DECIMAL")
"""Column types that DuckDB and Python compare in the same way."""
_FINER: dict[str, type[datetime | time]] = {"TIMESTAMP_NS": datetime, "TIMESTAMPTZ_NS": datetime, "TIME_NS": time}
_START_AGAIN = "`levada state reset` starts again from the first row"


class Cursor:
    def __init__(self, context: Context, column: str, rank: Callable[[Any], Any] = lambda value: value) -> None:
        """`rank` gives what a value of the column is ordered by."""
        kept = context.kept or {"column": column, "since": None, "seen": []}
        if kept["column"] != column:
            message = f'"incremental" is "{column}", but earlier runs went by "{kept["column"]}"'
            raise Failure(f"{message}; {_START_AGAIN}", "invalid_config")
        self.column = column
        self.since: Any = rank(kept["since"])
        """The greatest value that a successful run has read; None at first."""
        self._seen: Sequence[bytes] = kept["seen"]
        self._context, self._rank = context, rank

    @property
    def floor(self) -> Any:
        """What to ask an SQL server for. A 4-byte float that is read as 0.7 is, to the server, a little below 0.7."""
        if not isinstance(self.since, float):
            return self.since
        narrow = array("f", [self.since])[0]
        return narrow if -inf < narrow < self.since else self.since

    def advance(self, rows: R, value_of: Callable[[Record], Any] | None = None) -> R:
        """Take all the rows from `since` on, in any order; give those not read before, and keep the new place. Blocks.

        `value_of` finds the value in a record of a list, where that is not simply its field of that name.
        """
        if not len(rows):
            return rows
        value_of = value_of or self._field
        if isinstance(rows, Table) and (kind := _FINER.get(self._type_in(rows))):
            value_of = partial(_to_microseconds, kind, self.column)
        telling = self._telling_rows(rows) if isinstance(rows, Table) else partial(enumerate, rows)
        greatest = self._greatest(telling(), value_of)
        is_text = isinstance(greatest, str)
        repeats, ties = _Marks(len(rows)), self._context.collector()
        with _multiset(self._seen) as take:
            for position, row in telling():
                value = value_of(row)
                may_repeat = self.since is not None and (is_text or value <= self.since)
                may_come_again = is_text or value == greatest
                if may_repeat or may_come_again:
                    fingerprint = _fingerprint(self._ranked(row))
                    if may_repeat and (take(fingerprint) or (isinstance(self.since, float) and value < self.since)):
                        repeats.add(position)
                    if may_come_again:
                        ties.append(fingerprint)
        fresh = self._without(rows, repeats) if repeats.count else rows
        self._context.keep({"column": self.column, "since": greatest, "seen": ties.finish()})
        return cast(R, fresh)

    def _field(self, row: Record) -> Any:
        if self.column not in row:
            raise NoSuchColumn(self.column, list(row))
        return self._rank(row[self.column])

    def _ranked(self, row: Record) -> Record:
        """The same time may come as text in one run, and as a time in the next."""
        return {**row, self.column: self._rank(row[self.column])} if self.column in row else row

    def _greatest(self, rows: Numbered, value_of: Callable[[Record], Any]) -> Any:
        greatest = None
        for position, row in rows:
            self._context.checkpoint()
            value = value_of(row)
            if not _has_order(value):
                message = f'row {position + 1} has {describe(value)} in "{self.column}", which "incremental" goes by'
                raise Failure(f"{message}; give every row a number, time or text there, or leave such rows out")
            other = self.since if greatest is None else greatest
            try:
                is_greater = other is None or value > other
            except TypeError:
                message = f'"{self.column}" has both {describe(other)} and {describe(value)}, which have no order'
                raise Failure(f"{message}; if its type has changed, {_START_AGAIN}") from None
            if is_greater or greatest is None:
                greatest = value
        return greatest

    def _type_in(self, rows: Table) -> str:
        types = {column.name: column.type for column in rows.spool().columns}
        if self.column not in types:
            raise NoSuchColumn(self.column, list(types))
        return types[self.column]

    def _telling_rows(self, rows: Table) -> Callable[[], Numbered]:
        """The rows that can matter, so that Python need not see the many between the least and the greatest."""
        if isinstance(self.since, float) or self._type_in(rows).partition("(")[0] not in _ORDERED_ALIKE:
            return partial(enumerate, rows)
        # A name longer than any column's is no column's.
        place = "".join(column.name for column in rows.columns) + "#"
        ends = Table(partial(_ends, self.column), rows)[0].values()
        telling = Table(partial(_at_ends, self.column, ends, place), rows)
        return lambda: ((row.pop(place), row) for row in telling)

    def _without(self, rows: Sequence[Record], repeats: "_Marks") -> Sequence[Record]:
        if isinstance(rows, Table):
            table = Table(partial(_unmarked, repeats), rows)
            table.spool()
            return table
        fresh = self._context.collector()
        for position, row in enumerate(rows):
            if position not in repeats:
                fresh.append(row)
        return list(fresh.finish()) if isinstance(rows, list) else fresh.finish()


class _Marks:
    """A set of positions, at a bit each."""

    def __init__(self, length: int) -> None:
        self.length, self.count, self.bits = length, 0, bytearray(length // 8 + 1)

    def add(self, position: int) -> None:
        self.bits[position >> 3] |= 1 << (position & 7)
        self.count += 1

    def __contains__(self, position: int) -> bool:
        return bool(self.bits[position >> 3] & 1 << (position & 7))


def _ends(column: str, _: Builder, rows: Relation) -> Select:
    value = rows.term(column)
    return Select([(Column(end, value.type), f"{end}({value.sql})") for end in ("min", "max")], f"FROM {rows.sql}")


def _at_ends(column: str, ends: Iterable[Any], place: str, _: Builder, rows: Relation) -> Select:
    value = rows.term(column).sql
    tests = " OR ".join([f"{value} IS NULL", *(f"{value} = {literal(end).sql}" for end in ends)])
    numbered = f"(SELECT *, row_number() OVER () - 1 AS place FROM {rows.sql}) AS {rows.alias}"
    return Select([*rows.fields(), (Column(place, "BIGINT"), "place")], f"FROM {numbered} WHERE {tests}")


def _unmarked(marks: _Marks, builder: Builder, rows: Relation) -> Select:
    import pyarrow as pa

    buffers: Any = [None, pa.py_buffer(marks.bits)]
    flags = builder.arrow(pa.table({"marked": pa.Array.from_buffers(pa.bool_(), marks.length, buffers)}))
    return Select(rows.fields(), f"FROM {rows.sql} POSITIONAL JOIN {flags} WHERE NOT marked")


@contextmanager
def _multiset(fingerprints: Iterable[bytes]) -> Iterator[Callable[[bytes], bool]]:
    """A function that takes one of the fingerprints away, if it is there. A nameless database spills as it grows."""
    with closing(sqlite3.connect("")) as database:
        database.execute("CREATE TABLE seen (fingerprint BLOB PRIMARY KEY, times INTEGER) WITHOUT ROWID")
        add = "INSERT INTO seen VALUES (?, 1) ON CONFLICT (fingerprint) DO UPDATE SET times = times + 1"
        database.executemany(add, zip(fingerprints))
        take = "UPDATE seen SET times = times - 1 WHERE fingerprint = ? AND times > 0"
        yield lambda fingerprint: database.execute(take, (fingerprint,)).rowcount > 0


def _to_microseconds(kind: type[datetime | time], column: str, row: Record) -> Any:
    """A time with nanoseconds comes as text. Rounded down, it ties with all that the server will give again."""
    return kind.fromisoformat(row[column]) if isinstance(row[column], str) else row[column]


def _has_order(value: Any) -> bool:
    if isinstance(value, float | Decimal):
        return Decimal(value).is_finite()
    return isinstance(value, int | str | bytes | date | time) and not isinstance(value, bool)


def _fingerprint(row: Record) -> bytes:
    return blake2b(repr(_essence(row)).encode(), digest_size=16).digest()


def _essence(value: Any) -> Any:
    """What stays of a value whatever rows it comes with: those decide a column's type, scale, zone and fields."""
    match value:
        case str() | int():
            return value
        case dict():
            return {key: _essence(value[key]) for key in sorted(value) if value[key] is not None}
        case list():
            return list(map(_essence, value))
        case float() | Decimal() if (number := Decimal(str(value))).is_finite():
            whole, parts = number.as_integer_ratio()
            return whole if parts == 1 else (whole, parts)
        case datetime() if value.tzinfo:
            return value.astimezone(UTC)
    return value
