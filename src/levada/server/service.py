"""`Service`: an engine that is left alone for a year. All that a server starts or steers goes through it."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from levada.engine import control
from levada.engine.clock import Clock
from levada.engine.engine import Engine
from levada.engine.recovery import Resumption
from levada.engine.result import Run
from levada.engine.run import ActiveRun
from levada.engine.scope import stop
from levada.flow.model import CheckedFlow
from levada.node.context import Reply
from levada.problems import Failure, Invalid
from levada.server.backlog import Backlog
from levada.server.pausing import Pauses
from levada.server.timers import Timers
from levada.store.journal import Unsaved
from levada.store.pruning import prune, retention
from levada.store.store import Store
from levada.store.unattended import Unattended

if TYPE_CHECKING:
    from levada.server.library import Library

MOST_RUNS_IN_MEMORY = 10_000
LONGEST_BACKLOG = 100_000
GRACE_SECONDS = 5.0
POLL_SECONDS = 0.2
SWEEP_SECONDS = 2.0
SWEEP_SHARE = 0.01
"""A sweep reads every open run, so with many it is done less often, to take no more than this share of the time."""
PRUNE_SECONDS = 3600.0

log = logging.getLogger("levada")


class Overloaded(Exception):
    """A limit on runs has been reached. Nothing was started or stored."""


class Unavailable(Exception):
    """The store is away, or the server is stopping."""


class Accepted(NamedTuple):
    run_id: str
    is_new: bool
    active: ActiveRun | None
    """None for a run that is only stored, and for a repeat."""

    async def saved(self) -> None:
        """Wait until the run is on the disk. Raises `Unavailable`."""
        if (run := self.active) is None:
            return
        if run.journal.row.owner:
            with suppress(Unsaved):
                await run.journal.commit()
        else:
            # Its last commit is under way or done, and no other may follow that.
            await asyncio.shield(run.task)
        if run.journal.failure:
            raise Unavailable(run.journal.failure.message)


class Service:
    """Made on the running event loop, and used within `async with`."""

    def __init__(self, store: Store, library: "Library", clock: Clock | None = None) -> None:
        self.store = store
        self.library = library
        self.engine = engine = Engine(store, clock)
        self.is_healthy = True
        """Whether the store answered when it was last asked for timers."""
        self.on_stop: list[Callable[[Run], None]] = []
        """Called when a run has ended in this process, or has been put away."""
        self._retention = retention()
        self._unattended = Unattended(store, library.folder)
        self._timers = Timers(engine, self._unattended)
        self._pauses = Pauses(store.marks)
        self._backlogs: dict[str, Backlog] = {}
        self._chores: list[asyncio.Task[None]] = []
        self._has_swept = self._is_stopping = False
        engine.on_question = lambda run: None
        engine.on_rest = self._timers.put_away_if_slow
        engine.on_stop = self._run_has_stopped
        engine.on_detach = lambda flow: self._unattended.include(flow.key, flow.path)

    async def __aenter__(self) -> Self:
        await self._pauses.load()
        self._chores = [asyncio.create_task(_repeat(chore)) for chore in (self._sweep, self._keep_time, self._prune)]
        return self

    async def __aexit__(self, *_: object) -> None:
        self._is_stopping = True
        await stop(self._chores + [backlog.task for backlog in self._backlogs.values() if backlog.task])
        self.engine.on_rest = lambda run: None if run.caller else run.leave()
        await self._leave(lambda run: run.journal.row.status != "running" and not run.caller)
        await self._leave(lambda run: True)
        with suppress(Failure):
            await self._pauses.save()

    async def _leave(self, is_to_leave: Callable[[ActiveRun], bool]) -> None:
        for run in self.engine.active.values():
            if run.parent is None and is_to_leave(run):
                run.leave()
        with suppress(TimeoutError):
            await asyncio.wait_for(self.engine.drain(), GRACE_SECONDS)

    async def submit(
        self,
        flow: CheckedFlow,
        input: Any,
        *,
        once: str | None = None,
        scheduled_at: datetime | None = None,
        caller: Callable[[Reply], bool] | None = None,
        triggered: bool = True,
    ) -> Accepted:
        """Returns when the run is on the disk, or, with a `caller` and no `once`, as soon as it is active.

        A repeat of `once` gets the first run. Raises `Invalid` for the input, `Overloaded` or `Unavailable`.
        """
        terms: dict[str, Any] = {"triggered": True} if triggered else {}
        if scheduled_at:
            terms["scheduled_at"] = scheduled_at
        if once is None:
            return await self._accept(flow, input, terms, None, caller)
        if first := await self._first(flow, once):
            return first
        try:
            return await self._accept(flow, input, terms, once, caller)
        except Unavailable:
            # Of two runs with one key, the second fails its first commit, and so before any write.
            if first := await self._first(flow, once):
                return first
            raise

    async def _first(self, flow: CheckedFlow, once: str) -> Accepted | None:
        with _needing_the_store():
            row = await asyncio.to_thread(self.store.runs.find_once, flow.key, once)
        return Accepted(row.id, False, None) if row else None

    async def _accept(
        self,
        flow: CheckedFlow,
        input: Any,
        terms: dict[str, Any],
        once: str | None,
        caller: Callable[[Reply], bool] | None,
    ) -> Accepted:
        self._check_room()
        most = flow.most_runs
        is_held = flow.key in self._pauses.reasons and "triggered" in terms
        if is_held or (most and not self._backlog(flow.key).has_room(most)):
            return await self._enqueue(flow, input, terms, once)
        run = self.engine.start(flow, input, terms=terms, once=once)
        run.caller = caller
        if most:
            self._backlog(flow.key).count_in(run)
        accepted = Accepted(run.id, True, run)
        if caller is None or once is not None:
            # The run goes first, so that one commit holds all that it can do without a pause.
            await asyncio.sleep(0)
            try:
                await accepted.saved()
            except Unavailable:
                run.leave()
                raise
        return accepted

    def _check_room(self) -> None:
        if self._is_stopping:
            raise Unavailable("the server is stopping")
        if len(self.engine.active) >= MOST_RUNS_IN_MEMORY:
            raise Overloaded(f"{MOST_RUNS_IN_MEMORY:,} runs are in progress, which is the limit; try again later")

    async def _enqueue(self, flow: CheckedFlow, input: Any, terms: dict[str, Any], once: str | None) -> Accepted:
        backlog = self._backlog(flow.key)
        if backlog.length >= LONGEST_BACKLOG:
            raise Overloaded(f"{LONGEST_BACKLOG:,} runs of {flow.name} are queued, which is the limit; try again later")
        journal = self.engine.enqueue(flow, input, terms, once)
        backlog.length += 1
        try:
            await journal.commit()
        except Unsaved as unsaved:
            backlog.length = max(0, backlog.length - 1)
            raise Unavailable(unsaved.failure.message) from None
        if not self._is_stopping:
            backlog.stir()
        return Accepted(journal.row.id, True, None)

    def _backlog(self, flow: str) -> Backlog:
        if flow not in self._backlogs:
            self._backlogs[flow] = Backlog(flow, self._unattended, self._timers, self._pauses)
        return self._backlogs[flow]

    async def resume(self, run_id: str, wish: Resumption) -> None:
        self._check_room()
        runs = self.store.runs
        with _needing_the_store():
            row = await asyncio.to_thread(runs.get, run_id)
            if row.status == "succeeded":
                raise Invalid(f"run {run_id} has succeeded, so there is nothing to resume")
            root = await asyncio.to_thread(runs.root_of, row)
            if self.engine.holds(root.id):
                raise Invalid(f"run {run_id} is in progress")
            run = await self.engine.resume(root, wish)
        await Accepted(run.id, False, run).saved()

    async def cancel(self, run_id: str) -> None:
        with _needing_the_store():
            row = await asyncio.to_thread(self.store.runs.get, run_id)
            if row.ended_at:
                raise Invalid(f"run {run_id} has ended already: it is {row.status}")
            await asyncio.to_thread(control.cancel, self.store, row)
        if run := self.engine.active.get(run_id):
            run.cancel()

    async def answer(self, run_id: str, step: str, approved: bool, by: str | None, comment: str | None) -> None:
        with _needing_the_store():
            await asyncio.to_thread(control.answer, self.store, run_id, step, approved, by, comment)

    def paused(self, flow: CheckedFlow) -> str | None:
        """Why the flow is paused, if it is."""
        return self._pauses.reasons.get(flow.key)

    async def pause(self, flow: CheckedFlow, reason: str) -> None:
        with _needing_the_store():
            await self._pauses.set(flow, reason)

    async def unpause(self, flow: CheckedFlow) -> None:
        with _needing_the_store():
            await self._pauses.set(flow, None)
        self._backlog(flow.key).stir()

    def _run_has_stopped(self, run: ActiveRun) -> None:
        self._timers.run_has_stopped(run)
        if run.journal.failure or run.task.cancelled():
            return
        result = run.task.result()
        if "triggered" in run.terms:
            self._pauses.count(run.flow, result)
        for listener in self.on_stop:
            listener(result)

    async def _keep_time(self) -> float:
        try:
            await self._pauses.save()
            has_more = len(self.engine.active) < MOST_RUNS_IN_MEMORY and await self._timers.take_up_due()
        except Failure as failure:
            if self.is_healthy:
                log.error("%s", failure.message)
            self.is_healthy = False
            return POLL_SECONDS
        if not self.is_healthy:
            log.info("the store is back")
        self.is_healthy = True
        return 0 if has_more else POLL_SECONDS

    async def _sweep(self) -> float:
        started, now = time.monotonic(), self.engine.clock.now()
        with suppress(Failure):
            await self._pauses.load()
            queued = await asyncio.to_thread(self._unattended.sweep, now)
            for flow, length in Counter(row.flow for row in queued).items():
                backlog = self._backlog(flow)
                backlog.length = length
                backlog.stir()
            if not self._has_swept:
                await asyncio.to_thread(self._unattended.wake_signalled, now)
                self._has_swept = True
            return min(max(SWEEP_SECONDS, (time.monotonic() - started) / SWEEP_SHARE), 30)
        return SWEEP_SECONDS

    async def _prune(self) -> float:
        # A little at a time, as a thread cannot be stopped.
        with suppress(Failure):
            if await asyncio.to_thread(prune, self.store, self._retention, most_seconds=POLL_SECONDS):
                return POLL_SECONDS
        return PRUNE_SECONDS


async def _repeat(chore: Callable[[], Awaitable[float]]) -> None:
    """A chore gives the seconds until its next turn."""
    while True:
        try:
            pause = await chore()
        except Exception:  # A server whose timers had stopped would look well, and do nothing.
            log.exception("the server's upkeep has failed, and will be tried again")
            pause = SWEEP_SECONDS
        await asyncio.sleep(pause)


@contextmanager
def _needing_the_store() -> Iterator[None]:
    try:
        yield
    except Failure as failure:
        raise Unavailable(failure.message) from None
