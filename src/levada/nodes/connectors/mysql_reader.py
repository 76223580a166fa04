from levada.node import Context, Example, FilePath
from levada.node.hosts import Host, Port
from levada.nodes.connectors._sql.dialect import Database
from levada.nodes.connectors._sql.mysql_settings import check_login, database_of
from levada.nodes.connectors._sql.reader import SqlReader


class MysqlReader(SqlReader, type="mysql_reader", effect="read"):
    """Run a query on MySQL or MariaDB, and stream its rows."""

    host: Host
    """The server's name or address."""
    port: Port = 3306
    """Its port."""
    database: str
    """The database in which tables are looked for."""
    user: str
    """Who logs in."""
    password_ref: str
    """The password, as `secret:NAME`."""
    ssl: bool | None = None
    """Whether to use TLS, and verify the server's certificate. By default yes, unless the host is this machine."""
    ssl_ca: FilePath | None = None
    """The certificate of the authority that signed the server's, where the system does not know it."""

    client = ("mysql", "asyncmy")

    def __post_init__(self) -> None:
        check_login(self)

    def locate(self, context: Context) -> Database:
        return database_of(self)

    examples = [
        Example(
            {
                "host": "db.example.com",
                "database": "shop",
                "user": "reports",
                "password_ref": "secret:shop_password",
                "query": "SELECT id, total FROM orders WHERE country = :country",
            },
            inputs={"params": {"country": "PT"}},
            out=[{"id": 1, "total": 40}],
        )
    ]
