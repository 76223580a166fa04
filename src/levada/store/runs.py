"""The rows of runs, their flows and their journals."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from hashlib import blake2b
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from levada.data.disk import replacing
from levada.flow.model import CheckedFlow
from levada.problems import Invalid
from levada.store.database import Connection, Database, Statement
from levada.store.owners import Owners
from levada.store.packages import keep_packages
from levada.store.state import SET_STATE

RunStatus = Literal["queued", "running", "waiting", "succeeded", "failed", "cancelled"]

LARGEST_INLINE_BYTES = 1_000_000
"""Entries past this size go to a file of the run's."""

_IDS_AT_A_TIME = 500
COLUMNS = "id, flow, digest, parent, created_at, status, owner, wake_at, ended_at, error, questions"
_INSERT_FLOW = "INSERT INTO flows VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING"
_INSERT_RUN = f"INSERT INTO runs ({COLUMNS}, once) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING"
_UPDATE_IF_OWNED = (
    "UPDATE runs SET digest = ?, status = ?, owner = ?, wake_at = ?, ended_at = ?, error = ?, questions = ? "
    "WHERE id = ? AND owner = ?"
)
_APPEND = "INSERT INTO journal VALUES (?, ?, ?, ?)"
_APPEND_IF_OWNED = "INSERT INTO journal SELECT id, ?, ?, ? FROM runs WHERE id = ? AND owner = ?"
_DROP_SIGNALS = "DELETE FROM signals WHERE run = ?"
_CLAIM = f"UPDATE runs SET owner = ? WHERE id = ? AND status = ? AND coalesce(owner, '') = ? RETURNING {COLUMNS}"
_OPEN_OF_FLOW = f"SELECT {COLUMNS} FROM runs WHERE flow = ? AND ended_at IS NULL"
_STARTED_OTHERS = f"{_OPEN_OF_FLOW} AND status IN ('running', 'waiting') AND id != ? LIMIT ?"
_QUEUED_BEFORE = f"{_OPEN_OF_FLOW} AND status = 'queued' AND id < ? ORDER BY id LIMIT ?"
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
    questions: int | None = None
    """How many steps waited for a person when it last came to rest. None if they were not counted."""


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
    once: str | None
    """A flow has at most one run with this key. A second is never stored, and so never gets to write."""


def new_run_id() -> str:
    """Ids sort by age."""
    return first_id_at(time.time()) + os.urandom(5).hex()


def first_id_at(moment: float) -> str:
    return f"{int(moment * 1_000_000):013x}"


_Body = tuple[int, bytes | None, str | None]
"""A row of the journal: its position, and its entries or their file."""


def _guard(change: Change, body: _Body, me: str) -> Statement:
    """The first statement of a change. It touches no row if the run is not this process's to write."""
    row = change.row
    if row is change.stored:
        return _APPEND_IF_OWNED, (*body, row.id, me)
    if change.stored is None:
        return _INSERT_RUN, (*row, None if change.once is None else _short(change.once))
    return _UPDATE_IF_OWNED, (row.digest, *row[5:], row.id, me)


def _guarded(change: Change, body: _Body) -> Iterator[Statement]:
    """What is stored along with a row that has changed."""
    row = change.row
    yield _APPEND, (row.id, *body)
    for name, value in change.state.items():
        yield SET_STATE, (row.flow, name, value)
    if row.ended_at and change.stored:
        yield _DROP_SIGNALS, (row.id,)


def _short(key: str) -> str:
    """A key comes from outside, and one that an index cannot hold would fail the commit of every run beside it."""
    return blake2b(key.encode(errors="surrogatepass"), digest_size=20).hexdigest()


class Runs:
    def __init__(self, database: Database, owners: Owners, files: Path) -> None:
        self._database = database
        self._owners = owners
        self._files = files
        self._stored_flows: set[str] = set()
        self._claimed_ahead: dict[str, RunRow] = {}

    def folder(self, run_id: str) -> Path:
        return self._files / run_id

    def commit(self, changes: list[Change], patient: bool = True) -> list[bool]:
        """Store the changes together. Tells for each whether it was stored: it is not if the run has a new owner."""
        bodies = [self._body(change) for change in changes]
        flows = {c.flow.digest: c.flow for c in changes if c.flow and c.flow.digest not in self._stored_flows}
        me = self._owners.me

        def store(connection: Connection) -> list[bool]:
            counts = connection.batch(_guard(change, body, me) for change, body in zip(changes, bodies, strict=True))
            rest: list[Statement] = [
                (_INSERT_FLOW, (flow.digest, flow.name, str(flow.path), flow.text, " ".join(flow.graph.steps)))
                for flow in flows.values()
            ]
            for change, body, count in zip(changes, bodies, counts, strict=True):
                if count and change.row is not change.stored:
                    rest += _guarded(change, body)
            connection.batch(rest)
            keep_packages(connection, (change.flow for change in changes if change.flow))
            return [count == 1 for count in counts]

        lease = self._database.lease_seconds
        stored = self._database.write(store, patient) if lease is None else self._fenced(changes, store, patient, lease)
        self._stored_flows.update(flows)
        return stored

    def _fenced(
        self, changes: list[Change], store: Callable[[Connection], list[bool]], patient: bool, lease: float
    ) -> list[bool]:
        """A process that froze while its commit landed may have lost the run since, and must not start the write."""
        # Not the monotonic clock, which stands still while the machine is suspended.
        started = time.time()
        stored = self._database.write(store, patient)
        if time.time() - started < lease / 2:
            return stored
        lost = self.not_mine([change.row.id for change in changes if change.row.owner])
        return [is_stored and change.row.id not in lost for change, is_stored in zip(changes, stored, strict=True)]

    def not_mine(self, run_ids: list[str]) -> set[str]:
        """Those that are stored with another owner, or with none."""
        lost: set[str] = set()
        for start in range(0, len(run_ids), _IDS_AT_A_TIME):
            some = run_ids[start : start + _IDS_AT_A_TIME]
            sql = f"SELECT id FROM runs WHERE coalesce(owner, '') != ? AND id IN ({', '.join('?' * len(some))})"
            lost.update(run_id for (run_id,) in self._database.read(sql, self._owners.me, *some))
        return lost

    def _body(self, change: Change) -> _Body:
        if len(change.entries) <= LARGEST_INLINE_BYTES:
            return change.position, change.entries, None
        name = f"{os.urandom(8).hex()}.journal"
        with replacing(self.folder(change.row.id) / name) as draft:
            draft.write_bytes(change.entries)
        return change.position, None, name

    def claim(self, row: RunRow) -> RunRow | None:
        """Take a run over, unless its owner lives or another process is quicker."""
        if claimed := self._claimed_ahead.pop(row.id, None):
            return claimed
        return None if self._owners.is_alive(row.owner) else next(iter(self._claim_all([row])), None)

    @contextmanager
    def claiming(self, rows: list[RunRow]) -> Iterator[None]:
        """Take these over in one commit, for `claim` to hand out within the block. The rest are given up after it."""
        self._claimed_ahead |= {row.id: row for row in self._claim_all(rows)} if rows else {}
        try:
            yield
        finally:
            for left in [self._claimed_ahead.pop(row.id, None) for row in rows]:
                if left:
                    self.release(left)

    def _claim_all(self, rows: list[RunRow]) -> list[RunRow]:
        me = self._owners.me

        def take(connection: Connection) -> list[RunRow]:
            # An owner may have woken, and begun a write, while this waited for its turn.
            free = [(me, row.id, row.status, row.owner or "") for row in rows if not self._owners.is_alive(row.owner)]
            return [RunRow(*taken) for claim in free for taken in connection.execute(_CLAIM, claim).fetchall()]

        return self._database.write(take)

    def release(self, row: RunRow) -> None:
        """Give up a run that was claimed, as `row` has it."""

        def release(connection: Connection) -> None:
            connection.execute(_UPDATE_IF_OWNED, (row.digest, row.status, None, *row[7:], row.id, row.owner))
            if row.ended_at:
                connection.execute(_DROP_SIGNALS, (row.id,))

        self._database.write(release)

    def admit(self, row: RunRow, most: int) -> list[RunRow]:
        """Let a queued run start if its flow has room. If it has none, give `most` runs that are ahead of this one."""

        def admit(connection: Connection) -> list[RunRow]:
            ahead = connection.execute(_STARTED_OTHERS, (row.flow, row.id, most)).fetchall()
            ahead += connection.execute(_QUEUED_BEFORE, (row.flow, row.id, most - len(ahead))).fetchall()
            if len(ahead) == most:
                return sorted(RunRow(*other) for other in ahead)
            connection.execute("UPDATE runs SET status = 'running' WHERE id = ? AND owner = ?", (row.id, row.owner))
            return []

        return self._database.write(admit)

    def unended(self) -> list[RunRow]:
        rows = self._database.read(f"SELECT {COLUMNS} FROM runs WHERE ended_at IS NULL")
        return sorted(RunRow(*row) for row in rows)

    def root_of(self, row: RunRow) -> RunRow:
        """The run to resume for this one's sake: a child goes on only as part of its parent."""
        parent = self.find(row.parent) if row.parent else None
        return self.root_of(parent) if parent and parent.status != "succeeded" else row

    def children(self, run_id: str) -> list[RunRow]:
        return [RunRow(*row) for row in self._database.read(f"SELECT {COLUMNS} FROM runs WHERE parent = ?", run_id)]

    def find(self, run_id: str) -> RunRow | None:
        rows = self._database.read(f"SELECT {COLUMNS} FROM runs WHERE id = ?", run_id)
        return RunRow(*rows[0]) if rows else None

    def find_once(self, flow: str, once: str) -> RunRow | None:
        rows = self._database.read(f"SELECT {COLUMNS} FROM runs WHERE flow = ? AND once = ?", flow, _short(once))
        return RunRow(*rows[0]) if rows else None

    def get(self, run_id: str) -> RunRow:
        if row := self.find(run_id):
            return row
        raise Invalid(f'there is no run "{run_id}"; `levada runs list` shows them')

    def flow(self, digest: str) -> StoredFlow | None:
        rows = self._database.read("SELECT name, path, text, steps FROM flows WHERE digest = ?", digest)
        return StoredFlow(*rows[0]) if rows else None

    def paths_of(self, flow_name: str) -> list[str]:
        return [path for (path,) in self._database.read("SELECT DISTINCT path FROM flows WHERE name = ?", flow_name)]

    def journal(self, run_id: str, position: int = -1) -> Iterator[tuple[int, bytes]]:
        """The position and the entries of each commit after `position`, in order."""
        while page := self._database.read(_PAGE_OF_JOURNAL, run_id, position):
            for position, entries, file in page:
                yield position, (self.folder(run_id) / file).read_bytes() if file else entries
