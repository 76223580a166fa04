"""One step in one scope, from its start to its entry in the journal."""

import asyncio
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from levada.data.table import Table
from levada.engine.attempts import attempt, attempt_with_retries
from levada.engine.call import Call, gather_inputs, prepare
from levada.engine.children import flow_as_tool, run_child
from levada.engine.context import StepContext
from levada.engine.decide import is_skipped
from levada.engine.failures import as_failure
from levada.engine.fusion import OpenSteps, is_computed
from levada.engine.iterations import Body, open_body
from levada.flow.model import Step
from levada.node import Child
from levada.node.tools import FlowTool
from levada.problems import Failure
from levada.store.history import StepStatus

if TYPE_CHECKING:
    from levada.cluster import Cluster
    from levada.engine.scope import Scope


class StepRun(StepContext):
    attempts = 0
    iterations = 0
    tried_at = 0.0
    """When the latest retry began."""
    ended_at = 0.0
    is_remade = False
    """It had ended before a resume, and runs only to give its tables again."""
    last_failure: Failure | None = None
    tables: dict[str, Table] = {}
    scans: list[tuple[str, Table]] = []
    """The files that its tables read in place. The journal relies on them even if a reader has spooled those."""

    def __init__(self, scope: "Scope", step: Step, task: "asyncio.Task[Any] | None") -> None:
        self.scope = scope
        self.run = scope.run
        self.step = self.reader = step
        self.task = task
        self.path = scope.prefix + step.id
        self.record = record = scope.records.get(step.id)
        if record:
            self.seed = record.seed
            self.is_remade = self.announced = record.outputs is not None
            self.attempts = 0 if self.is_remade else record.attempts
        self.started_at = (record and record.started_at) or scope.run.clock.now()
        scope.running[step.id] = self

    async def go(self) -> None:
        """Run the step to its end. A failure is recorded, not raised."""
        step, scope, run = self.step, self.scope, self.run
        scope.statuses[step.id] = "running"
        try:
            if is_skipped(step, scope.ports_of):
                outputs = None
            elif step.keys.timeout is None:
                outputs = await self._work()
            else:
                # A wait's deadline outlasts a restart, as the wait does; other work starts its time anew.
                start = max(self.started_at, run.reopened_at) if step.waits else run.clock.now()
                async with run.deadline(start, step.keys.timeout, "the step", is_durable=step.waits):
                    outputs = await self._work()
            self._succeed(outputs)
        except Exception as error:
            self._fail(as_failure(error))
        except asyncio.CancelledError:
            if self.is_remade:
                scope.statuses[step.id] = "succeeded"
            elif not run.leaving:
                self.record_end("cancelled")
            raise

    async def _work(self) -> dict[str, Any] | None:
        step, scope = self.step, self.scope
        if self.record and self.record.is_writing and step.keys.on_crash == "fail":
            raise self.outcome_unknown()
        may_block = step.is_slow_to_prepare or not scope.lazy.isdisjoint(step.names)
        call = await self.in_thread(partial(self.prepare, True)) if may_block else self.prepare(False)
        if call is None:
            return None
        if scope.open:
            await scope.open.settle(step.waits_for - step.fuses_with)
        retry = step.keys.retry
        outputs = await (
            attempt_with_retries(self, partial(self._attempt, call), retry) if retry else self._attempt(call)
        )
        if scope.open and (not self.tables or is_computed(self.tables)):
            await scope.open.settle(step.fuses_with)
            scope.open.end_computed()
        return outputs

    _attempt = attempt

    @property
    def cluster(self) -> "Cluster | None":
        cluster = self.run.engine.cluster
        if cluster is None or self.step.keys.local:
            return None
        return self.scope.outer.running[self.scope.owner_id].cluster if self.scope.outer else cluster

    async def send(self, function: Callable[..., Any], data: Any, *arguments: Any) -> Any:
        from levada.engine.sending import send

        return await send(self, function, data, arguments)

    def outcome_unknown(self, cause: str = "the run stopped") -> Failure:
        return Failure(
            f"{cause} while this step was writing, so the write may or may not have happened; find out "
            f"which, then run `levada resume {self.run.id}` with --repeat or --assume-done",
            "outcome_unknown",
        )

    def answers_for(self, failure: Failure) -> bool:
        """Whether another attempt of this step could mend it. A table's rows may fail their reader."""
        return failure.step in (None, self.path)

    def prepare(self, may_block: bool) -> Call | None:
        given = gather_inputs(self)
        return None if given is None else prepare(self, given, may_block)

    def _succeed(self, outputs: dict[str, Any] | None) -> None:
        scope, step_id = self.scope, self.step.id
        scope.outputs[step_id] = outputs or {}
        if self.tables:
            if self.run.copies:
                self.run.copies.add(self)
            scope.open = scope.open or OpenSteps()
            scope.open.all.append(self)
            if not (is_computed(self.tables) or self.is_remade):
                # Its rows may use its time and its seed, and a write may take them before it ends.
                self.record_start()
                scope.open.pending[step_id] = self
                scope.lazy |= {step_id}
                return
        self.record_end("skipped" if outputs is None else "succeeded")

    def _fail(self, failure: Failure) -> None:
        scope, step = self.scope, self.step
        if failure.step not in (None, self.path) and scope.blame(failure):
            self.record_end("cancelled")
            return
        if failure.output is None and self.last_failure:
            failure.output = self.last_failure.output
        error = self.error_of(failure)
        handled: dict[str, Any] = {"error": error} if "error" in step.wanted else {}
        if step.keys.on_error == "continue":
            handled["out"] = None
        scope.outputs.pop(step.id, None)
        if handled:
            scope.outputs[step.id] = handled
            scope.note_trouble(step.id)
        self.record_end("failed", error)
        if not handled:
            scope.fail(error, failure.retryable)

    def error_of(self, failure: Failure) -> dict[str, Any]:
        return {
            "step": self.step.id,
            "code": failure.code,
            "message": self.run.masked(failure.message),
            "attempts": max(self.attempts, 1),
            "output": failure.output,
        }

    def record_end(self, status: StepStatus, error: dict[str, Any] | None = None) -> None:
        scope, step_id, journal = self.scope, self.step.id, self.run.journal
        self.ended_at = self.run.clock.now()
        facts = status, self.started_at, self.ended_at, self.attempts, self.seed
        if journal.add_end(scope.prefix, step_id, facts, scope.outputs.get(step_id), error):
            scope.lazy |= {step_id}
        scope.statuses[step_id] = status
        if on_step_end := self.run.engine.on_step_end:
            on_step_end(self, status, error)
        if self.is_writing:
            self.is_writing = False
            journal.flush()
            # Others had their turn as it waited. A breath now would commit its end apart from the next write's start.
            self.run.put_off_breath()

    def halt(self) -> None:
        if self.halted:
            return
        self.halted = True
        for inner in self.inner:
            inner.halt()
        if self.task and not (self.inner or self.is_writing or self.task is asyncio.current_task()):
            self.task.cancel()

    async def body(self, keep_going: bool) -> Body:
        return await open_body(self, keep_going)

    async def run_flow(self, child: Child) -> Any:
        return await run_child(self, child)

    def flow_tool(self, path: Path) -> FlowTool:
        return flow_as_tool(path)

    def mocked(self, part: str, input: Any, writes: bool = False) -> dict[str, Any] | None:
        stand_in = self.run.engine.stand_in_for_part
        return stand_in(self, part, input, writes) if stand_in else None
