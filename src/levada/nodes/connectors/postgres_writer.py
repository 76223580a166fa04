from levada.node import Context, Example, Trusted
from levada.nodes.connectors._sql.dialect import Database
from levada.nodes.connectors._sql.writer import SqlWriter


class PostgresWriter(SqlWriter, type="postgres_writer", effect="write"):
    """Load rows into a PostgreSQL table: all or none, and never twice, by a retry or a resume either."""

    connection_ref: Trusted
    """A connection string, `postgresql://user:password@host/database`, usually as `secret:NAME`."""

    client = ("postgres", "psycopg")

    def locate(self, context: Context) -> Database:
        from levada.nodes.connectors._sql.postgres import Postgres
        from levada.nodes.connectors._sql.postgres_destination import PostgresDestination

        return Postgres.at(self.connection_ref, PostgresDestination, context)

    examples = [
        Example(
            {"connection_ref": "secret:shop", "table": "sales.prices", "mode": "upsert", "key_columns": ["sku"]},
            given=[{"sku": "A1", "price": 12}, {"sku": "B2", "price": 30}],
            out={"rows": 2, "table": "sales.prices", "mode": "upsert"},
        )
    ]
