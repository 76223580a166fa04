"""Commits that wait for their files to reach the object store, each without holding up those of other runs."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING

from levada.problems import Failure
from levada.store.runs import LARGEST_INLINE_BYTES
from levada.store.shared_runs import SharedRuns

if TYPE_CHECKING:
    from levada.store.journal import Journal, Taken

_AT_ONCE = 8


class Uploads:
    def __init__(self, runs: SharedRuns, wake: Callable[[], None]) -> None:
        self.done: list[Taken] = []
        self._runs = runs
        self._wake = wake
        self._threads = ThreadPoolExecutor(_AT_ONCE, "levada-upload")
        self._under_way: dict[Journal, bool] = {}
        """Each with whether it has asked for another commit since."""

    def take(self, requests: "dict[Journal, None]") -> "list[Taken]":
        """What may be committed now, one change to a run. Leaves in `requests` what is due straight afterwards."""
        ready, self.done = self.done, []
        asking = list(requests)
        requests.clear()
        for journal in asking:
            if journal in self._under_way:
                self._under_way[journal] = True
            elif not self._start(taken := journal.take()):
                ready.append(taken)
        for journal, change, _ in ready:
            if journal.held and not change.row.owner:
                journal.held.release()
            if self._under_way.pop(journal, False):
                requests[journal] = None
        return ready

    def _start(self, taken: "Taken") -> bool:
        journal, change, _ = taken
        files, journal.unsent = journal.unsent, []
        if journal.failure or not (files or change.state or len(change.entries) > LARGEST_INLINE_BYTES):
            return False
        self._under_way[journal] = False
        sent = asyncio.get_running_loop().run_in_executor(self._threads, self._runs.send, change, files)
        sent.add_done_callback(partial(self._finish, taken))
        return True

    def _finish(self, taken: "Taken", sent: "asyncio.Future[None]") -> None:
        if error := sent.exception():
            cause = error.message if isinstance(error, Failure) else error
            taken[0].failure = Failure(f"the run's files cannot be kept: {cause}", "store_error")
        self.done.append(taken)
        self._wake()
