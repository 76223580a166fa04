"""Writing to PostgreSQL by COPY, in binary or else as CSV. A transaction's id is its receipt."""

import time
from collections.abc import Iterable
from itertools import chain
from typing import Any

import pyarrow as pa
from psycopg import errors, generators
from pyarrow import csv

from levada.data.arrow import column_of
from levada.data.columns import DECLARED_TYPE, Column, identifier
from levada.data.work import current_work
from levada.node import Failure
from levada.nodes.connectors._sql.dialect import Destination, Layout, Name
from levada.nodes.connectors._sql.postgres import TEXT_FORMS, Session
from levada.nodes.connectors._sql.postgres_binary import HEADER, TRAILER, encode, encoder
from levada.nodes.connectors._sql.postgres_text import DECLARED_PREFIX, Slot, for_csv

_NAME_BYTES = 63
_SLICE_ROWS = 8192
_POLL_SECONDS = 0.05
_STAGE = "pg_temp.levada_stage"
_PLACE = '"levada place"'
_TYPES = {
    "BOOLEAN": "boolean",
    "BIGINT": "bigint",
    "FLOAT": "real",
    "DOUBLE": "double precision",
    **dict.fromkeys(("VARCHAR", "NULL"), "text"),
    "BLOB": "bytea",
    "DATE": "date",
    **dict.fromkeys(("TIME", "TIME_NS"), "time"),
    **dict.fromkeys(("TIMESTAMP", "TIMESTAMP_NS"), "timestamp"),
    **dict.fromkeys(("TIMESTAMPTZ", "TIMESTAMPTZ_NS"), "timestamptz"),
    "INTERVAL": "interval",
}
_COLUMNS = """
    SELECT a.attname, coalesce(e.typname, b.typname), e.oid IS NOT NULL, greatest(a.atttypmod, t.typtypmod),
        EXISTS (SELECT FROM pg_catalog.pg_constraint k
                WHERE k.conrelid = a.attrelid AND k.contype = 'p' AND a.attnum = ANY(k.conkey))
    FROM pg_catalog.pg_attribute a
    JOIN pg_catalog.pg_type t ON t.oid = a.atttypid
    JOIN pg_catalog.pg_type b ON b.oid = coalesce(nullif(t.typbasetype, 0), t.oid)
    LEFT JOIN pg_catalog.pg_type e ON e.oid = b.typelem AND e.typarray = b.oid
    WHERE a.attrelid = to_regclass($1) AND a.attnum > 0 AND NOT a.attisdropped
    ORDER BY a.attnum
"""
_DECLARED = """
    SELECT format_type(oid, -1) FROM pg_catalog.pg_type
    WHERE format_type(oid, -1) = ANY($1::text[]) AND typtype <> 'p'
"""
_DURABLE = "SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'"
_LIFE = "SELECT extract(epoch FROM stats_reset)::text FROM pg_catalog.pg_stat_bgwriter"
"""It changes with a crash or a failover, after which the id of a transaction that was lost may be given out again."""
_END_OWNER = "SELECT pg_terminate_backend(pid) FROM pg_catalog.pg_stat_activity WHERE backend_xid::text = $1"


class PostgresDestination(Session, Destination):
    _slots: dict[str, Slot]
    """The columns of the table that is being written."""

    def begin(self) -> None:
        self.client.execute(f"BEGIN ISOLATION LEVEL READ COMMITTED; {TEXT_FORMS}; {_DURABLE}")

    def layout(self, table: Name) -> Layout | None:
        _check_lengths(table)
        # Writers that would make the same table take turns, so the later ones find it made.
        turn = "SELECT pg_advisory_xact_lock(hashtext('levada'), hashtext($1)) WHERE to_regclass($2) IS NULL"
        self.client.execute(turn, [table[-1], _qualified(table)])
        found = self.client.execute(_COLUMNS, [_qualified(table)]).fetchall()
        self._slots = {name: Slot(*slot) for name, *slot, _ in found}
        return Layout(list(self._slots), [name for name, *_, is_key in found if is_key]) if found else None

    def create(self, table: Name, schema: pa.Schema, key: list[str]) -> None:
        _check_lengths(schema.names)
        columns = list(map(column_of, schema))
        # Metadata is data, so only the server's own name for a type goes into the statement.
        wanted = [name for column in columns if (name := _declared(column))]
        known = {name for (name,) in self.client.execute(_DECLARED, [wanted])} if wanted else set()
        parts = [
            f"{identifier(column.name)} {_declared(column) if _declared(column) in known else _type(column.type)}"
            for column in columns
        ]
        if key:
            parts.append(f"PRIMARY KEY ({_listed(key)})")
        self.client.execute(f"CREATE TABLE {_qualified(table)} ({', '.join(parts)})")
        self.layout(table)

    def clear(self, table: Name) -> None:
        """Where DELETE would cascade to other tables, TRUNCATE refuses."""
        self.client.execute(f"TRUNCATE {_qualified(table)}")

    def insert(self, table: Name, rows: pa.RecordBatchReader) -> None:
        target, columns = _qualified(table), _listed(rows.schema.names)
        if not any(self._slots[name].is_narrow_interval for name in rows.schema.names):
            self._copy(target, rows)
            return
        self._stage(target, rows)
        self.client.execute(
            f"INSERT INTO {target} ({columns}) OVERRIDING SYSTEM VALUE SELECT {columns} FROM {_STAGE} ORDER BY {_PLACE}"
        )

    def upsert(self, table: Name, rows: pa.RecordBatchReader, key: list[str]) -> None:
        target, columns, keys = _qualified(table), _listed(rows.schema.names), _listed(key)
        self._stage(target, rows)
        changed = [identifier(name) for name in rows.schema.names if name not in key]
        action = "UPDATE SET " + ", ".join(f"{name} = excluded.{name}" for name in changed) if changed else "NOTHING"
        try:
            self.client.execute(
                f"INSERT INTO {target} AS target ({columns}) OVERRIDING SYSTEM VALUE "
                f"SELECT DISTINCT ON ({keys}) {columns} FROM {_STAGE} ORDER BY {keys}, {_PLACE} DESC "
                f"ON CONFLICT ({keys}) DO {action}"
            )
        except errors.InvalidColumnReference:
            advice = 'add one, or change "key_columns"'
            raise Failure(f"{target} has no unique index on {keys} to upsert by; {advice}", "invalid_config") from None

    def receipt(self, key: str) -> Any:
        return list(self.client.execute(f"SELECT txid_current(), ({_LIFE})").fetchall()[0])

    def commit(self) -> None:
        self.client.execute("COMMIT")

    def rollback(self) -> None:
        self.client.execute("ROLLBACK")

    def has_landed(self, receipt: Any) -> bool | None:
        transaction, life = receipt
        while True:
            try:
                [(status, life_now)] = self.client.execute(f"SELECT txid_status($1), ({_LIFE})", [transaction])
            except errors.InvalidParameterValue:
                return False  # The server has not come to that id.
            if status != "in progress" or life_now != life:
                return False if status == "aborted" else (status == "committed" and life_now == life) or None
            # Its client has gone, which the server might not notice for hours.
            self.client.execute(_END_OWNER, [str(transaction % 2**32)])
            time.sleep(_POLL_SECONDS)
            current_work().checkpoint()

    def _stage(self, target: str, rows: pa.RecordBatchReader) -> None:
        """Only the server can tell what a narrow interval would make of a text, so it gets the text first."""
        names = rows.schema.names
        narrow = [name for name in names if self._slots[name].is_narrow_interval]
        columns = ", ".join(identifier(name) + "::text" * (name in narrow) for name in names)
        self.client.execute(
            f"CREATE TEMPORARY TABLE {_STAGE} ON COMMIT DROP AS SELECT {columns} FROM {target} WITH NO DATA;"
            f"ALTER TABLE {_STAGE} ADD {_PLACE} bigint GENERATED ALWAYS AS IDENTITY (CACHE 1000)"
        )
        self._copy(_STAGE, rows)
        for name in narrow:
            column = identifier(name)
            kept = f"pg_catalog.interval_in({column}::cstring, 0, {self._slots[name].modifier})"
            changed = f"SELECT {column}, {kept}::text FROM {_STAGE} WHERE {column}::interval <> {kept} LIMIT 1"
            for given, made in self.client.execute(changed):
                advice = "give its units and round it first, or widen the column"
                raise Failure(f'the column "{name}" would make {made} of {given}; {advice}')
            self.client.execute(f"ALTER TABLE {_STAGE} ALTER {column} TYPE interval USING {column}::interval")

    def _copy(self, target: str, rows: pa.RecordBatchReader) -> None:
        names = rows.schema.names
        encoders = [found for field in rows.schema if (found := encoder(field.type, self._slots[field.name]))]
        # In slices, the server loads one while the next is made.
        slices = (batch.slice(at, _SLICE_ROWS) for batch in rows for at in range(0, batch.num_rows, _SLICE_ROWS))
        blocks: Iterable[bytes | memoryview]
        if len(encoders) == len(names):
            form, blocks = "binary", chain([HEADER], (encode(encoders, each) for each in slices), [TRAILER])
        else:
            form, blocks = "csv", map(self._csv, slices)
        with self.client.cursor().copy(f"COPY {target} ({_listed(names)}) FROM STDIN (FORMAT {form})") as copy:
            for block in blocks:
                copy.write(block)
                # The client would otherwise hold in memory all that the server is not yet ready for.
                self.client.wait(generators.send(self.client.pgconn))

    def _csv(self, batch: pa.RecordBatch) -> memoryview:
        names, text = batch.schema.names, pa.BufferOutputStream()
        arrays = [for_csv(array, self._slots[name], name) for array, name in zip(batch.columns, names, strict=True)]
        csv.write_csv(pa.record_batch(arrays, names), text, csv.WriteOptions(include_header=False))
        return memoryview(text.getvalue())


def _qualified(table: Name) -> str:
    return ".".join(map(identifier, table))


def _listed(names: Iterable[str]) -> str:
    return ", ".join(map(identifier, names))


def _check_lengths(names: Iterable[str]) -> None:
    for name in names:
        if not 0 < len(name.encode()) <= _NAME_BYTES or "\0" in name:
            raise Failure(
                f'PostgreSQL cannot have the name "{name}"; give one of 1 to {_NAME_BYTES} bytes, with no NUL'
            )


def _declared(column: Column) -> str | None:
    """The type that the column had, if it was read from PostgreSQL."""
    declared = column.metadata.get(DECLARED_TYPE, "")
    return declared.removeprefix(DECLARED_PREFIX) if declared.startswith(DECLARED_PREFIX) else None


def _type(kind: str) -> str:
    """A decimal gets no bounds, as the rows of a later run may need more digits."""
    element = kind.removesuffix("[]")
    found = "numeric" if element.startswith("DECIMAL") and element.endswith(")") else _TYPES.get(element)
    return found + kind.removeprefix(element) if found else "jsonb"
