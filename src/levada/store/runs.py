"""The rows of runs, their flows and their journals."""

import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from levada.data.disk import replacing
from levada.flow.model import CheckedFlow
from levada.problems import Invalid
from levada.store.database import Connection, Database
from levada.store.owners import Owners

RunStatus = Literal["queued", "running", "waiting", "succeeded", "failed", "cancelled"]

LARGEST_INLINE_BYTES = 1_000_000
"""Entries past this size go to a file of the run's."""

_COLUMNS = "id, flow, digest, parent, created_at, status, owner, wake_at, ended_at, error"
_INSERT_FLOW = "INSERT INTO flows VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING"
_INSERT_RUN = f"INSERT INTO runs ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
_UPDATE_IF_OWNED = (
    "UPDATE runs SET digest = ?, status = ?, owner = ?, wake_at = ?, ended_at = ?, error = ? WHERE id = ? AND owner = ?"
)
_APPEND = "INSERT INTO journal VALUES (?, ?, ?, ?)"
_APPEND_IF_OWNED = "INSERT INTO journal SELECT id, ?, ?, ? FROM runs WHERE id = ? AND owner = ?"
_SET_STATE = "INSERT INTO state VALUES (?, ?, ?) ON CONFLICT (flow, name) DO UPDATE SET value = excluded.value"
_PAGE_OF_JOURNAL = (
    "SELECT position, entries, file FROM journal WHERE run = ? AND position > ? ORDER BY position LIMIT 20"
)


class RunRow(NamedTuple):
    id: str
    flow: str
    digest: str
    parent: str | None
    """The run that waits for this one."""
    created_at: float
    status: RunStatus
    owner: str | None
    wake_at: float | None = None
    ended_at: float | None = None
    error: str | None = None
    """As JSON."""


class StoredFlow(NamedTuple):
    name: str
    path: str
    text: str
    steps: str
    """The ids of its steps, with spaces between."""


class Change(msgspec.Struct):
    """What one commit stores of one run."""

    row: RunRow
    stored: RunRow | None
    """The row as the last commit left it."""
    flow: CheckedFlow | None
    position: int
    entries: bytes
    state: dict[str, bytes]


def new_run_id() -> str:
    """Ids sort by age."""
    return f"{time.time_ns() // 1000:013x}{os.urandom(5).hex()}"


class Runs:
    def __init__(self, database: Database, owners: Owners, files: Path) -> None:
        self._database = database
        self._owners = owners
        self._files = files
        self._stored_flows: set[str] = set()

    def folder(self, run_id: str) -> Path:
        return self._files / run_id

    def commit(self, changes: list[Change], patient: bool = True) -> list[bool]:
        """Store the changes together. Tells for each whether it was stored: it is not if the run has a new owner."""
        bodies = [self._body(change) for change in changes]
        flows = {c.flow.digest: c.flow for c in changes if c.flow and c.flow.digest not in self._stored_flows}

        def store(connection: Connection) -> list[bool]:
            for flow in flows.values():
                steps = " ".join(flow.graph.steps)
                connection.execute(_INSERT_FLOW, (flow.digest, flow.name, str(flow.path), flow.text, steps))
            return [self._store(connection, change, body) for change, body in zip(changes, bodies, strict=True)]

        stored = self._database.write(store, patient)
        self._stored_flows.update(flows)
        return stored

    def _body(self, change: Change) -> tuple[int, bytes | None, str | None]:
        if len(change.entries) <= LARGEST_INLINE_BYTES:
            return change.position, change.entries, None
        name = f"{os.urandom(8).hex()}.journal"
        with replacing(self.folder(change.row.id) / name) as draft:
            draft.write_bytes(change.entries)
        return change.position, None, name

    def _store(self, connection: Connection, change: Change, body: tuple[int, bytes | None, str | None]) -> bool:
        row, me = change.row, self._owners.me
        if row is change.stored:
            return connection.execute(_APPEND_IF_OWNED, (*body, row.id, me)).rowcount == 1
        if change.stored is None:
            connection.execute(_INSERT_RUN, row)
        elif not connection.execute(_UPDATE_IF_OWNED, (row.digest, *row[5:], row.id, me)).rowcount:
            return False
        connection.execute(_APPEND, (row.id, *body))
        for name, value in change.state.items():
            connection.execute(_SET_STATE, (row.flow, name, value))
        return True

    def find(self, run_id: str) -> RunRow | None:
        rows = self._database.read(f"SELECT {_COLUMNS} FROM runs WHERE id = ?", run_id)
        return RunRow(*rows[0]) if rows else None

    def get(self, run_id: str) -> RunRow:
        if row := self.find(run_id):
            return row
        raise Invalid(f'there is no run "{run_id}"; `levada runs list` shows them')

    def newest(self, most: int, flow_name: str | None = None, status: str | None = None) -> list[tuple[RunRow, str]]:
        """Runs, each with the name of its flow."""
        tests = {"digest IN (SELECT digest FROM flows WHERE name = ?)": flow_name, "status = ?": status}
        filters = {test: value for test, value in tests.items() if value}
        name = "(SELECT name FROM flows WHERE flows.digest = runs.digest)"
        sql = f"SELECT {_COLUMNS}, {name} FROM runs WHERE {' AND '.join(filters) or 'true'} ORDER BY id DESC LIMIT ?"
        return [(RunRow(*row[:-1]), row[-1]) for row in self._database.read(sql, *filters.values(), most)]

    def flow(self, digest: str) -> StoredFlow | None:
        rows = self._database.read("SELECT name, path, text, steps FROM flows WHERE digest = ?", digest)
        return StoredFlow(*rows[0]) if rows else None

    def journal(self, run_id: str) -> Iterator[tuple[int, bytes]]:
        """The position and the entries of each commit, in order."""
        position = -1
        while page := self._database.read(_PAGE_OF_JOURNAL, run_id, position):
            for position, entries, file in page:
                yield position, (self.folder(run_id) / file).read_bytes() if file else entries
