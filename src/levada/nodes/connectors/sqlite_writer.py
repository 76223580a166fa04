from levada.node import Context, Example, FilePath
from levada.nodes.connectors._sql.dialect import Database
from levada.nodes.connectors._sql.writer import SqlWriter


class SqliteWriter(SqlWriter, type="sqlite_writer", effect="write"):
    """Write rows to a table in an SQLite file: all of them or none, and never twice."""

    path: FilePath
    """The file. It is made if it is absent, and so are missing folders."""

    def locate(self, context: Context) -> Database:
        from levada.nodes.connectors._sql.sqlite import Sqlite

        return Sqlite(self.path.path, writes=True)

    examples = [
        Example(
            {"path": "shop.db", "table": "stock", "mode": "replace"},
            given=[{"sku": "A-1", "count": 3}],
            out={"rows": 1, "table": "stock", "mode": "replace"},
        )
    ]
