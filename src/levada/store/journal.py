"""Writing journals. Entries gather in memory, and one commit serves every run that is waiting for the disk."""

import asyncio
import time
import weakref
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from levada.data import codec
from levada.data.items import Items
from levada.data.mirror import hold
from levada.data.table import Table
from levada.flow.model import CheckedFlow
from levada.problems import Failure
from levada.store import entries
from levada.store.database import Busy
from levada.store.masking import Mask
from levada.store.repeats import LARGE_BYTES, Repeats
from levada.store.runs import LARGEST_INLINE_BYTES, Change, RunRow, Runs
from levada.store.shared_runs import SharedRuns

if TYPE_CHECKING:
    from levada.store.uploads import Uploads

QUICK_COMMIT_SECONDS = 0.002
"""While commits take less than this, handing them to a thread costs more than it saves."""
GATHERING_TURNS = 5
"""While runs share commits, each commit waits this many turns of the event loop, for requests that are on their way."""


class Journal:
    """One run's journal, on the event loop."""

    unsent: list[Path]
    """With an object store: the files that `unsaved` is the first to point to."""

    def __init__(
        self, committer: "Committer", flow: CheckedFlow, row: RunRow, mask: Mask, position: int | None = None
    ) -> None:
        """`position` is that of the run's last commit, if it has had one."""
        self.row = row
        """The next commit stores this too."""
        self.state: dict[str, bytes] = {}
        """And these values, with the row."""
        self.once: str | None = None
        """See `Change.once`."""
        self.unsaved = bytearray()
        self.failure: Failure | None = None
        """Why nothing more can be committed."""
        self.mask = mask
        self._committer = committer
        self._flow = flow
        self._stored = None if position is None else row
        self._position = -1 if position is None else position
        self._waiters: list[asyncio.Future[None]] = []
        # Not a bound method: in a cycle, the journal and its buffers would stay until the collector came.
        self._encode = codec.encoder(partial(Journal._extend, weakref.proxy(self)))
        self._met_lazy = False
        self._repeats: Repeats | None = None
        if committer.uploads:
            self.unsent, self._known_files = [], set[str]()
            self.held = hold(committer.runs.folder(row.id))

    def add(self, *entry: Any) -> bool:
        """Add an entry, and tell whether it holds a table. Raises `Failure` if it holds what is no value."""
        self._met_lazy = False
        try:
            self.unsaved += self._encode([*entry])
        except ValueError:
            raise Failure("the value is nested too deeply, or holds itself", "limit_exceeded") from None
        return self._met_lazy

    def add_input(self, input: Any, terms: dict[str, Any]) -> bool:
        before = len(self.unsaved)
        holds_lazy = self.add(entries.BEGUN, input, terms)
        if len(self.unsaved) - before > LARGE_BYTES and not holds_lazy:
            self._make_repeatable([input])
        return holds_lazy

    def add_end(self, scope: str, step_id: str, facts: tuple[Any, ...], outputs: Any, error: Any) -> bool:
        before = len(self.unsaved)
        written = self._repeats.shorten(outputs) if self._repeats and outputs else outputs
        holds_lazy = self.add(entries.ENDED, scope, step_id, *facts, written, error)
        if len(self.unsaved) - before > LARGE_BYTES and outputs and not holds_lazy:
            self._make_repeatable(list(outputs.values()), scope, step_id)
        return holds_lazy

    def _make_repeatable(self, values: list[Any], *step: str) -> None:
        self._repeats = self._repeats or Repeats()
        self.add(entries.REPEATABLE, self._repeats.next, *step)
        self._repeats.remember(self._repeats.next, values)

    def _extend(self, value: Any) -> Any:
        if not isinstance(value, Table | Items):
            return codec.extend(value)
        self._met_lazy = True
        if isinstance(value, Table) and value.spooled and value.spooled.key:
            self.mask.add(value.spooled.key)
        extended = entries.extend_lazy(value, self._committer.runs.folder(self.row.id))
        if self._committer.uploads and (file := entries.file_of(value)) and file.name not in self._known_files:
            self._known_files.add(file.name)
            self.unsent.append(file)
        return extended

    def spool_key(self) -> str | None:
        """The key for the run's spools, once a secret may have got into its data. For any thread."""
        mask = self.mask
        return mask.spool_key if mask.secrets and (mask.found_in(bytes(self.unsaved)) or mask.is_in_data) else None

    def flush(self) -> None:
        """Have all that is unsaved committed soon."""
        if self.unsaved or self.row is not self._stored:
            self._committer.request(self)

    def commit(self) -> "asyncio.Future[None]":
        """Done once all that has been added is on the disk."""
        waiter = self._committer.loop.create_future()
        self._waiters.append(waiter)
        self._committer.request(self)
        return waiter

    def take(self) -> "Taken":
        self._position += 1
        new_flow = None if self._stored and self._stored.digest == self.row.digest else self._flow
        written = self.mask.seal(bytes(self.unsaved)) if self.mask.secrets else bytes(self.unsaved)
        change = Change(self.row, self._stored, new_flow, self._position, written, self.state, self.once)
        waiters, self._waiters, self._stored, self.state = self._waiters, [], self.row, {}
        self.unsaved.clear()
        return self, change, waiters


Taken = tuple[Journal, Change, list[asyncio.Future[None]]]


class Committer:
    def __init__(self, runs: Runs) -> None:
        self.runs = runs
        self.loop = asyncio.get_running_loop()
        self._requests: dict[Journal, None] = {}
        self._busy = False
        self._disk_is_quick = True
        self._turns_to_gather = 0
        self.uploads: Uploads | None = None
        if isinstance(runs, SharedRuns) and runs.is_mirrored:
            from levada.store import uploads

            self.uploads = uploads.Uploads(runs, self._wake)

    def request(self, journal: Journal) -> None:
        self._requests[journal] = None
        self._wake()

    def _wake(self) -> None:
        if not self._busy:
            self._busy = True
            self.loop.call_soon(self._commit)

    def _commit(self) -> None:
        if self._turns_to_gather:
            self._turns_to_gather -= 1
            self.loop.call_soon(self._commit)
            return
        self._turns_to_gather = GATHERING_TURNS if len(self._requests) > 1 else 0
        if not self.uploads:
            taken = [journal.take() for journal in self._requests]
            self._requests.clear()
        elif not (taken := self.uploads.take(self._requests)):
            self._busy = False
            return
        # After a commit that failed, a later one would leave a gap in the journal.
        changes = [change for journal, change, _ in taken if not journal.failure]
        if self._disk_is_quick and sum(len(change.entries) for change in changes) <= LARGEST_INLINE_BYTES:
            try:
                self._answer(taken, self._store(changes, patient=False))
                return
            except Busy:
                pass
        stored = self.loop.run_in_executor(None, self._store, changes, True)
        stored.add_done_callback(lambda _: self._answer(taken, stored.result()))

    def _store(self, changes: list[Change], patient: bool) -> list[Failure | None]:
        started = time.perf_counter()
        try:
            owned = self.runs.commit(changes, patient)
        except Failure as failure:
            return [failure] * len(changes)
        except Busy:
            raise
        except Exception as error:  # Whatever went wrong, those who wait must hear of it.
            return [Failure(f"the journal cannot be written: {error}", "store_error")] * len(changes)
        self._disk_is_quick = time.perf_counter() - started < QUICK_COMMIT_SECONDS
        return [None if ours else Failure("another process has taken this run over", "not_owner") for ours in owned]

    def _answer(self, taken: list[Taken], failures: list[Failure | None]) -> None:
        outcomes = iter(failures)
        for journal, _, waiters in taken:
            journal.failure = journal.failure or next(outcomes)
            for waiter in waiters:
                if waiter.cancelled():
                    continue
                if journal.failure:
                    waiter.set_exception(Unsaved(journal.failure))
                else:
                    waiter.set_result(None)
        if self._requests or (self.uploads and self.uploads.done):
            self.loop.call_soon(self._commit)
        else:
            self._busy = False


class Unsaved(BaseException):
    """The journal cannot be committed. No step's policy may handle this: the run must stop where it is."""

    def __init__(self, failure: Failure) -> None:
        self.failure = failure
