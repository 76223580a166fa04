"""The base of every SQL reader."""

from collections.abc import Mapping
from typing import Any, ClassVar, cast

from levada.node import Context, Node, PositiveInt, Rows, require
from levada.nodes._sql_text import Sql
from levada.nodes.connectors._cursor import Cursor
from levada.nodes.connectors._sql.dialect import Database, Source
from levada.nodes.connectors._sql.pool import connected
from levada.nodes.connectors._sql.queries import from_cursor, refuse_limited, with_params


class SqlReader(Node):
    """A member adds the settings that say where its database is, and `locate`."""

    query: Sql
    """A query that changes nothing. Templates are bound as values, and so is the input `params`: `$1` or `:name`."""
    fetch_size: PositiveInt | None = None
    """Stop after so many rows. By default all are read."""
    incremental: str | None = None
    """A column of the result that only grows, such as `updated_at`. Each run gives the rows that no run has read."""

    client: ClassVar[tuple[str, ...]] = ()
    """The extra that it needs, then the modules that come with it."""

    ports = {"out": "The rows, as a table."}

    def locate(self, context: Context) -> Database:
        """The place to import the dialect, and with it the client."""
        raise NotImplementedError

    @classmethod
    def check_step(cls, config: Mapping[str, Any], inputs: int, has_body: bool) -> None:
        if config.get("fetch_size") and config.get("incremental"):
            raise ValueError('cannot have both "fetch_size" and "incremental": the rows cut off would never be read')
        if cls.client:
            require(*cls.client)

    @classmethod
    def gives_table(cls, config: Mapping[str, Any]) -> bool:
        return True

    @classmethod
    def keeps_state(cls, config: Mapping[str, Any]) -> bool:
        return bool(config.get("incremental"))

    def run(self, context: Context, *, params: Any = None) -> Rows:
        database = self.locate(context)
        query = self.query if params is None else with_params(self.query, params, database.placeholder)
        if not self.incremental:
            return self._read(database, query, context)
        refuse_limited(query)
        cursor = Cursor(context, self.incremental, database.rank)
        if cursor.since is not None:
            column = database.quote(self.incremental)
            query = from_cursor(query, column, database.at_least(column, cursor.floor))
        return cursor.advance(self._read(database, query, context))

    def _read(self, database: Database, query: Sql, context: Context) -> Rows:
        with connected(database, context) as source:
            return cast(Source, source).read(query, self.fetch_size)
