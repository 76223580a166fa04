"""Writing to MySQL, where making a table commits by itself.

Rows for a table that exists go in one transaction, with a receipt. A new table is filled under another name, with the
receipt as its comment, and appears by being renamed. Whoever is making a table holds a lock named after it.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from itertools import chain
from typing import Any

import pyarrow as pa
from asyncmy import MySQLError

from levada.data.work import current_work
from levada.node import Failure
from levada.nodes.connectors._sql import receipts
from levada.nodes.connectors._sql.binding import cascade_refusal, columns_of, quote
from levada.nodes.connectors._sql.dialect import Destination, Layout, Name
from levada.nodes.connectors._sql.mysql_columns import declared_types, target_of
from levada.nodes.connectors._sql.mysql_errors import CHANGED_DATA, DENIED, NO_TABLE, code_of, number_of
from levada.nodes.connectors._sql.mysql_wire import InSession, Session
from levada.problems import listing

LOCK_SECONDS = 600
_TIDYING_SECONDS = 5
_MOST_PARAMETERS = 65_535
_STATEMENT_BYTES = 1 << 20
"""A quarter of the least that a server takes by default."""
_MANY_ROWS = 1242
_NAMED = "table_schema = ? AND table_name = ?"


class MysqlDestination(InSession, Destination):
    ignores_case = True

    def __init__(self, session: Session, database: str, batch_size: int) -> None:
        super().__init__(session)
        self._database, self._batch_size = database, batch_size
        self._receipt = ""
        self._absent: Name | None = None
        """The table whose lock we hold, because it was not there."""
        self._is_making = False

    def begin(self) -> None:
        self._receipt, self._absent, self._is_making = receipts.fresh(), None, False

    def layout(self, table: Name) -> Layout | None:
        table = self._whole(table)
        if not (found := self._described(table)):
            _lock(self._session, table, LOCK_SECONDS)
            if not (found := self._described(table)):
                self._absent = table
                return None
            self._session.execute("DO RELEASE_LOCK(?)", _draft(table)[1])
        engine, has_transactions, _ = found
        if has_transactions != "YES":
            what = f"is in the engine {engine}, which cannot undo a failed write" if engine else "is a view"
            raise Failure(f'"{table[1]}" {what}; write to an InnoDB table', "invalid_config")
        self._keep_receipts()
        self._session.execute("START TRANSACTION")
        return Layout([column[0] for column in self._columns(table)], self._unique_keys(table).get("PRIMARY", []))

    def create(self, table: Name, schema: pa.Schema, key: list[str]) -> None:
        types = declared_types(schema, key, self._session.is_mariadb)
        parts = [f"{quote(name)} {kind}" for name, kind in zip(schema.names, types, strict=True)]
        parts += [f"PRIMARY KEY ({', '.join(map(quote, key))})"] * bool(key)
        options = f"ENGINE = InnoDB, ROW_FORMAT = DYNAMIC, CHARSET = utf8mb4, COMMENT = 'Levada {self._receipt}'"
        self._is_making = True
        draft = quote(*self._filled(table))
        self._session.execute(f"DROP TABLE IF EXISTS {draft}")
        self._session.execute(f"CREATE TABLE {draft} ({', '.join(parts)}) {options}")
        self._session.execute("START TRANSACTION")

    def clear(self, table: Name) -> None:
        children = """
            SELECT table_name FROM information_schema.referential_constraints
            WHERE unique_constraint_schema = ? AND referenced_table_name = ? AND table_name <> referenced_table_name
            AND delete_rule IN ('CASCADE', 'SET NULL')
        """
        for (child,) in self._session.execute(children, *self._whole(table)):
            raise cascade_refusal(table[-1], child)
        self._session.execute(f"DELETE FROM {quote(*table)}")

    def insert(self, table: Name, rows: pa.RecordBatchReader) -> None:
        self._load(self._filled(table), rows, "")

    def upsert(self, table: Name, rows: pa.RecordBatchReader, key: list[str]) -> None:
        unique_keys = self._unique_keys(self._filled(table))
        if set(key) not in map(set, unique_keys.values()):
            advice = '"key_columns" must be its primary key, or have a unique index'
            raise Failure(f'"{table[-1]}" may have many rows with one {listing(key)}; {advice}', "invalid_config")
        # MySQL updates the row that any unique key leads to. If it is another row, a subquery makes that an error.
        same = " AND ".join(f"{name} = VALUES({name})" for name in map(quote, key))
        guard = f"{quote(key[0])} = IF({same}, {quote(key[0])}, (SELECT NULL UNION ALL SELECT NULL))"
        others = (quote(name) for name in rows.schema.names if name not in key)
        changes = ", ".join([guard, *(f"{name} = VALUES({name})" for name in others)])
        self._load(self._filled(table), rows, f"ON DUPLICATE KEY UPDATE {changes}")

    def receipt(self, key: str) -> Any:
        """The receipt, and the table whose comment it is, if any. None if this user may not keep receipts."""
        if self._absent:
            return [self._receipt, list(self._absent)]
        try:
            self._session.execute(f"INSERT INTO {receipts.TABLE} VALUES (?)", self._receipt)
        except MySQLError as error:
            _unless_barred(error)
            current_work().log(f'cannot write to "{receipts.TABLE}": a crash at the commit would need a person')
            return None
        return [self._receipt, None]

    def commit(self) -> None:
        try:
            self._session.execute("COMMIT")
            if self._absent:
                if self._is_making:
                    self._session.execute(f"RENAME TABLE {quote(*_draft(self._absent))} TO {quote(*self._absent)}")
                self._session.execute("DO RELEASE_LOCK(?)", _draft(self._absent)[1])
        except BaseException:
            with suppress(MySQLError, OSError, Failure):
                self.rollback()
            raise

    def rollback(self) -> None:
        """The server undoes the transaction of a session that ends."""
        self._session.close()
        if self._absent and self._is_making:
            other = self._session.another(_TIDYING_SECONDS)
            try:
                _lock(other, self._absent, _TIDYING_SECONDS)
                other.execute(f"DROP TABLE IF EXISTS {quote(*_draft(self._absent))}")
            finally:
                other.close()

    def has_landed(self, receipt: Any) -> bool | None:
        if receipt is None:
            return None
        token, made = receipt
        if made:
            _lock(self._session, made, LOCK_SECONDS)
            found = self._described(made)
            self._session.execute("DO RELEASE_LOCK(?)", _draft(made)[1])
            return bool(found and token in found[2])
        # The lock makes it wait for a transaction that has written the row and is still open.
        lookup = f"SELECT 1 FROM {receipts.TABLE} WHERE receipt = ? LOCK IN SHARE MODE"
        try:
            return receipts.verdict(token, bool(self._session.execute(lookup, token)))
        except MySQLError as error:
            _unless_barred(error)
            return None

    def _whole(self, table: Name) -> Name:
        return (self._database, *table)[-2:]

    def _filled(self, table: Name) -> Name:
        return _draft(self._absent) if self._absent else table

    def _described(self, table: Name) -> tuple[Any, ...] | None:
        """Its engine, whether that has transactions, and its comment."""
        tables = "information_schema.tables LEFT JOIN information_schema.engines USING (engine)"
        rows = self._session.execute(f"SELECT engine, transactions, table_comment FROM {tables} WHERE {_NAMED}", *table)
        return rows[0] if rows else None

    def _columns(self, table: Name) -> list[tuple[Any, ...]]:
        """Each one's name, type and collation. MySQL 8 gives the type as bytes."""
        rows = self._session.execute(f"SHOW FULL COLUMNS FROM {quote(*table)}")
        return [(name, kind.decode() if isinstance(kind, bytes) else kind, order) for name, kind, order, *_ in rows]

    def _unique_keys(self, table: Name) -> dict[str, list[str]]:
        keys: dict[str, list[str]] = {}
        for _, repeats, index, _, column, *_ in self._session.execute(f"SHOW INDEX FROM {quote(*table)}"):
            if not repeats:
                keys.setdefault(index, []).append(column)
        return keys

    def _keep_receipts(self) -> None:
        """Before the transaction, which CREATE would commit."""
        try:
            if not self._described((self._database, receipts.TABLE)):
                columns = "(receipt VARBINARY(64) PRIMARY KEY) ENGINE = InnoDB"
                self._session.execute(f"CREATE TABLE IF NOT EXISTS {receipts.TABLE} {columns}")
            oldest = receipts.oldest_kept()
            # Looking takes no lock, where a DELETE of nothing would wait for others' commits.
            if self._session.execute(f"SELECT 1 FROM {receipts.TABLE} WHERE receipt < ? LIMIT 1", oldest):
                self._session.execute(f"DELETE FROM {receipts.TABLE} WHERE receipt < ?", oldest)
        except MySQLError as error:
            _unless_barred(error)

    def _load(self, table: Name, rows: pa.RecordBatchReader, ending: str) -> None:
        """By prepared statements of many rows. LOAD DATA LOCAL is off on most servers, and makes warnings of errors."""
        targets = {name: target_of(kind, collation) for name, kind, collation in self._columns(table)}
        names = rows.schema.names
        into, marks = f"INSERT INTO {quote(*table)} ({', '.join(map(quote, names))})", ", ".join("?" * len(names))
        statement, size, count = None, 0, 0
        for part in _parts(rows, min(self._batch_size, _MOST_PARAMETERS // len(names))):
            if size != part.num_rows:
                if statement:
                    self._session.forget(statement)
                size = part.num_rows
                statement = self._session.prepare(f"{into} VALUES {', '.join([f'({marks})'] * size)} {ending}")
            self._send(statement, columns_of(part, targets, count), count)
            count += size
        if statement:
            self._session.forget(statement)

    def _send(self, statement: Any, columns: list[list[Any]], before: int) -> None:
        size = len(columns[0])
        try:
            has_warnings = self._session.send(statement, list(chain.from_iterable(zip(*columns, strict=True))))
        except MySQLError as error:
            if number_of(error) == _MANY_ROWS:
                raise _rejection("a unique column has a value that a row with another key has", before, size) from None
            if code_of(error) == "invalid_data":
                raise _rejection(error.args[1], before, size) from None
            raise
        for _, number, text in self._session.execute("SHOW WARNINGS") if has_warnings else ():
            if number in CHANGED_DATA:
                raise _rejection(text, before, size)


def _parts(rows: pa.RecordBatchReader, most: int) -> Iterator[pa.RecordBatch]:
    """The rows of each statement."""
    for batch in rows:
        while batch.num_rows:
            part = batch.slice(0, most)
            while part.num_rows > 1 and part.nbytes > _STATEMENT_BYTES:
                part = part.slice(0, part.num_rows // 2)
            yield part
            batch = batch.slice(part.num_rows)


def _rejection(said: str, before: int, size: int) -> Failure:
    """The server counts from the statement's first row."""
    reason, _, row = re.sub(r"`[^`]*`\.`[^`]*`\.(?=`)", "", said).rpartition(" at row ")
    if reason and row.isdecimal():
        return Failure(f"MySQL rejected row {before + int(row):,}: {reason}")
    rows = f"row {before + 1:,}" if size == 1 else f"one of rows {before + 1:,} to {before + size:,}"
    return Failure(f"MySQL rejected {rows}: {said}")


def _draft(table: Name) -> Name:
    """Where a new table is filled. The next to make that table drops what a killed writer left there."""
    return table[0], f"_levada_new_{sha256(quote(*table).lower().encode()).hexdigest()[:24]}"


def _lock(session: Session, table: Name, seconds: int) -> None:
    if not session.execute("SELECT GET_LOCK(?, ?)", _draft(table)[1], seconds)[0][0]:
        raise Failure(f'another writer has been making the table "{table[1]}" for {seconds} s', "timeout")


def _unless_barred(error: MySQLError) -> None:
    if number_of(error) not in (*DENIED, NO_TABLE):
        raise error
