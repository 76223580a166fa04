"""`Service`: an engine that is left alone for a year. All that a server starts or steers goes through it."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from datetime import datetime
from typing import Any, NamedTuple, Self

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
from levada.server.backlog import Backlogs
from levada.server.breaker import Breaker
from levada.server.library import Library
from levada.server.pausing import Pauses
from levada.server.timers import MOST_RUNS_IN_MEMORY, Timers
from levada.server.upkeep import Upkeep
from levada.store.journal import Unsaved
from levada.store.store import Store
from levada.store.unattended import Unattended

LONGEST_BACKLOG = 100_000
MOST_QUEUED_CALLERS = 1000
"""Of one flow. Their runs queue in memory, as a run that is only stored cannot reply."""
GRACE_SECONDS = 5.0
LEAVING_SECONDS = 1.0
"""For runs to let go once the grace is over. Service managers kill after ten seconds in all."""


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

    def __init__(self, store: Store, library: Library, clock: Clock | None = None) -> None:
        self.store = store
        self.library = library
        self.engine = engine = Engine(store, clock)
        self.on_stop: list[Callable[[Run], None]] = []
        """Called when a run has ended in this process, or has been put away."""
        self.held_up: dict[tuple[str, str], str] = {}
        """Why a trigger cannot read its source, by the flow's key and the trigger's name."""
        self._unattended = Unattended(store, library.folder)
        self._timers = Timers(engine, self._unattended)
        self._pauses = Pauses(store.marks)
        self._backlogs = Backlogs(self._unattended, self._timers, self._pauses)
        self._upkeep = Upkeep(engine, self._unattended, self._timers, self._pauses, self._backlogs)
        self._chores: list[asyncio.Task[None]] = []
        self._is_stopping = False
        engine.on_question = lambda run: None
        engine.on_rest = self._timers.put_away_if_slow
        engine.on_stop = self._run_has_stopped
        engine.on_detach = lambda flow: self._unattended.include(flow.key, flow.path)

    @property
    def is_healthy(self) -> bool:
        """Whether the store answered when it was last asked for timers."""
        return self._upkeep.store_answers

    async def __aenter__(self) -> Self:
        await self.engine.shared.resource("breaker", lambda: nullcontext(Breaker()))
        await self._pauses.load()
        self._chores = self._upkeep.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        self._is_stopping = True
        await stop(self._chores + [backlog.task for backlog in self._backlogs.values() if backlog.task])
        self.engine.on_rest = lambda run: None if run.caller else run.leave()
        await self._leave(lambda run: run.journal.row.status != "running" and not run.caller, GRACE_SECONDS)
        await self._leave(lambda run: True, LEAVING_SECONDS)
        with suppress(Failure):
            await self._pauses.save()

    async def _leave(self, is_to_leave: Callable[[ActiveRun], bool], seconds: float) -> None:
        for run in self.engine.active.values():
            if run.parent is None and is_to_leave(run):
                run.leave()
        with suppress(TimeoutError):
            await asyncio.wait_for(self.engine.drain(), seconds)

    async def submit(
        self,
        flow: CheckedFlow,
        input: Any,
        *,
        once: str | None = None,
        scheduled_at: datetime | None = None,
        caller: Callable[[Reply], object] | None = None,
        triggered: bool = True,
        reached: Any = None,
        keep_tables: bool = False,
    ) -> Accepted:
        """Returns when the run is on the disk, or, with a `caller` and no `once`, as soon as it is active.

        A repeat of `once` gets the first run. `reached`, how far a trigger has read, is stored in the run's terms.
        Raises `Invalid` for the input, `Overloaded` or `Unavailable`.
        """
        terms: dict[str, Any] = {"triggered": True} if triggered else {}
        if scheduled_at:
            terms["scheduled_at"] = scheduled_at
        if reached:
            terms["reached"] = reached
        if keep_tables:
            terms["keep_tables"] = True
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
        caller: Callable[[Reply], object] | None,
    ) -> Accepted:
        self._check_room()
        most = flow.most_runs
        is_held = flow.key in self._pauses.reasons and "triggered" in terms
        if is_held or (most and not self._has_room(flow.key, most, caller is not None)):
            return await self._enqueue(flow, input, terms, once)
        run = self.engine.start(flow, input, terms=terms, once=once)
        run.caller = caller
        if most:
            self._backlogs[flow.key].count_in(run)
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

    def _has_room(self, flow: str, most: int, has_caller: bool) -> bool:
        backlog = self._backlogs[flow]
        return not backlog.length and len(backlog.started) < most + (MOST_QUEUED_CALLERS if has_caller else 0)

    def _check_room(self) -> None:
        if self._is_stopping:
            raise Unavailable("the server is stopping")
        if len(self.engine.active) >= MOST_RUNS_IN_MEMORY:
            raise Overloaded(f"{MOST_RUNS_IN_MEMORY:,} runs are in progress, which is the limit; try again later")

    async def _enqueue(self, flow: CheckedFlow, input: Any, terms: dict[str, Any], once: str | None) -> Accepted:
        backlog = self._backlogs[flow.key]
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
        self._backlogs[flow.key].stir()

    def _run_has_stopped(self, run: ActiveRun) -> None:
        self._timers.run_has_stopped(run)
        if run.journal.failure or run.task.cancelled():
            return
        result = run.task.result()
        if "triggered" in run.terms:
            self._pauses.count(run.flow, result)
        for listener in self.on_stop:
            listener(result)


@contextmanager
def _needing_the_store() -> Iterator[None]:
    try:
        yield
    except Failure as failure:
        raise Unavailable(failure.message) from None
