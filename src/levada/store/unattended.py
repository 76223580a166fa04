"""The runs of a served folder that no process is carrying out: waiting, queued, or left by one that died."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from levada.store.database import Connection
from levada.store.runs import RunRow
from levada.store.store import Store

# A child that is waited for goes on only as part of its parent.
_SERVED = """
    FROM runs WHERE ended_at IS NULL AND parent IS NULL AND EXISTS (
        SELECT 1 FROM flows WHERE flows.digest = runs.digest
        AND (substr(path, 1, ?) = ? OR EXISTS (SELECT 1 FROM marks WHERE marks.flow = runs.flow AND marks.name = ?))
    )
"""
_DUE = "wake_at IS NOT NULL AND wake_at <= ? AND owner IS NULL ORDER BY wake_at LIMIT ?"
_QUEUED = "status = 'queued' AND owner IS NULL AND wake_at IS NULL"
_OWNED_OR_LEFT = "(owner IS NOT NULL OR (status = 'running' AND wake_at IS NULL))"
_SIGNALLED = "id IN (SELECT run FROM signals)"
_SET_ASIDE = "UPDATE runs SET owner = NULL, wake_at = ? WHERE id = ? AND ended_at IS NULL AND coalesce(owner, '') = ?"


class Unattended:
    def __init__(self, store: Store, folder: Path) -> None:
        self._store = store
        self._prefix = os.path.join(folder, "")
        self._called = f"called from {self._prefix}"

    def include(self, flow: str, path: Path) -> None:
        """Count in the runs of a flow that one of the folder's has started, wherever its file is."""
        if not str(path).startswith(self._prefix) and not self._store.marks.get(flow, self._called):
            self._store.marks.set(flow, self._called, True)

    def due(self, now: float, most: int) -> list[RunRow]:
        return self._where(_DUE, now, most)

    def queued(self, flow: str, after: str, most: int) -> list[RunRow]:
        return self._where(f"{_QUEUED} AND flow = ? AND id > ? ORDER BY id LIMIT ?", flow, after, most)

    def backlogs(self) -> dict[str, int]:
        """How many are queued, by flow."""
        return dict(self._read("flow, count(*)", f"{_QUEUED} GROUP BY flow"))

    def recover(self, now: float) -> None:
        """Make due every run that has lost its owner, or put it back in its flow's backlog. Reads every open run."""
        is_alive = cache(self._store.owners.is_alive)
        lost = [row for row in self._where(_OWNED_OR_LEFT) if not is_alive(row.owner)]

        def set_aside(connection: Connection) -> None:
            # An owner may have woken, and begun a write, while this waited for its turn.
            is_alive.cache_clear()
            still = [row for row in lost if not is_alive(row.owner)]
            changes = [(None if row.status == "queued" else now, row.id, row.owner or "") for row in still]
            connection.executemany(_SET_ASIDE, changes)

        if lost:
            self._store.database.write(set_aside)

    def wake_signalled(self, now: float) -> None:
        """A signal that came just as its run was put away is noticed afterwards, unless the process dies first."""
        self._set_aside([(now, row.id, "") for row in self._where(_SIGNALLED) if row.status == "waiting"])

    def wake(self, run_id: str, when: float) -> bool:
        """Have a run resumed then, if it has no owner or is this process's still. False if not, or if it has ended."""
        row = self._store.runs.find(run_id)
        if row is None or row.ended_at or row.owner not in (None, self._store.owners.me):
            return False
        for child in self._store.runs.children(run_id):
            self.wake(child.id, when)
        self._set_aside([(when, run_id, row.owner or "")])
        return True

    def _where(self, test: str, *parameters: Any) -> list[RunRow]:
        return [RunRow(*row) for row in self._read(", ".join(RunRow._fields), test, *parameters)]

    def _read(self, columns: str, test: str, *parameters: Any) -> Sequence[Any]:
        folder = len(self._prefix), self._prefix, self._called
        return self._store.database.read(f"SELECT {columns} {_SERVED} AND {test}", *folder, *parameters)

    def _set_aside(self, changes: list[tuple[float | None, str, str]]) -> None:
        def set_aside(connection: Connection) -> None:
            connection.executemany(_SET_ASIDE, changes)

        if changes:
            self._store.database.write(set_aside)
