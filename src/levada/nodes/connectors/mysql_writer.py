from levada.node import Context, Example, FilePath, PositiveInt
from levada.node.hosts import Host, Port
from levada.nodes.connectors._sql.dialect import Database
from levada.nodes.connectors._sql.mysql_settings import check_login, database_of
from levada.nodes.connectors._sql.writer import SqlWriter


class MysqlWriter(SqlWriter, type="mysql_writer", effect="write"):
    """Write rows to a table of MySQL or MariaDB: all of them or none, and never twice."""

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
    batch_size: PositiveInt = 1000
    """The most rows in one statement. All statements are one transaction."""

    client = ("mysql", "asyncmy")

    def __post_init__(self) -> None:
        check_login(self)

    def locate(self, context: Context) -> Database:
        return database_of(self, self.batch_size)

    examples = [
        Example(
            {
                "host": "db.example.com",
                "database": "shop",
                "user": "loader",
                "password_ref": "secret:shop_password",
                "table": "stock",
                "mode": "upsert",
                "key_columns": ["sku"],
            },
            given=[{"sku": "A-1", "count": 3}],
            out={"rows": 1, "table": "stock", "mode": "upsert"},
        )
    ]
