"""What a server remembers of a flow: whether it is paused, and how far each of its triggers has come."""

from collections.abc import Callable
from typing import Any

from levada.data import codec
from levada.store.database import Connection, Database

_GET = "SELECT value FROM marks WHERE flow = ? AND name = ?"
_SET = "INSERT INTO marks VALUES (?, ?, ?) ON CONFLICT (flow, name) DO UPDATE SET value = excluded.value"
_DROP = "DELETE FROM marks WHERE flow = ? AND name = ?"


class Marks:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, flow: str, name: str) -> Any:
        rows = self._database.read(_GET, flow, name)
        return codec.decode(rows[0][0]) if rows else None

    def starting_with(self, flow: str, prefix: str) -> dict[str, Any]:
        sql = "SELECT name, value FROM marks WHERE flow = ? AND substr(name, 1, ?) = ?"
        return {name: codec.decode(value) for name, value in self._database.read(sql, flow, len(prefix), prefix)}

    def named(self, name: str) -> dict[str, Any]:
        """By flow."""
        rows = self._database.read("SELECT flow, value FROM marks WHERE name = ?", name)
        return {flow: codec.decode(value) for flow, value in rows}

    def set(self, flow: str, name: str, value: Any, order: Callable[[Any], float] | None = None) -> None:
        """None removes the mark. With an `order` it only moves on, as a server that was frozen may be far behind."""
        statement = (_DROP, (flow, name)) if value is None else (_SET, (flow, name, codec.encode(value)))

        def set_mark(connection: Connection) -> None:
            rows = connection.execute(_GET, (flow, name)).fetchall() if order else []
            if not (order and rows and order(codec.decode(rows[0][0])) > order(value)):
                connection.execute(*statement)

        self._database.write(set_mark)
