"""Vectors in PostgreSQL. A step is one transaction."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import msgspec
import psycopg

from levada.node import Context, Failure
from levada.nodes.ai._vectors.filters import Among, Filter, Group
from levada.nodes.ai._vectors.pgvector_table import Client, Names, VectorTable
from levada.nodes.ai._vectors.records import VectorRecord, shown
from levada.nodes.ai._vectors.store import Match, Store
from levada.nodes.connectors._sql.pool import connected
from levada.nodes.connectors._sql.postgres import Postgres, Session
from levada.nodes.connectors._sql.settings import TableName

if TYPE_CHECKING:
    from levada.nodes.ai._vectors.search import SearchSettings
    from levada.nodes.ai.pgvector_write import PgvectorWrite

_SIGNS = {"gt": ">", "gte": ">=", "lt": "<", "lte": "<="}
_LONGEST_MILLISECONDS = 2**31 - 1
_DURABLE = "SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'"
_WIDE_SEARCH = """
    SELECT set_config('hnsw.ef_search',
            least(1000, greatest(100, $1::int, nullif(current_setting('hnsw.ef_search', true), '')::int))::text, true),
        (SELECT set_config('hnsw.iterative_scan', 'strict_order', true) FROM pg_catalog.pg_extension
         WHERE extname = 'vector' AND string_to_array(extversion, '.')::int[] >= '{0,8}')
"""
"""Left alone, an HNSW index gives 40 candidates, whatever the limit, and a filter then thins those."""


@contextmanager
def written(step: "PgvectorWrite", context: Context) -> Iterator[Store]:
    with _transaction(step, step.table, "READ WRITE", context) as (client, table):
        client.execute(_DURABLE)
        store = Pgvector(client, table, step.upsert)
        yield store
        if store.is_new:
            table.index()


@contextmanager
def searched(settings: "SearchSettings", context: Context) -> Iterator[Store]:
    try:
        name = TableName.assemble([settings.index], context.folder)
    except ValueError as error:
        raise Failure(f'"index" {error}', "invalid_config") from None
    with _transaction(settings, name, "READ ONLY", context) as (client, table):
        if not table.columns:
            raise Failure(f'PostgreSQL has no table "{name}"; pgvector_write makes one', "not_found", retryable=False)
        yield Pgvector(client, table, may_change=False)


@contextmanager
def _transaction(
    step: "PgvectorWrite | SearchSettings", table: TableName, mode: str, context: Context
) -> Iterator[tuple[Client, VectorTable]]:
    """After an error the pool closes the connection, which undoes it."""
    names = Names(step.id_column, step.vector_column, step.text_column, step.metadata_column)
    limit = min(math.ceil(step.timeout * 1000), _LONGEST_MILLISECONDS)
    with connected(Postgres.at(str(step.connection_ref), Session, context), context) as session:
        client = session.client
        client.execute(f"BEGIN ISOLATION LEVEL READ COMMITTED {mode}; SET LOCAL statement_timeout = {limit}")
        yield client, VectorTable(client, table, names)
        client.execute("COMMIT")


class Pgvector(Store):
    def __init__(self, client: Client, table: VectorTable, may_change: bool) -> None:
        self._client, self._table, self._may_change = client, table, may_change
        self.name = table.name
        self.is_new = False

    def dimensions(self) -> int | None:
        column = self._table.columns.get("vector")
        return column.modifier if column and column.modifier > 0 else None

    def check(self, record: VectorRecord) -> None:
        self._table.check(record)

    def prepare(self, dimensions: int) -> None:
        if not self._table.columns:
            self.is_new = self._table.create(dimensions)

    def upsert(self, records: Sequence[VectorRecord]) -> None:
        table, columns = self._table.quoted, self._table.columns
        key, others = columns["id"], [column for field, column in columns.items() if field != "id"]
        names = ", ".join(map(str, columns.values()))
        arrays = ", ".join(f"${place}::text[]" for place in range(1, len(columns) + 1))
        typed = ", ".join(f"{column}::{column.type} AS {column}" for column in columns.values())
        given = f"SELECT {typed} FROM unnest({arrays}) given({names})"
        values = [[_cell(getattr(record, field)) for record in records] for field in columns]
        # A record that has not changed is left alone, which spares the index its slowest work.
        differs = " OR ".join(map(self._differs, columns.keys() - {"id"}))
        update = f"UPDATE SET {', '.join(f'{column} = excluded.{column}' for column in others)} WHERE {differs}"
        action = update if self._may_change else "NOTHING"
        statement = f"INSERT INTO {table} AS stored ({names}) {given} ON CONFLICT ({key}) DO {action}"
        try:
            count = self._client.execute(statement, values).rowcount
        except psycopg.errors.InvalidColumnReference:
            message = f"the column {key} of {self.name} must be unique; make it the primary key"
            raise Failure(message, "invalid_config") from None
        if not self._may_change and count < len(records):
            # An equal record is no clash: it is what an attempt leaves whose commit was never answered.
            query = f"SELECT {key}::text FROM {table} stored JOIN ({given}) excluded USING ({key}) WHERE {differs}"
            if clash := self._client.execute(f"{query} LIMIT 1", values).fetchone():
                raise Failure(f'{self.name} has another record with the id {shown(clash[0])}, and "upsert" is false')

    def ids(self, where: Filter) -> Iterator[str]:
        values: list[Any] = []
        query = f"SELECT {self._read('id')} FROM {self._table.quoted} WHERE {self._condition(where, values)}"
        return (name for (name,) in self._client.cursor().stream(query, values))

    def delete(self, ids: Sequence[str]) -> None:
        key = self._table.columns["id"]
        statement = f"DELETE FROM {self._table.quoted} WHERE {key} = ANY($1::text[]::{key.type}[])"
        self._client.execute(statement, [list(ids)])

    def search(self, vector: list[float], top_k: int, where: Filter | None) -> list[Match]:
        column = self._table.columns["vector"]
        values: list[Any] = [_cell(vector)]
        distance = f"({column} OPERATOR({column.schema}.{column.operator}) $1::text::{column.type})"
        passes = self._condition(where, values) if where else "true"
        query = (
            f"SELECT {self._read('id')}, {distance}, {self._read('text')}, {self._read('metadata')}"
            f" FROM {self._table.quoted} WHERE {column} IS NOT NULL AND {passes} ORDER BY {distance}"
        )
        self._client.execute(_WIDE_SEARCH, [top_k])
        rows = self._client.execute(f"{query} LIMIT {top_k}", values).fetchall()
        if len(rows) < top_k and column.metrics:
            # The index may have given up early. No index can order by a sum, so this search is exact.
            rows = self._client.execute(f"{query} + 0 LIMIT {top_k}", values).fetchall()
        closest = 1 if column.operator == "<=>" else 0
        # A vector of zeros, which another program may have stored, has no cosine.
        return [Match(name, closest - far, text, kept or {}) for name, far, text, kept in rows if not math.isnan(far)]

    def _read(self, field: str, table: str = "") -> str:
        return f"{table}{self._table.columns.get(field, 'NULL')}::{'jsonb' if field == 'metadata' else 'text'}"

    def _differs(self, field: str) -> str:
        column = self._table.columns[field]
        if field == "vector":
            return f"(stored.{column} OPERATOR({column.schema}.<>) excluded.{column}) IS NOT false"
        return f"{self._read(field, 'stored.')} IS DISTINCT FROM {self._read(field, 'excluded.')}"

    def _condition(self, where: Filter, values: list[Any]) -> str:
        """Adds its parameters to `values`."""
        if isinstance(where, Group):
            return f"({f' {where.joiner} '.join(self._condition(part, values) for part in where.parts)})"
        if "metadata" not in self._table.columns:
            message = f'{self.name} has no column "metadata" to filter by; name it in "metadata_column"'
            raise Failure(message, "invalid_config")
        metadata = self._read("metadata")
        if isinstance(where, Among):
            values.append([_cell({where.field: form}) for value in where.values for form in (value, [value])])
            holds = f"({metadata} @> ANY(${len(values)}::text[]::jsonb[]))"
            return f"{holds} IS NOT true" if where.negated else holds
        values += [where.field, _cell(where.value)]
        field = f"{metadata} -> ${len(values) - 1}::text"
        return f"(jsonb_typeof({field}) = 'number' AND {field} {_SIGNS[where.operator]} ${len(values)}::text::jsonb)"


def _cell(value: Any) -> str | None:
    """A vector's text form is its JSON."""
    return value if isinstance(value, str | None) else msgspec.json.encode(value).decode()
