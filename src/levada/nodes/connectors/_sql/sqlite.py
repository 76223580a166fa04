"""SQLite files. One is open only while a step works on it, so it may be moved, copied or replaced between steps."""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa

from levada.data.disk import disk_failure
from levada.data.work import current_work
from levada.node import Failure, Filled, Record, Rows
from levada.nodes._sql_text import Sql
from levada.nodes.connectors._sql import receipts
from levada.nodes.connectors._sql.binding import cascade_refusal, columns_of, quote
from levada.nodes.connectors._sql.dialect import Connection, Database, Destination, Layout, Name, Source
from levada.nodes.connectors._sql.forms import Formless, Shape, Tuples
from levada.nodes.connectors._sql.sqlite_types import declared_for, forms_of, instant, stored, target_of

LOCK_SECONDS = 600
MOST_LISTED_ROWS = 100_000
_TURN_SECONDS = 0.1
_PART_ROWS, _PART_BYTES, _WEIGHED_EVERY = 8192, 8 << 20, 32
_INQUIRIES = ("table_info", "table_xinfo", "table_list", "index_", "foreign_key_", "integrity_check", "quick_check")
"""The pragmas whose argument names something, where that of any other sets something."""
_CODES = {
    sqlite3.SQLITE_AUTH: "invalid_config",
    sqlite3.SQLITE_BUSY: "timeout",
    sqlite3.SQLITE_CANTOPEN: "not_found",
    sqlite3.SQLITE_CONSTRAINT: "invalid_data",
    sqlite3.SQLITE_CORRUPT: "invalid_data",
    sqlite3.SQLITE_ERROR: "invalid_config",
    sqlite3.SQLITE_MISMATCH: "invalid_data",
    sqlite3.SQLITE_NOTADB: "invalid_data",
    sqlite3.SQLITE_READONLY: "invalid_config",
    sqlite3.SQLITE_TOOBIG: "limit_exceeded",
}
_ADVICE = {
    "ON CONFLICT clause does not match": '"key_columns" must be the primary key, or have a unique index',
    "Could not decode to UTF-8": "read that column as bytes, with CAST(... AS BLOB)",
    "database is locked": f"another connection has held it for {LOCK_SECONDS // 60} minutes",
    "file is not a database": "it is not an SQLite file, or it is encrypted",
    "unknown database": 'put a table\'s name that has a dot in "quotes"',
}


@dataclass(frozen=True)
class Sqlite(Database):
    path: Path
    writes: bool

    placeholder = r"\?"

    def connect(self) -> Connection:
        return SqliteDestination(self.path) if self.writes else SqliteSource(self.path)

    def failure(self, error: Exception) -> Failure | None:
        if not isinstance(error, sqlite3.Error):
            return None
        said = str(error).partition(" with text ")[0]
        code = "not_found" if said.startswith("no such table") else _CODES.get(_kind_of(error), "upstream_error")
        advice = [advice for part, advice in _ADVICE.items() if part in said]
        if not self.writes and _kind_of(error) in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_AUTH):
            advice = ["a reader's query may change nothing"]
        is_passing = code in ("timeout", "upstream_error")
        return Failure("; ".join([f"{self.path}: {said}", *advice]), code, retryable=is_passing)

    def quote(self, name: str) -> str:
        return quote(name)

    def rank(self, value: Any) -> Any:
        return instant(value)

    def at_least(self, column: str, rank: Any) -> list[str | Filled]:
        """As text, times of different zones or spellings are out of order. The day before lets an index serve."""
        if not isinstance(rank, datetime):
            return super().at_least(column, rank)
        eve = date.fromordinal(max(1, rank.toordinal() - 1))
        return [*super().at_least(column, eve), f" AND NOT _levada_is_before({column}, ", Filled(rank, False), ")"]


def _is_before(value: Any, since: str) -> bool:
    return isinstance(moment := instant(value), datetime) and moment < datetime.fromisoformat(since)


def _kind_of(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF


class _File(Connection):
    _file: sqlite3.Connection | None = None

    def __init__(self, path: Path) -> None:
        self._path = path

    def interrupt(self) -> None:
        with suppress(sqlite3.ProgrammingError):
            if file := self._file:
                file.interrupt()

    def is_alive(self) -> bool:
        return True

    def close(self) -> None:
        file, self._file = self._file, None
        if file:
            file.close()

    def _open(self, mode: str) -> sqlite3.Connection:
        address = f"{self._path.as_uri()}?mode={mode}"
        self._file = sqlite3.connect(address, _TURN_SECONDS, isolation_level=None, check_same_thread=False, uri=True)
        return self._file

    def _execute(self, sql: str, parameters: Sequence[Any] = ()) -> sqlite3.Cursor:
        """Waits for a lock in short turns, since SQLite's own wait cannot be interrupted."""
        assert self._file
        give_up_at = time.monotonic() + LOCK_SECONDS
        while True:
            try:
                return self._file.execute(sql, parameters)
            except sqlite3.OperationalError as error:
                if _kind_of(error) != sqlite3.SQLITE_BUSY or time.monotonic() > give_up_at:
                    raise
            current_work().checkpoint()


class SqliteSource(_File, Source):
    def read(self, query: Sql, limit: int | None) -> Rows:
        if not self._path.is_file():
            raise Failure(f"there is no file {self._path}", "not_found")
        sql, given = query.bind("?{}".format)
        try:
            parameters = list(map(stored, given))
        except ValueError as error:
            raise Failure(f"a parameter of the query cannot be bound: {error}") from None
        # Opened only for reading, it could not undo what a writer left half done when it was killed.
        file = self._open("rw")
        try:
            file.create_function("_levada_is_before", 2, _is_before, deterministic=True)
            declared = self._declared_types(query)
            self._execute("PRAGMA query_only = ON")
            file.set_authorizer(_permit)
            return self._rows(sql, parameters, declared, limit)
        finally:
            self.close()

    def _declared_types(self, query: Sql) -> list[str]:
        """Python's client tells them only of a view. A statement that no view can hold has none."""
        try:
            self._execute("CREATE TEMP VIEW _levada_result AS " + query.bind(lambda _: "NULL")[0])
            return [column[2] for column in self._execute("PRAGMA temp.table_info(_levada_result)")]
        except sqlite3.OperationalError as error:
            if _kind_of(error) != sqlite3.SQLITE_ERROR:
                raise
            return []

    def _rows(self, sql: str, parameters: list[Any], declared: list[str], limit: int | None) -> Rows:
        def again() -> Iterator[Tuples]:
            return _parts(self._execute(sql, parameters), limit)

        cursor = self._execute(sql, parameters)
        if not cursor.description:
            raise Failure('"query" must be one that gives rows, such as a SELECT', "invalid_config")
        names = [column[0] for column in cursor.description]
        try:
            return Shape(names, map(forms_of, declared or [""] * len(names))).table(_parts(cursor, limit), again)
        except Formless as failure:
            return _listed(names, again(), failure.column)


def _permit(action: int, name: str | None, argument: str | None, *_: str | None) -> int:
    """Denies what `query_only` lets by: the making of other files, and the changing of settings."""
    sets = action == sqlite3.SQLITE_PRAGMA and argument and not str(name).lower().startswith(_INQUIRIES)
    return sqlite3.SQLITE_DENY if sets or action == sqlite3.SQLITE_ATTACH else sqlite3.SQLITE_OK


def _parts(cursor: sqlite3.Cursor, limit: int | None) -> Iterator[Tuples]:
    """So many rows or so many bytes at a time, as judged by one row in every few."""
    part: Tuples = []
    size = count = 0
    while count != limit and (few := cursor.fetchmany(min(_WEIGHED_EVERY, limit - count if limit else _PART_ROWS))):
        part += few
        count += len(few)
        size += len(few) * sum(len(value) for value in few[0] if isinstance(value, str | bytes))
        if len(part) >= _PART_ROWS or size >= _PART_BYTES:
            yield part
            part, size = [], 0
    if part:
        yield part


def _listed(names: list[str], parts: Iterator[Tuples], column: str) -> list[Record]:
    """For a column that mixes bytes or infinities with other types, which a list can hold and a table cannot."""
    records: list[Record] = []
    for part in parts:
        records += (dict(zip(names, row, strict=True)) for row in part)
        if len(records) > MOST_LISTED_ROWS:
            what = f'the column "{column}" mixes bytes or infinities with other types'
            advice = f"select quote({quote(column)}), or one typeof() at a time"
            raise Failure(f"{what}, which at most {MOST_LISTED_ROWS:,} rows may; {advice}", "limit_exceeded")
    return records


class SqliteDestination(_File, Destination):
    ignores_case = True
    _new_key: list[str] | None = None
    """That of a table which is to be made once its first rows are seen."""

    def begin(self) -> None:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise disk_failure(error, "write", self._path) from None
        self._open("rwc")
        self._new_key = None
        # With a rollback journal, FULL leaves unsynced the very deletion that commits.
        for statement in ("PRAGMA synchronous = EXTRA", "PRAGMA foreign_keys = ON", "BEGIN EXCLUSIVE"):
            self._execute(statement)
        self._execute("PRAGMA defer_foreign_keys = ON")

    def layout(self, table: Name) -> Layout | None:
        columns = self._columns(table)
        key = [name for name, _, place in sorted(columns, key=lambda column: column[2]) if place]
        return Layout([name for name, _, _ in columns], key) if columns else None

    def create(self, table: Name, schema: pa.Schema, key: list[str]) -> None:
        self._new_key = key

    def clear(self, table: Name) -> None:
        children = """
            SELECT child.name FROM sqlite_master AS child, pragma_foreign_key_list(child.name) AS link
            WHERE link."table" = ?1 COLLATE NOCASE AND child.name <> ?1 COLLATE NOCASE
            AND link.on_delete IN ('CASCADE', 'SET NULL', 'SET DEFAULT')
        """
        for (child,) in self._execute(children, table[-1:]):
            raise cascade_refusal(table[-1], child)
        self._execute(f"DELETE FROM {quote(*table)}")

    def insert(self, table: Name, rows: pa.RecordBatchReader) -> None:
        self._load(table, rows, "")

    def upsert(self, table: Name, rows: pa.RecordBatchReader, key: list[str]) -> None:
        others = [quote(name) for name in rows.schema.names if name not in key]
        changes = ", ".join(f"{name} = excluded.{name}" for name in others)
        action = f"UPDATE SET {changes}" if changes else "NOTHING"
        self._load(table, rows, f"ON CONFLICT ({', '.join(map(quote, key))}) DO {action}")

    def receipt(self, key: str) -> str:
        receipt = receipts.fresh()
        self._execute(f"CREATE TABLE IF NOT EXISTS {receipts.TABLE} (receipt TEXT PRIMARY KEY) WITHOUT ROWID")
        self._execute(f"DELETE FROM {receipts.TABLE} WHERE receipt < ?", [receipts.oldest_kept()])
        self._execute(f"INSERT INTO {receipts.TABLE} VALUES (?)", [receipt])
        return receipt

    def commit(self) -> None:
        self._execute("COMMIT")
        self.close()

    def rollback(self) -> None:
        self.close()

    def has_landed(self, receipt: str) -> bool | None:
        if not self._path.exists():
            return None
        self._open("rw")
        try:
            self._execute("BEGIN IMMEDIATE")
            lookup = f"SELECT 1 FROM {receipts.TABLE} WHERE receipt = ?"
            is_there = self._columns((receipts.TABLE,)) and self._execute(lookup, [receipt]).fetchall()
            return receipts.verdict(receipt, bool(is_there))
        finally:
            self.close()

    def _columns(self, table: Name) -> list[tuple[str, str, int]]:
        """Each one's name, declared type and place in the primary key."""
        schema, name = ("main", *table)[-2:]
        return self._execute("SELECT name, type, pk FROM pragma_table_xinfo(?, ?)", [name, schema]).fetchall()

    def _make(self, table: Name, first: pa.RecordBatch, key: list[str]) -> None:
        parts = [
            f"{quote(field.name)} {declared_for(field, array)}{' NOT NULL' * (field.name in key)}".rstrip()
            for field, array in zip(first.schema, first.columns, strict=True)
        ]
        parts += [f"PRIMARY KEY ({', '.join(map(quote, key))})"] * bool(key)
        self._execute(f"CREATE TABLE {quote(*table)} ({', '.join(parts)})")

    def _load(self, table: Name, rows: pa.RecordBatchReader, ending: str) -> None:
        first = next(iter(rows), pa.RecordBatch.from_pylist([], rows.schema))
        if self._new_key is not None:
            self._make(table, first, self._new_key)
        targets = {name: target_of(declared) for name, declared, _ in self._columns(table)}
        names = rows.schema.names
        # OR ABORT overrules a table that says to skip or replace the rows that break a constraint.
        into = f"INSERT OR ABORT INTO {quote(*table)} ({', '.join(map(quote, names))})"
        sql = f"{into} VALUES ({', '.join('?' * len(names))}) {ending}"
        count = 0
        for batch in chain([first], rows):
            self._send(sql, columns_of(batch, targets, count), count)
            count += batch.num_rows

    def _send(self, sql: str, columns: list[list[Any]], before: int) -> None:
        assert self._file
        unsent = iter(columns[0])
        try:
            self._file.executemany(sql, zip(unsent, *columns[1:], strict=True))
        except sqlite3.IntegrityError as error:
            row = before + len(columns[0]) - sum(1 for _ in unsent)
            raise Failure(f"{self._path} rejected row {row:,}: {error}") from None
