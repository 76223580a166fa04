"""Values that flows keep between runs. A run's own changes are stored with its last commit, by `Runs`."""

from typing import Any

from levada.data import codec
from levada.store.database import Database
from levada.store.masking import Mask

SET_STATE = "INSERT INTO state VALUES (?, ?, ?) ON CONFLICT (flow, name) DO UPDATE SET value = excluded.value"


class State:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, flow: str, mask: Mask) -> dict[str, Any]:
        rows = self._database.read("SELECT name, value FROM state WHERE flow = ? ORDER BY name", flow)
        return {name: codec.decode(mask.open(value)) for name, value in rows}

    def set(self, flow: str, name: str, value: Any) -> None:
        self._database.write(lambda connection: connection.execute(SET_STATE, (flow, name, codec.encode(value))))

    def reset(self, flow: str, name: str | None = None) -> None:
        sql = "DELETE FROM state WHERE flow = ? AND name = coalesce(?, name)"
        self._database.write(lambda connection: connection.execute(sql, (flow, name)))
