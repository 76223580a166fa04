from typing import Annotated

from msgspec import Meta

from levada.node import Context, Example, FilePath, Trusted
from levada.node.hosts import Host, Port
from levada.nodes.connectors._sql.dialect import Database
from levada.nodes.connectors._sql.reader import SqlReader


class RedshiftReader(SqlReader, type="redshift_reader", effect="read"):
    """Read the rows of an Amazon Redshift query, of any size, in a read-only transaction."""

    host: Host
    """The endpoint of the cluster or workgroup. It must prove that name over TLS, unless it is on this machine."""
    port: Port = 5439
    """The endpoint's port."""
    database: Trusted
    """The database to query."""
    user: Trusted
    """Whom to log in as."""
    password_ref: Annotated[str, Meta(min_length=1)]
    """The password, usually as `secret:NAME`."""
    ca_file: FilePath | None = None
    """Certificates of the authorities to trust, in place of the system's."""

    client = ("postgres", "psycopg")

    def locate(self, context: Context) -> Database:
        from levada.nodes.connectors._sql.postgres import Postgres, conninfo
        from levada.nodes.connectors._sql.redshift import RedshiftSource

        context.conceal(self.password_ref)
        given = {"host": str(self.host), "port": self.port, "dbname": self.database, "user": self.user}
        if self.ca_file:
            given |= {"sslmode": "verify-full", "sslrootcert": str(self.ca_file.path)}
        return Postgres(conninfo(given | {"password": self.password_ref}), RedshiftSource)

    examples = [
        Example(
            {
                "host": "warehouse.example.com",
                "database": "analytics",
                "user": "reports",
                "password_ref": "secret:warehouse",
                "query": "SELECT country, sum(total) AS revenue FROM orders GROUP BY country",
            },
            out=[{"country": "PT", "revenue": 5400}],
        )
    ]
