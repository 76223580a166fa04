"""One step in one scope, from its start to its entry in the journal. It is also the `Context` that its node gets."""

import asyncio
from collections.abc import Callable, Coroutine, Hashable, Iterator
from contextlib import AbstractAsyncContextManager
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from levada.data.table import Table
from levada.data.work import Work
from levada.engine.attempts import attempt, attempt_with_retries
from levada.engine.call import Call, gather_inputs, prepare
from levada.engine.clock import Timer
from levada.engine.decide import is_skipped
from levada.engine.environment import RunNames
from levada.engine.failures import as_failure
from levada.engine.fusion import OpenSteps, is_computed
from levada.engine.threads import in_thread
from levada.flow.model import Step
from levada.node import Context, Level
from levada.problems import Failure
from levada.store import entries
from levada.store.history import StepStatus

if TYPE_CHECKING:
    from levada.engine.scope import Scope

T = TypeVar("T")


class Parked(NamedTuple):
    """A step that waits."""

    step: "StepRun"
    until: float | None
    question: str | None
    """What a person is asked, if it waits for one."""
    answer: "asyncio.Future[Any]"

    def wake(self, answer: Any = None) -> None:
        if not self.answer.done():
            self.answer.set_result(answer)


class StepRun(RunNames, Context):
    # A step is made for each item of a loop, so what most steps never change is left to these defaults.
    announced = False
    attempts = 0
    ended_at = 0.0
    halted = False
    is_writing = False
    last_failure: Failure | None = None
    parked: Parked | None = None
    tables: dict[str, Table] = {}
    inner: "tuple[Scope, ...] | set[Scope]" = ()
    """The bodies and child runs that it is waiting for."""
    threads = 0

    def __init__(self, scope: "Scope", step: Step, task: "asyncio.Task[Any] | None") -> None:
        self.scope = scope
        self.step = self.reader = step
        self.task = task
        self.path = scope.prefix + step.id
        self.record = record = scope.records.get(step.id)
        if record:
            self.started_at, self.seed = record.started_at, record.seed
            self.attempts = record.attempts if record.outputs is None else 0
        else:
            self.started_at = scope.run.clock.now()
        scope.running[step.id] = self
        scope.statuses[step.id] = "running"

    async def go(self) -> None:
        """Run the step to its end. A failure is recorded, not raised."""
        step, scope = self.step, self.scope
        try:
            if is_skipped(step, scope.ports_of):
                outputs = None
            elif step.keys.timeout is None:
                outputs = await self._work()
            else:
                # A wait's deadline outlasts a restart, as the wait does; other work starts its time anew.
                start = max(self.started_at, scope.run.reopened_at) if step.waits else scope.run.clock.now()
                async with scope.run.clock.deadline(start, step.keys.timeout, "the step"):
                    outputs = await self._work()
            self._succeed(outputs)
        except Exception as error:
            self._fail(as_failure(error))
        except asyncio.CancelledError:
            if not scope.run.leaving:
                self.record_end("cancelled")
            raise

    async def _work(self) -> dict[str, Any] | None:
        step, scope = self.step, self.scope
        may_block = step.takes_table or not scope.lazy.isdisjoint(step.names)
        call = await self.in_thread(partial(self._prepare, True)) if may_block else self._prepare(False)
        if call is None:
            return None
        if scope.open:
            await scope.open.settle(step.waits_for - step.fuses_with)
        retry = step.keys.retry
        outputs = await (attempt_with_retries(self, call, retry) if retry else attempt(self, call))
        if scope.open and (not self.tables or is_computed(self.tables)):
            await scope.open.settle(step.fuses_with)
            scope.open.end_computed()
        return outputs

    def _prepare(self, may_block: bool) -> Call | None:
        given = gather_inputs(self)
        return None if given is None else prepare(self, given, may_block)

    def _succeed(self, outputs: dict[str, Any] | None) -> None:
        scope, step_id = self.scope, self.step.id
        scope.outputs[step_id] = outputs or {}
        if self.tables:
            scope.open = scope.open or OpenSteps()
            scope.open.all.append(self)
            if not is_computed(self.tables):
                scope.open.pending[step_id] = self
                scope.lazy |= {step_id}
                return
        self.record_end("skipped" if outputs is None else "succeeded")

    def _fail(self, failure: Failure) -> None:
        scope, step = self.scope, self.step
        if failure.step not in (None, self.path) and scope.blame(failure):
            return self.record_end("cancelled")
        if failure.output is None and self.last_failure:
            failure.output = self.last_failure.output
        error = self.error_of(failure)
        handled = {"error": error} if "error" in step.wanted else {}
        if step.keys.on_error == "continue":
            handled["out"] = None  # type: ignore[assignment]
        scope.outputs.pop(step.id, None)
        if handled:
            scope.outputs[step.id] = handled
        self.record_end("failed", error)
        if not handled:
            scope.fail(error)
        return None

    def error_of(self, failure: Failure) -> dict[str, Any]:
        return {
            "step": self.step.id,
            "code": failure.code,
            "message": self.scope.run.masked(failure.message),
            "attempts": max(self.attempts, 1),
            "output": failure.output,
        }

    def record_end(self, status: StepStatus, error: dict[str, Any] | None = None) -> None:
        scope, step_id = self.scope, self.step.id
        journal = scope.run.journal
        self.ended_at = scope.run.clock.now()
        times = self.started_at, self.ended_at
        outputs = scope.outputs.get(step_id)
        if journal.add(entries.ENDED, scope.prefix, step_id, status, *times, self.attempts, self.seed, outputs, error):
            scope.lazy |= {step_id}
        scope.statuses[step_id] = status
        if self.is_writing:
            self.is_writing = False
            journal.flush()

    async def begin_write(self) -> None:
        """Nothing leaves before its causes are on the disk."""
        if self.record and self.record.is_writing and self.step.keys.on_crash == "fail":
            raise Failure(
                "the run stopped while this step was writing, so the write may or may not have happened; find out "
                f"which, then run `levada resume {self.scope.run.id}` with --repeat or --assume-done",
                "outcome_unknown",
            )
        self.is_writing = True
        self.record_start()
        await self.scope.run.journal.commit()

    def record_start(self) -> None:
        self.announced = True
        is_writing = self.is_writing or bool(self.record and self.record.is_writing)
        self.scope.run.journal.add(
            entries.STARTED, self.scope.prefix, self.step.id, self.started_at, self.seed, is_writing
        )

    async def park(self, until: float | None, question: str | None = None, attempts: int = 0) -> Any:
        """Wait, durably, until a time or for an answer. `attempts` is how many have failed, in a retry's pause."""
        scope, run = self.scope, self.scope.run
        if self.halted:
            raise asyncio.CancelledError
        self.is_writing = False
        self.record_start()
        run.journal.add(entries.PARKED, scope.prefix, self.step.id, until, question, attempts)
        run.journal.flush()
        answer = asyncio.get_running_loop().create_future()
        self.parked, scope.statuses[self.step.id] = Parked(self, until, question, answer), "waiting"
        timer = None if until is None else Timer(run.clock, until, self.parked.wake)
        run.has_parked = True
        run.stirred()
        try:
            return await answer
        finally:
            if timer:
                timer.cancel()
            self.parked, scope.statuses[self.step.id] = None, "running"
            run.woke()

    def halt(self) -> None:
        if self.halted:
            return
        self.halted = True
        for scope in self.inner:
            scope.halt()
        if self.task and not (self.inner or self.is_writing or self.task is asyncio.current_task()):
            self.task.cancel()

    def is_idle(self) -> bool:
        if self.parked:
            return not self.parked.answer.done()
        return bool(self.inner) and not self.threads and all(scope.is_idle() for scope in self.inner)

    def all_parked(self) -> Iterator[Parked]:
        if self.parked:
            yield self.parked
        for scope in self.inner:
            yield from scope.parked()

    @property
    def folder(self) -> Path:
        return self.scope.run.flow.folder

    @property
    def key(self) -> str:
        return self._key

    def log(self, message: str, level: Level = "info") -> None:
        self.scope.run.log(self.path, message, level)

    def wants(self, port: str) -> bool:
        return port in self.step.wanted

    @cached_property
    def notes(self) -> dict[str, Any]:
        return dict(self.record.notes) if self.record else {}

    def note(self, name: str, value: Any) -> None:
        self.notes[name] = value
        self.scope.run.engine.on_loop(partial(self._record_note, name, value))

    def _record_note(self, name: str, value: Any) -> None:
        if not self.announced:
            self.record_start()
        self.scope.run.journal.add(entries.NOTED, self.scope.prefix, self.step.id, name, value)

    async def commit(self) -> None:
        await self.scope.run.journal.commit()

    async def throttle(self, rate: float) -> None:
        run = self.scope.run
        await run.engine.shared.throttle((run.flow.key, self.step.id, self.step.line), rate)

    async def resource(self, key: Hashable, open: Callable[[], AbstractAsyncContextManager[T]]) -> T:
        return await self.scope.run.engine.shared.resource(key, open)

    def conceal(self, text: str) -> None:
        pass

    def block_on(self, work: Coroutine[Any, Any, T]) -> T:
        return self.scope.run.block_on(work)

    async def in_thread(self, function: Callable[[], T]) -> T:
        self.threads += 1
        try:
            return await in_thread(function, Work(self.path, self.scope.run.files))
        finally:
            self.threads -= 1
            self.scope.run.stirred()

    def release_file(self, path: Path) -> None:
        self.scope.run.release_file(path)
