from levada.node import Context, Example, PositiveInt
from levada.nodes.connectors._sql.dialect import Database
from levada.nodes.connectors._sql.mysql_settings import MysqlLogin
from levada.nodes.connectors._sql.writer import SqlWriter


class MysqlWriter(MysqlLogin, SqlWriter, type="mysql_writer", effect="write"):
    """Write rows to a table of MySQL or MariaDB: all of them or none, and never twice."""

    batch_size: PositiveInt = 1000
    """The most rows in one statement. All statements are one transaction."""

    client = ("mysql", "asyncmy")

    def locate(self, context: Context) -> Database:
        return self.database_for(self.batch_size)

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
