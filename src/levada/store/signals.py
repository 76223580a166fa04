"""Word for a run from outside it: a person's answer, or a request to cancel. It is kept until the run ends."""

from typing import Any

from levada.data import codec
from levada.store.database import Database

CANCEL = ""
"""In place of a step's path. So is the id of a child run that has been cancelled."""


class Signals:
    def __init__(self, database: Database) -> None:
        self._database = database

    def send(self, run_id: str, path: str, value: Any = None) -> bool:
        """False if the run has ended, or has had this signal already."""
        sql = "INSERT INTO signals SELECT id, ?, ? FROM runs WHERE id = ? AND ended_at IS NULL ON CONFLICT DO NOTHING"
        row = path, codec.encode(value), run_id
        return self._database.write(lambda connection: connection.execute(sql, row).rowcount > 0)

    def get(self, run_id: str, path: str) -> Any:
        rows = self._database.read("SELECT value FROM signals WHERE run = ? AND step = ?", run_id, path)
        return codec.decode(rows[0][0]) if rows else None

    def all(self) -> dict[str, set[str]]:
        """The paths that have a signal, by run."""
        found: dict[str, set[str]] = {}
        for run_id, path in self._database.read("SELECT run, step FROM signals"):
            found.setdefault(run_id, set()).add(path)
        return found
