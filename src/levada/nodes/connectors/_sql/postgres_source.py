"""Reading PostgreSQL: the server describes the query, then sends its rows by COPY, which Arrow parses."""

import re
import select
from collections.abc import Iterator, Sequence
from datetime import date, datetime
from decimal import Decimal
from functools import partial
from typing import Any, NamedTuple

import psycopg
import pyarrow as pa
from psycopg import errors, generators
from psycopg.postgres import types
from psycopg.pq import ExecStatus
from psycopg.pq.abc import PGresult
from pyarrow import csv

from levada.node import Failure, Table
from levada.nodes._sql_text import Sql
from levada.nodes.connectors._sql.dialect import Source
from levada.nodes.connectors._sql.postgres import TEXT_FORMS, Session, refusal
from levada.nodes.connectors._sql.postgres_columns import Field, table_of
from levada.nodes.connectors._sql.postgres_text import Slot, literal
from levada.nodes.connectors._sql.queries import refuse_numbered

_CHUNK_BYTES = 2 * 2**20
"""Each parse has a fixed cost. While a much larger chunk was parsed, the server would fill the socket and wait."""
_POLL_MILLISECONDS = 100
"""TLS may hold bytes that the socket no longer shows."""
_TYPES = """
    SELECT t.oid, coalesce(e.typname, t.typname), e.oid IS NOT NULL, format_type(t.oid, -1)
    FROM pg_catalog.pg_type t LEFT JOIN pg_catalog.pg_type e ON e.typarray = t.oid AND e.typdelim = ','
    WHERE t.oid = ANY($1::oid[])
"""


class Kind(NamedTuple):
    slot: Slot
    declared: str
    """Its name in SQL."""


class Statement(NamedTuple):
    """A query as the server understands it."""

    fields: list[Field]
    parameters: list[Kind]
    oids: list[int]
    """Those of the parameters."""


class PostgresSource(Session, Source):
    text_forms = TEXT_FORMS

    def read(self, query: Sql, limit: int | None) -> Table:
        refuse_numbered(query)
        statement = self._describe(query)
        table = self.fetch(query, statement, limit)
        self.client.execute("ROLLBACK")
        return table

    def fetch(self, query: Sql, statement: Statement, limit: int | None) -> Table:
        """COPY takes no parameters, so each is bound to a setting of the transaction, which the query then reads."""
        values = query.bind(str)[1]
        texts = [literal(value, kind.slot) for value, kind in zip(values, statement.parameters, strict=True)]

        def mark(number: int) -> str:
            value = "NULL" if texts[number - 1] is None else f"current_setting('levada.p{number}')"
            return f"CAST({value} AS {statement.parameters[number - 1].declared})"

        sql = query.bind(mark)[0]
        if limit:
            sql = f"SELECT * FROM ({sql}\n) AS limited LIMIT {limit}"
        if texts:
            setting = "set_config('levada.p' || n, value, true) FROM unnest($1::text[]) WITH ORDINALITY AS p(value, n)"
            self.client.execute(f"SELECT {setting}", [texts])
        return table_of(statement.fields, partial(self._copy, sql, len(statement.fields)))

    def kinds(self, oids: list[int]) -> dict[int, Kind]:
        found = self.client.execute(_TYPES, [oids])
        return {oid: Kind(Slot(name, is_array), declared) for oid, name, is_array, declared in found}

    def _describe(self, query: Sql) -> Statement:
        result = self._prepare(query)
        if not result.nfields:
            raise Failure("the query gives no columns; a reader takes a SELECT, and changes nothing", "invalid_config")
        oids = [result.param_type(at) for at in range(result.nparams)]
        kinds = self.kinds([*oids, *map(result.ftype, range(result.nfields))])
        fields = []
        for at in range(result.nfields):
            slot, declared = kinds[result.ftype(at)]
            fields.append(Field((result.fname(at) or b"").decode(), slot._replace(modifier=result.fmod(at)), declared))
        return Statement(fields, [kinds[oid] for oid in oids], oids)

    def _prepare(self, query: Sql) -> PGresult:
        """Begin the transaction, and give the query's description. The server refuses more than one statement."""
        sql, values = query.bind("${}".format)
        oids = list(map(_oid, values))
        while True:
            self.client.execute(f"BEGIN READ ONLY; {self.text_forms}")
            try:
                self.client.pgconn.send_prepare(b"", sql.encode(), oids)
                self.result()
                break
            except psycopg.Error as error:
                if not _mend_type(error, oids):
                    raise self._placed(error, sql, query) from None
                self.client.execute("ROLLBACK")
        self.client.pgconn.send_describe_prepared(b"")
        return self.result()

    def _placed(self, error: psycopg.Error, sql: str, query: Sql) -> Exception:
        if not (position := error.diag.statement_position):
            return error
        line = sql.count("\n", 0, int(position) - 1) + 1
        return refusal(error, self.name, f"in line {line} of the query: {query.line(line)}")

    def result(self) -> PGresult:
        """Of what was sent last."""
        result: PGresult = self.client.wait(generators.execute(self.client.pgconn))[0]
        if result.status == ExecStatus.FATAL_ERROR:
            raise errors.error_from_result(result)
        return result

    def _copy(self, sql: str, width: int) -> Iterator[Sequence[Any]]:
        self.client.pgconn.send_query_params(f"COPY ({sql}\n) TO STDOUT (FORMAT csv)".encode(), [])
        self.result()
        names = list(map(str, range(width)))
        # Arrow would take a byte order mark off the first value, were there no header before it.
        for chunk in self._chunks(",".join(names).encode() + b"\n"):
            yield from (batch.columns for batch in _parse(chunk, names).to_batches())

    def _chunks(self, header: bytes) -> Iterator[bytearray]:
        """Whole rows. The client's own loop over them takes longer than the server does to send them."""
        connection, chunk = self.client.pgconn, bytearray(header)
        take, readable = connection.get_copy_data, select.poll()
        readable.register(connection.socket, select.POLLIN)
        while True:
            size, row = take(1)
            while size > 0:
                chunk += row
                size, row = take(1)
            if size < 0:
                break
            if len(chunk) >= _CHUNK_BYTES:
                yield chunk
                chunk = bytearray(header)
            readable.poll(_POLL_MILLISECONDS)
            connection.consume_input()
        self.result()
        yield chunk


def _parse(chunk: bytearray, names: list[str]) -> pa.Table:
    return csv.read_csv(
        pa.BufferReader(pa.py_buffer(chunk)),
        csv.ReadOptions(use_threads=False, block_size=len(chunk) + 1),
        csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
        csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
            check_utf8=False,
        ),
    )


def _oid(value: Any) -> int:
    """The type that the value would have if it were written in the query. For 0, the server works it out."""
    match value:
        case bool():
            name = "bool"
        case int() if abs(value) < 2**63:
            name = "int4" if abs(value) < 2**31 else "int8"
        case int() | float() | Decimal():
            name = "numeric"
        case datetime():
            name = "timestamptz" if value.tzinfo else "timestamp"
        case date():
            name = "date"
        case bytes():
            name = "bytea"
        case _:
            return 0
    return types[name].oid


def _mend_type(error: psycopg.Error, oids: list[int]) -> bool:
    """A parameter whose place implies no type, as in `$1 IS NULL`, becomes text."""
    found = isinstance(error, errors.IndeterminateDatatype) and re.search(r"\$(\d+)", error.diag.message_primary or "")
    if not found or oids[int(found[1]) - 1 : int(found[1])] != [0]:
        return False
    oids[int(found[1]) - 1] = types["text"].oid
    return True
