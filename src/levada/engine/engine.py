"""`Engine`: the runs of one event loop on one store."""

import asyncio
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from levada.data.values import from_json
from levada.engine.admission import Queues
from levada.engine.clock import Clock
from levada.engine.course import drive
from levada.engine.fencing import Fence
from levada.engine.recovery import Resumption, outdated, settled, stored_flow
from levada.engine.run import ActiveRun
from levada.engine.shared import Shared
from levada.engine.step import StepRun
from levada.engine.threads import Threads
from levada.flow.load import load_file
from levada.flow.model import CheckedFlow
from levada.node import Node
from levada.problems import Failure, Invalid
from levada.store import entries
from levada.store.history import History, LogLine, StepStatus
from levada.store.journal import Committer, Journal
from levada.store.masking import Mask
from levada.store.runs import RunRow, RunStatus, new_run_id
from levada.store.signals import CANCEL
from levada.store.store import Store

if TYPE_CHECKING:
    from levada.cluster import Cluster

TICK_SECONDS = 0.2


class Engine:
    """Made, and used, on a running event loop."""

    def __init__(self, store: Store, clock: Clock | None = None, cluster: "Cluster | None" = None) -> None:
        self.store = store
        self.cluster = cluster
        self.clock = clock or Clock()
        self.on_log: Callable[[ActiveRun, LogLine], None] = lambda run, line: None
        self.on_question: Callable[[ActiveRun], None] = ActiveRun.leave
        """Called when a run can go no further without a person."""
        self.on_rest: Callable[[ActiveRun], None] = lambda run: None
        """Called when every step of a run that has no parent is waiting."""
        self.on_stop: Callable[[ActiveRun], None] = lambda run: None
        """Called when a run has ended, or has been left."""
        self.on_detach: Callable[[CheckedFlow], None] = lambda flow: None
        """Called before a step starts a run that it will not wait for."""
        self.on_step_end: Callable[[StepRun, StepStatus, dict[str, Any] | None], None] | None = None
        """Called with a step's status and error, while its scope still has its outputs."""
        self.stand_in: Callable[[StepRun, Node], dict[str, Any] | None] | None = None
        """Asked before each attempt. What it gives takes the place of the node's outputs."""
        self.stand_in_for_part: Callable[[StepRun, str, Any, bool], dict[str, Any] | None] | None = None
        """The same for `Context.mocked`."""
        self.secret: Callable[[str], str] = store.secrets.get
        self.loop = asyncio.get_running_loop()
        self.active: dict[str, ActiveRun] = {}
        self.shared = Shared()
        self.threads = Threads()
        self.queues = Queues()
        self._thread = threading.get_ident()
        self._committer = Committer(store.runs)
        self._fence = Fence(store.runs) if store.database.lease_seconds else None
        self._taking_up: set[str] = set()
        self._ticking = False
        self._stirred: dict[ActiveRun, None] = {}
        self._stirs = 0

    def start(
        self,
        flow: CheckedFlow,
        input: Any = None,
        run_id: str | None = None,
        parent: ActiveRun | None = None,
        terms: dict[str, Any] | None = None,
        mask: Mask | None = None,
        once: str | None = None,
    ) -> ActiveRun:
        """Raises `Invalid` for an input that does not fit."""
        status: RunStatus = "queued" if flow.most_runs else "running"
        parent_id, me = parent.id if parent else None, self.store.owners.me
        row = RunRow(run_id or new_run_id(), flow.key, flow.digest, parent_id, self.clock.now(), status, me)
        journal = Journal(self._committer, flow, row, mask or Mask(self.store.cipher))
        return self._launch(_begun(ActiveRun(self, flow, journal, terms or {}, parent), input, once))

    def enqueue(self, flow: CheckedFlow, input: Any, terms: dict[str, Any], once: str | None) -> Journal:
        """As `start`, but the run has no owner: once its journal is committed, it waits in the store to be resumed."""
        row = RunRow(new_run_id(), flow.key, flow.digest, None, self.clock.now(), "queued", None)
        journal = Journal(self._committer, flow, row, Mask(self.store.cipher))
        return _begun(ActiveRun(self, flow, journal, terms, None), input, once).journal

    async def resume(
        self, row: RunRow, wish: Resumption, parent: ActiveRun | None = None, input: Any = None
    ) -> ActiveRun:
        """Take up a run that has not succeeded. Raises `Invalid`, and changes nothing, if that cannot be done.

        `input` is what the parent gives now, which a mended flow may have changed.
        """
        if row.error and from_json(row.error)["code"] == "outcome_unknown" and not wish.verdict:
            raise Invalid(
                f"run {row.id} stopped in a write that may or may not have happened; "
                "find out which, then resume it with --repeat or --assume-done"
            )
        # Not in a thread: a cancellation could then come between the claim and the duty to release it.
        claimed = self.store.runs.claim(row)
        if claimed is None:
            raise Invalid(f"run {row.id} is being carried out by another process")
        self._taking_up.add(row.id)
        try:
            run = await self._take_up(claimed, wish, parent, input)
            is_cancelled = self.store.signals.get(row.id, CANCEL)
        except BaseException:
            self.store.runs.release(claimed)
            raise
        finally:
            self._taking_up.discard(row.id)
        self._launch(run)
        if is_cancelled:
            run.cancel()
        return run

    def holds(self, run_id: str) -> bool:
        """Whether the run is active, or claimed and about to be."""
        return run_id in self.active or run_id in self._taking_up

    async def _take_up(self, row: RunRow, wish: Resumption, parent: ActiveRun | None, input: Any) -> ActiveRun:
        history = await asyncio.to_thread(self.store.history, row.id)
        began_with = stored_flow(self.store, row.digest)
        flow = load_file(Path(began_with.path)) if wish.latest else began_with
        journal = Journal(self._committer, flow, row, history.mask, history.position)
        if wish.verdict:
            _amend(history, journal, settled(history, wish.verdict, is_asked_directly=parent is None))
        # The time that a run has lain in the store does not count against its timeout.
        if row.ended_at or row.status == "queued":
            _amend(history, journal, [(entries.REOPENED, self.clock.now(), "")])
        if wish.latest:
            stale = await _renew_input(history, journal, _admitted(flow, input)) if parent else frozenset()
            _amend(history, journal, outdated(began_with.graph, flow.graph, history, "", stale))
        must_queue = row.status == "queued" or (flow.most_runs and (row.ended_at or history.state is None))
        status: RunStatus = "queued" if must_queue else "running"
        journal.row = row._replace(digest=flow.digest, status=status, wake_at=None, ended_at=None, error=None)
        for secret in parent.mask.secrets if parent else ():
            history.mask.add(secret)
        run = ActiveRun(self, flow, journal, history.terms, parent)
        run.resumption = wish
        run.continue_from(history)
        return run

    def _launch(self, run: ActiveRun) -> ActiveRun:
        run.task = self.loop.create_task(drive(run))
        run.task.add_done_callback(lambda _: self._drop(run))
        self.active[run.id] = run
        if not self._ticking:
            self._ticking = True
            self.loop.call_later(TICK_SECONDS, self._tick)
        return run

    def _drop(self, run: ActiveRun) -> None:
        if self.active.get(run.id) is run:
            del self.active[run.id]
        self.queues.run_has_stopped(run)
        if self.clock.timers:
            self.look_for_idle(run)
        self.on_stop(run)
        run.untie()

    async def drain(self) -> None:
        """Wait for every run, such as those that steps have started and left to themselves."""
        while tasks := [run.task for run in self.active.values() if not run.task.done()]:
            await asyncio.wait(tasks)

    def _tick(self) -> None:
        self._ticking = bool(self.active)
        if not self._ticking:
            return
        self.loop.call_later(TICK_SECONDS, self._tick)
        for run in self.active.values():
            run.announce()
        # A store that cannot be read cannot be written either, which the next commit reports.
        with suppress(Failure):
            if self._fence:
                self._fence.drop_lost(self.active)
            self.deliver_signals()

    def deliver_signals(self) -> None:
        for run_id, paths in self.store.signals.of(list(self.active)).items():
            if run := self.active.get(run_id):
                if CANCEL in paths:
                    run.cancel()
                for parked in run.parked():
                    if parked.question is not None and parked.step.run is run and parked.step.question_path in paths:
                        parked.wake()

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
        ancestor: ActiveRun | None = run
        while ancestor:
            ancestor.has_parked = True
            self._stirred[ancestor] = None
            ancestor = ancestor.parent

    def _find_idle(self, stirs: int) -> None:
        # Only after a whole turn of the loop in which nothing stirred is no step about to start.
        if stirs != self._stirs:
            self.loop.call_soon(self._find_idle, self._stirs)
            return
        stirred, self._stirred = self._stirred, {}
        for run in stirred:
            if run.is_idle() and not run.cancelled:
                run.rest()
                if run.parent is None:
                    self.on_rest(run)
                    if all(parked.question is not None for parked in run.parked()):
                        self.on_question(run)
        if all(run.is_idle() and not run.cancelled for run in self.active.values()):
            self.clock.all_idle()


def _begun(run: ActiveRun, input: Any, once: str | None) -> ActiveRun:
    run.journal.once = once
    try:
        run.begin(_admitted(run.flow, input))
    except Failure as failure:
        raise Invalid(f"the input does not fit: {failure.message}") from None
    return run


def _admitted(flow: CheckedFlow, input: Any) -> Any:
    return flow.input_schema.admit(input) if flow.input_schema else input


async def _renew_input(history: History, journal: Journal, input: Any) -> frozenset[str]:
    """Gives the names whose values have changed."""
    if await asyncio.to_thread(lambda: input == history.input):
        return frozenset()
    history.input, history.input_is_lazy = input, journal.add(entries.BEGUN, input, history.terms)
    return frozenset({"trigger"})


def _amend(history: History, journal: Journal, changes: Iterable[tuple[Any, ...]]) -> None:
    # They are worked out from the history, so all are had before any is applied.
    for entry in list(changes):
        history.apply(*entry)
        journal.add(*entry)
