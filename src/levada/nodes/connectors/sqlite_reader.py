from levada.node import Context, Example, FilePath
from levada.nodes.connectors._sql.dialect import Database
from levada.nodes.connectors._sql.reader import SqlReader


class SqliteReader(SqlReader, type="sqlite_reader", effect="read"):
    """Run a query on an SQLite file, and stream its rows."""

    path: FilePath
    """The file."""

    def locate(self, context: Context) -> Database:
        from levada.nodes.connectors._sql.sqlite import Sqlite

        return Sqlite(self.path.path, writes=False)

    examples = [
        Example(
            {"path": "shop.db", "query": "SELECT sku, count FROM stock WHERE count < ?"},
            inputs={"params": [5]},
            out=[{"sku": "A-1", "count": 3}],
        )
    ]
