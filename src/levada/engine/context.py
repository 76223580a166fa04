"""The `Context` that a running node gets."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Coroutine, Hashable, Iterator
from contextlib import AbstractAsyncContextManager
from datetime import UTC, datetime
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from levada.data.clustered import ClusterWork
from levada.data.items import Collector
from levada.data.work import Work
from levada.engine.clock import Timer
from levada.engine.environment import RunNames
from levada.engine.fusion import release_file
from levada.engine.links import send_link
from levada.engine.result import Question
from levada.flow.model import Step, kept_by
from levada.node import Context, Level, Reply
from levada.node.notices import Notify
from levada.store import entries
from levada.store.history import ASKING, WRITING, StepRecord, named, question_path
from levada.store.spending import Spending

if TYPE_CHECKING:
    from levada.cluster import Cluster
    from levada.engine.run import ActiveRun
    from levada.engine.scope import Scope

T = TypeVar("T")


class Parked(NamedTuple):
    """A step that waits."""

    step: "StepContext"
    until: float | None
    question: str | None
    """What a person is asked, if it waits for one."""
    woken: "asyncio.Future[None]"

    def wake(self) -> None:
        if not self.woken.done():
            self.woken.set_result(None)

    def as_question(self) -> Question:
        return Question(self.step.run.id, self.step.question_path, self.question or "")


class StepContext(RunNames, Context):
    step: Step
    run: "ActiveRun"
    record: StepRecord | None
    """What the journal said of the step when the run was resumed."""

    # One is made for each step and item, so what most never change is left to these defaults.
    announced = False
    halted = False
    is_writing = False
    parked: Parked | None = None
    tally: object = None
    """How far it has come, which `str` shows."""
    threads = 0

    @cached_property
    def inner(self) -> "set[Scope | ActiveRun]":
        """The iterations and the child run that it is waiting for."""
        return set()

    @property
    def cluster(self) -> "Cluster | None":
        return self.run.engine.cluster

    def record_start(self) -> None:
        self.announced = True
        self.seed = self.seed or os.urandom(32)
        is_writing = self.is_writing or bool(self.record and self.record.is_writing)
        self.run.journal.add(entries.STARTED, self.scope.prefix, self.step.id, self.started_at, self.seed, is_writing)

    async def park(self, until: float | None, question: str | None = None, attempts: int = 0) -> None:
        """Wait, durably, until a time or a signal. `attempts` is how many have failed, in a retry's pause."""
        scope, run = self.scope, self.run
        if self.halted:
            raise asyncio.CancelledError
        self.is_writing = False
        self.record_start()
        run.journal.add(entries.PARKED, scope.prefix, self.step.id, until, question, attempts)
        run.journal.flush()
        self.parked = Parked(self, until, question, run.engine.loop.create_future())
        timer = None if until is None else Timer(run.clock, until, self.parked.wake)
        scope.statuses[self.step.id] = "waiting"
        run.engine.look_for_idle(run)
        try:
            await self.parked.woken
            scope.statuses[self.step.id] = "running"
        finally:
            run.woke()
            self.parked = None
            if timer:
                timer.cancel()

    def is_idle(self) -> bool:
        if self.parked:
            return not self.parked.woken.done()
        return bool(self.inner) and not self.threads and all(inner.is_idle() for inner in self.inner)

    def all_parked(self) -> Iterator[Parked]:
        if self.parked:
            yield self.parked
        for inner in self.inner:
            yield from inner.parked()

    def moment(self, name: str) -> datetime:
        if name not in self.notes:
            self.note(name, self.run.clock.now())
        return datetime.fromtimestamp(self.notes[name], UTC)

    async def wait_until(self, moment: datetime) -> None:
        if moment.timestamp() > self.run.clock.now():
            await self.park(moment.timestamp())

    @property
    def question_path(self) -> str:
        return question_path(self.path, self.notes)

    async def ask(
        self, question: str, until: datetime | None, notify: Notify | None = None, name: str = ""
    ) -> dict[str, Any] | None:
        # A flow test notes one answer, without a name, for all that the step asks.
        noted = "answer" if "answer" in self.notes else named("answer", name)
        if noted not in self.notes:
            if name:
                self.note(ASKING, name)
            answer = partial(self.run.engine.store.signals.get, self.run.id, self.question_path)
            question, deadline = self.run.masked(question), until.timestamp() if until else None
            if notify and answer() is None:
                await send_link(self, question, deadline, notify, name)
            if answer() is None:
                await self.park(deadline, question)
            self.note(noted, answer())
            if name:
                # It goes on working, so the journal must no longer have it as waiting.
                self.record_start()
        decision: dict[str, Any] | None = self.notes[noted]
        return decision

    async def write(self, name: str, work: Callable[[], Awaitable[T]]) -> T | None:
        if name not in self.notes:
            self.note(WRITING, name)
            self.is_writing = True
            self.record_start()
            await self.commit()
            self.note(name, await work())
            self.is_writing = False
            if self.record:
                self.record.is_writing = False
            self.record_start()
            self.run.journal.flush()
        result: T | None = self.notes[name]
        return result

    async def respond(self, reply: Reply) -> bool:
        caller, self.run.caller = self.run.caller, None
        if caller is None:
            return False
        # The run goes on meanwhile, so one that has little left to do ends in the same commit.
        self.run.journal.commit().add_done_callback(lambda saved: saved.exception() or caller(reply))
        return True

    @property
    def folder(self) -> Path:
        return self.run.flow.folder

    @property
    def key(self) -> str:
        return self._key

    def log(self, message: str, level: Level = "info") -> None:
        self.run.log(self.path, message, level)

    def wants(self, port: str) -> bool:
        return port in self.step.wanted

    @property
    def has_deadline(self) -> bool:
        if self.step.timeout is not None:
            return True
        if self.scope.outer:
            return self.scope.outer.running[self.scope.owner_id].has_deadline
        has_timeout = self.run.flow.keys.timeout is not None and self.scope is self.run.scope
        return has_timeout or self.run.terms.get("deadline", False)

    @cached_property
    def notes(self) -> dict[str, Any]:
        return dict(self.record.notes) if self.record else {}

    def note(self, name: str, value: Any) -> None:
        self.notes[name] = value
        self.run.engine.on_loop(partial(self._record_note, name, value))

    def _record_note(self, name: str, value: Any) -> None:
        if not self.announced:
            self.record_start()
        self.run.journal.add(entries.NOTED, self.scope.prefix, self.step.id, name, value)

    def spend(self, model: str, input_tokens: int, output_tokens: int) -> None:
        self.run.engine.on_loop(partial(self._record_spending, self.path, model, input_tokens, output_tokens))

    def _record_spending(self, *fields: Any) -> None:
        self.run.spending = self.run.spending or Spending()
        self.run.spending.add(*fields)
        self.run.journal.add(entries.SPENT, *fields)

    def progress(self, done: int, total: int) -> None:
        self.tally = f"{done:,} of {total:,}"

    async def commit(self) -> None:
        await self.run.journal.commit()

    @property
    def kept(self) -> Any:
        return self.run.state.get(kept_by(self.step.id))

    def keep(self, value: Any) -> None:
        self.run.keeps[self.step.id] = value
        self.note("keep", value)

    def pass_over_failure(self) -> None:
        self.run.engine.on_loop(partial(self.scope.note_trouble, self.step.id))

    async def throttle(self, rate: float) -> None:
        await self.run.engine.shared.throttle((self.run.flow.key, self.step.id, self.step.line), rate)

    async def resource(self, key: Hashable, open: Callable[[], AbstractAsyncContextManager[T]]) -> T:
        return await self.run.engine.shared.resource(key, open)

    def conceal(self, text: str) -> None:
        self.run.mask.add(text)

    def collector(self) -> Collector:
        return Collector(Work(self.path, self.run.files), self.run.mask.found_in)

    def block_on(self, work: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, self.run.engine.loop).result()

    async def in_thread(self, function: Callable[[], T]) -> T:
        self.threads += 1
        try:
            work = Work(self.path, self.run.files, self.log, self.run.journal.spool_key)
            if cluster := self.cluster:
                work = ClusterWork(work, partial(cluster.submit, folder=self.folder, log=self.log))
            return await self.run.engine.threads.call(function, work)
        finally:
            self.threads -= 1
            self.run.stirred()

    def release_file(self, path: Path) -> None:
        if committing := release_file(self.run, path):
            self.block_on(committing)
