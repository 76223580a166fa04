from levada.node import Context, Example
from levada.nodes.connectors._sql.dialect import Database
from levada.nodes.connectors._sql.mysql_settings import MysqlLogin
from levada.nodes.connectors._sql.reader import SqlReader


class MysqlReader(MysqlLogin, SqlReader, type="mysql_reader", effect="read"):
    """Run a query on MySQL or MariaDB, and stream its rows."""

    client = ("mysql", "asyncmy")

    def locate(self, context: Context) -> Database:
        return self.database_for()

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
