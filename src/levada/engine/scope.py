"""One pass through a graph: a flow's steps, or a loop's body for one item."""

import asyncio
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from levada.data.work import Work
from levada.engine.context import Parked
from levada.engine.decide import Frontier, still_valid
from levada.engine.environment import ResultNames
from levada.engine.fusion import OpenSteps, spool_within
from levada.engine.step import StepRun
from levada.engine.tree import TreeRun
from levada.flow.model import Graph, Result
from levada.node.reading import Pending
from levada.problems import Failure
from levada.store.history import StepRecord, StepStatus

if TYPE_CHECKING:
    from levada.engine.run import ActiveRun


class Scope:
    __slots__ = (
        "error",
        "graph",
        "halted",
        "is_retryable",
        "lazy",
        "open",
        "outer",
        "outputs",
        "prefix",
        "records",
        "run",
        "running",
        "statuses",
        "variables",
    )

    def __init__(
        self, run: "ActiveRun", graph: Graph, prefix: str, variables: dict[str, Any], outer: "Scope | None" = None
    ) -> None:
        self.run = run
        self.graph = graph
        self.prefix = prefix
        self.variables = variables
        self.outer = outer
        self.outputs: dict[str, Mapping[str, Any]] = {}
        self.statuses: dict[str, StepStatus] = {}
        self.running: dict[str, StepRun] = {}
        self.open: OpenSteps | None = None
        self.lazy: frozenset[str] = outer.lazy if outer else run.lazy_names
        """Names whose values hold tables. What reads one may block, and so needs a thread."""
        self.error: dict[str, Any] | None = None
        """The first failure that nothing handled."""
        self.is_retryable: bool | None = None
        self.halted = False
        self.records: dict[str, StepRecord] = run.past.pop(prefix, {})
        """What the journal said of these steps when the run was resumed."""

    def inner(self, graph: Graph, prefix: str, variables: dict[str, Any]) -> "Scope":
        return Scope(self.run, graph, prefix, variables, self)

    @property
    def owner_id(self) -> str:
        """In a loop's body: the id of the loop."""
        return self.prefix.removeprefix(self.outer.prefix if self.outer else "").partition("/")[0]

    def ports_of(self, step_id: str) -> Mapping[str, Any]:
        scope = self
        while step_id not in scope.graph.steps and scope.outer:
            scope = scope.outer
        return scope.outputs[step_id]

    async def go(self) -> Any:
        """Run the steps and give the output. Raises a `Failure` that names the step, if one failed."""
        try:
            await self._go_through_steps()
            output = None
            if not self.halted:
                output = await self.result(self.graph.output)
            if self.open and not self.halted:
                await self.open.settle(reversed(list(self.open.pending)))
        except Failure as failure:
            if not self.blame(failure):
                raise
        finally:
            if self.open:
                self.open.close(self.run.leaving)
        if self.error:
            raise Failure(
                self.error["message"],
                self.error["code"],
                step=self.error["step"],
                output=self.error["output"],
                retryable=self.is_retryable,
            )
        if self.halted:
            raise asyncio.CancelledError
        return output

    async def result(self, result: Result, keep: Callable[[Any], Any] = spool_within) -> Any:
        """Evaluate an output, or the next value of some state. Its tables are spooled, so that they outlast the run."""
        if type(result.value) is not Pending:
            return result.value
        names = ResultNames(self, result)
        if self.lazy.isdisjoint(result.names) and not result.loops:
            return result.value.fill(names)
        work = Work(None, self.run.files, spool_key=self.run.journal.spool_key)
        return await self.run.engine.threads.call(lambda: keep(result.value.fill(names)), work)

    def blame(self, failure: Failure) -> bool:
        """Fail the table step that caused a failure which its reader met, if it is one of this scope's."""
        culprit = self.open and self.open.take(failure.step)
        if culprit:
            self.outputs.pop(culprit.step.id, None)
            error = culprit.error_of(failure)
            culprit.record_end("failed", error)
            self.fail(error)
        return bool(culprit)

    async def _go_through_steps(self) -> None:
        frontier = Frontier(self.graph, self.restore() if self.records else ())
        ready, task = frontier.ready, asyncio.current_task()
        while ready and not self.halted:
            if len(ready) > 1:
                await self._go_together(frontier)
                continue
            # Every other step waits for this one, so it needs no task of its own.
            turn = ready.pop()
            step = (TreeRun if turn.tree else StepRun)(self, turn, task)
            try:
                await step.go()
            finally:
                del self.running[step.step.id]
            frontier.end(step.step)
            if step.ended_at > self.run.breathe_at:
                await self.run.breathe()

    async def _go_together(self, frontier: Frontier) -> None:
        ended: asyncio.Queue[StepRun] = asyncio.Queue()
        try:
            while self.running or (len(frontier.ready) > 1 and not self.halted):
                for ready in () if self.halted else frontier.ready:
                    step = (TreeRun if ready.tree else StepRun)(self, ready, None)
                    step.task = asyncio.create_task(step.go())
                    step.task.add_done_callback(lambda _, step=step: ended.put_nowait(step))  # type: ignore[misc]
                frontier.ready.clear()
                self.run.stirred()
                step = await ended.get()
                del self.running[step.step.id]
                if step.task and not step.task.cancelled():
                    step.task.result()
                    frontier.end(step.step)
                elif not self.halted:
                    raise asyncio.CancelledError
        finally:
            tasks = [step.task for step in self.running.values() if step.task]
            await stop(tasks)
            self.running.clear()

    def restore(self) -> set[str]:
        """Take over what the journal says, and give the steps that need not run again."""
        steps = self.graph.steps
        known = {name: record for name, record in self.records.items() if name in steps}
        ended = {name: record for name, record in known.items() if record.outputs is not None}
        unspooled = {name for name, record in ended.items() if any(map(steps[name].wanted.get, record.unspooled))}
        valid = still_valid(self.graph, ended, unspooled)
        for name in valid:
            self.outputs[name] = ended[name].outputs or {}
        self.lazy |= {name for name in valid if ended[name].holds_lazy}
        for name, record in known.items():
            self.statuses[name] = record.status
            if record.outputs is None and record.status == "failed" and record.error:
                self.fail(record.error)
        return valid

    def fail(self, error: dict[str, Any], is_retryable: bool | None = None) -> None:
        if not self.error:
            self.error, self.is_retryable = error, is_retryable
        self.halt()

    def note_trouble(self, step_id: str) -> None:
        """A failure has been handled, but state that depends on the step must not move on."""
        scope = self
        while scope.outer:
            step_id, scope = scope.owner_id, scope.outer
        is_minded = self.run.flow.keeps_state or self.run.parent
        if is_minded and scope is self.run.scope and step_id not in self.run.troubled:
            self.run.troubled.add(step_id)
            scope.running[step_id].note("troubled", True)

    def halt(self) -> None:
        """Nothing new starts, waits and reads are cancelled, and a write in flight may finish."""
        self.halted = True
        for step in self.running.values():
            step.halt()

    def is_idle(self) -> bool:
        return bool(self.running) and all(step.is_idle() for step in self.running.values())

    def scopes(self) -> "Iterator[Scope]":
        """This one and all that are open within it, in child runs too. Safe from any thread."""
        yield self
        for step in list(self.running.values()):
            for inner in list(step.inner):
                yield from inner.scopes()

    def parked(self) -> Iterator[Parked]:
        for step in self.running.values():
            yield from step.all_parked()


async def stop(tasks: "list[asyncio.Task[Any]]") -> None:
    """Cancel tasks, and wait until they have ended."""
    for task in tasks:
        task.cancel()
    if tasks:
        await asyncio.gather(*tasks, return_exceptions=True)
