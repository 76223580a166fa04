from levada.node import Context, Example, Trusted
from levada.nodes.connectors._sql.dialect import Database
from levada.nodes.connectors._sql.reader import SqlReader


class PostgresReader(SqlReader, type="postgres_reader", effect="read"):
    """Read the rows of a PostgreSQL query, of any size, in a read-only transaction."""

    connection_ref: Trusted
    """A connection string, `postgresql://user:password@host/database`, usually as `secret:NAME`."""

    client = ("postgres", "psycopg")

    def locate(self, context: Context) -> Database:
        from levada.nodes.connectors._sql.postgres import Postgres
        from levada.nodes.connectors._sql.postgres_source import PostgresSource

        return Postgres.at(self.connection_ref, PostgresSource, context)

    examples = [
        Example(
            {"connection_ref": "secret:shop", "query": "SELECT id, total FROM orders WHERE country = :country"},
            inputs={"params": {"country": "PT"}},
            out=[{"id": 7, "total": 120}],
        ),
        Example(
            {"connection_ref": "secret:shop", "query": "SELECT * FROM customers", "incremental": "updated_at"},
            out=[{"id": 3, "updated_at": "2026-05-04T09:30:00Z"}],
        ),
    ]
