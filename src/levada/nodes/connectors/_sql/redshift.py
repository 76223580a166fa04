"""Reading Redshift, which speaks PostgreSQL's protocol but has no COPY to a client."""

from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
from psycopg.postgres import types

from levada.node import Failure, Table
from levada.nodes._sql_text import Sql
from levada.nodes.connectors._sql.postgres_columns import table_of
from levada.nodes.connectors._sql.postgres_source import Kind, PostgresSource, Statement
from levada.nodes.connectors._sql.postgres_text import Slot, literal

_FETCH_ROWS = 1000
"""The most that a cluster of one node gives at a time."""


class RedshiftSource(PostgresSource):
    name = "Redshift"
    text_forms = "SET timezone = 'UTC'; SET datestyle = 'ISO'; SET extra_float_digits = 2"

    def kinds(self, oids: list[int]) -> dict[int, Kind]:
        """Its catalog is not PostgreSQL's. Its own types, such as SUPER, are read as text."""
        known = {oid: info.name for oid in oids if (info := types.get(oid)) and info.oid == oid}
        return {oid: Kind(Slot(known.get(oid, "text")), known.get(oid, "text")) for oid in oids}

    def fetch(self, query: Sql, statement: Statement, limit: int | None) -> Table:
        sql, values = query.bind("${}".format)
        texts = [literal(value, kind.slot) for value, kind in zip(values, statement.parameters, strict=True)]
        if any("\0" in text for text in texts if text):
            raise Failure("a parameter holds a null character, which Redshift's text cannot")
        declare = f"DECLARE reading CURSOR FOR {sql}".encode()
        parameters = [None if text is None else text.encode() for text in texts]
        is_declared = False

        def batches() -> Iterator[Sequence[Any]]:
            nonlocal is_declared
            if is_declared:
                self.client.execute("CLOSE reading")
            self.client.pgconn.send_query_params(declare, parameters, statement.oids)
            self.result()
            is_declared = True
            return iter(self._next_batch, [])

        return table_of(statement.fields, batches, limit)

    def _next_batch(self) -> list[Any]:
        self.client.pgconn.send_query(f"FETCH FORWARD {_FETCH_ROWS} FROM reading".encode())
        result = self.result()
        rows, cell = range(result.ntuples), result.get_value
        columns = range(result.nfields if rows else 0)
        return [pa.array([cell(row, column) for row in rows], pa.string()) for column in columns]
