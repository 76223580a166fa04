"""Word for a run from outside it: a person's answer, or a request to cancel. It is kept until the run ends."""

import time
from typing import Any

from levada.data import codec
from levada.store.database import Connection, Database

CANCEL = ""
"""In place of a step's path. So is the id of a child run that has been cancelled."""

_SEND = "INSERT INTO signals SELECT id, ?, ? FROM runs WHERE id = ? AND ended_at IS NULL ON CONFLICT DO NOTHING"
_WAKE = "UPDATE runs SET wake_at = ? WHERE id = ? AND status = 'waiting'"
_PARENT = "SELECT parent FROM runs WHERE id = ? AND parent IS NOT NULL"
_IDS_AT_A_TIME = 500


class Signals:
    def __init__(self, database: Database) -> None:
        self._database = database

    def send(self, run_id: str, path: str, value: Any = None) -> bool:
        """False if the run has ended, or has had this signal already."""

        def send(connection: Connection) -> bool:
            if not connection.execute(_SEND, (path, codec.encode(value), run_id)).rowcount:
                return False
            # A run that no process has is found by its timer, and a child goes on only as part of its parent.
            woken = [(run_id,)]
            while woken:
                connection.execute(_WAKE, (time.time(), *woken[0]))
                woken = connection.execute(_PARENT, woken[0]).fetchall()
            return True

        return self._database.write(send)

    def get(self, run_id: str, path: str) -> Any:
        rows = self._database.read("SELECT value FROM signals WHERE run = ? AND step = ?", run_id, path)
        return codec.decode(rows[0][0]) if rows else None

    def of(self, run_ids: list[str]) -> dict[str, set[str]]:
        """The paths that have a signal, by run."""
        found: dict[str, set[str]] = {}
        for start in range(0, len(run_ids), _IDS_AT_A_TIME):
            some = run_ids[start : start + _IDS_AT_A_TIME]
            sql = f"SELECT run, step FROM signals WHERE run IN ({', '.join('?' * len(some))})"
            for run_id, path in self._database.read(sql, *some):
                found.setdefault(run_id, set()).add(path)
        return found
