"""`Engine`: the runs of one event loop on one store."""

import asyncio
import threading
from collections.abc import Callable
from typing import Any

from levada.engine.clock import Clock
from levada.engine.run import ActiveRun
from levada.engine.shared import Shared
from levada.flow.model import CheckedFlow
from levada.problems import Failure, Invalid
from levada.store.history import LogLine
from levada.store.journal import Committer, Journal
from levada.store.runs import RunRow, new_run_id
from levada.store.store import Store

TICK_SECONDS = 0.2


class Engine:
    """Made, and used, on a running event loop."""

    def __init__(self, store: Store, clock: Clock | None = None) -> None:
        self.store = store
        self.clock = clock or Clock()
        self.on_log: Callable[[LogLine], None] = lambda line: None
        self.loop = asyncio.get_running_loop()
        self.active: dict[str, ActiveRun] = {}
        self._thread = threading.get_ident()
        self._committer = Committer(store.runs)
        self.shared = Shared()
        self._ticking = False
        self._stirred: dict[ActiveRun, None] = {}
        self._stirs = 0

    def start(self, flow: CheckedFlow, input: Any = None) -> ActiveRun:
        """Raises `Invalid` for an input that does not fit."""
        row = RunRow(new_run_id(), flow.key, flow.digest, None, self.clock.now(), "running", self.store.owners.me)
        try:
            if flow.input_schema:
                input = flow.input_schema.admit(input)
            run = ActiveRun(self, flow, Journal(self._committer, flow, row), input)
            run.begin()
        except Failure as failure:
            raise Invalid(f"the input does not fit: {failure.message}") from None
        return self._launch(run)

    def _launch(self, run: ActiveRun) -> ActiveRun:
        run.task = self.loop.create_task(run.drive())
        run.task.add_done_callback(lambda _: self.active.pop(run.id))
        self.active[run.id] = run
        if not self._ticking:
            self._ticking = True
            self.loop.call_later(TICK_SECONDS, self._tick)
        return run

    def _tick(self) -> None:
        self._ticking = bool(self.active)
        if self._ticking:
            self.loop.call_later(TICK_SECONDS, self._tick)
        for run in self.active.values():
            run.tick()

    def on_loop(self, function: Callable[[], None]) -> None:
        """Call a function on the event loop, from any thread."""
        if threading.get_ident() == self._thread:
            function()
        else:
            self.loop.call_soon_threadsafe(function)

    def look_for_idle(self, run: ActiveRun) -> None:
        self._stirs += 1
        if not self._stirred:
            self.loop.call_soon(self._find_idle, self._stirs)
        self._stirred[run] = None

    def _find_idle(self, stirs: int) -> None:
        # Only after a whole turn of the loop in which nothing stirred is no step about to start.
        if stirs != self._stirs:
            self.loop.call_soon(self._find_idle, self._stirs)
            return
        stirred, self._stirred = self._stirred, {}
        for run in stirred:
            if run.is_idle():
                run.rest()
        if all(run.is_idle() for run in self.active.values()):
            self.clock.all_idle()
