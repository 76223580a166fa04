"""A loop's body, run as a scope of its own for each item."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

from levada.data.lazy import Lazy, holds_lazy, loaded
from levada.node.context import Iteration
from levada.problems import NO_ITEMS_FAULT, Failure
from levada.store import entries

if TYPE_CHECKING:
    from levada.engine.step import StepRun

ROWS_AT_A_TIME = 2000


async def open_body(step: "StepRun", keep_going: bool) -> "Body":
    run = step.run
    # The items may come from the step's time and seed, and the body's writes from the items.
    step.record_start()
    if step.attempts > 1:
        # A retry goes on from the iterations that failed, as a resume does, and only the journal knows them all.
        within = f"{step.path}/"
        run.journal.add(entries.REOPENED, run.clock.now(), within)
        await step.commit()
        history = await step.in_thread(lambda: run.engine.store.history(run.id))
        run.past |= {name: known for name, known in history.scopes.items() if name.startswith(within)}
        run.iterations |= {name: done for name, done in history.iterations.items() if f"{name}/".startswith(within)}
    if step.cluster:
        from levada.engine.sent_body import sent_body

        if body := await sent_body(step, keep_going):
            return body
    return Body(step, keep_going)


class Body:
    """One attempt of a step that has a body."""

    def __init__(self, step: "StepRun", keep_going: bool) -> None:
        assert step.step.body
        self._step = step
        self._graph = step.step.body
        self._keep_going = keep_going
        self._finished = step.run.iterations.pop(step.path, None)
        self.lazy_items = False
        self._failure: Failure | None = None

    async def run(self, index: int, item: Any) -> Iteration:
        step, run = self._step, self._step.run
        if run.clock.now() > run.breathe_at:
            await run.breathe()
        if step.halted or self._failure:
            raise asyncio.CancelledError
        step.iterations = index
        if self._finished and (finished := self._finished.get(index)):
            return finished
        item_name, index_name = self._graph.variables
        scope = step.scope.inner(self._graph, f"{step.path}/{index}/", {item_name: item, index_name: index})
        if self.lazy_items:
            scope.lazy |= {item_name}
        output = error = None
        step.inner.add(scope)
        try:
            output = await scope.go()
            if scope.lazy and not scope.lazy.isdisjoint(self._graph.output.names):
                output = await step.in_thread(lambda: loaded(output))
        except Failure as failure:
            error = scope.error or {"step": None, "code": failure.code, "message": run.masked(failure.message)}
            # Only a person may decide what becomes of a write whose outcome is unknown.
            if not self._keep_going or failure.code in NO_ITEMS_FAULT:
                raise _failure_of(index, failure) from None
        finally:
            step.inner.discard(scope)
        iteration = Iteration(output, error, run.clock.now())
        run.journal.add(entries.ITERATED, step.path, index, *iteration)
        return iteration

    async def for_each(
        self, items: Sequence[Any], concurrency: int, take: Callable[[int, Any, Iteration], None]
    ) -> None:
        step, run = self._step, self._step.run
        self.mind_lazy(items)
        supply = _Supply(step, items)
        early: dict[int, tuple[Any, Iteration]] = {}
        due = 0

        async def work() -> None:
            nonlocal due
            while given := next(supply.ready, None) or await supply.refill():
                iteration = await self.run(*given)
                early[given[0]] = given[1], iteration
                while due in early:
                    take(due, *early.pop(due))
                    due += 1
            run.stirred()

        if concurrency == 1:
            await work()
        else:
            await self._together(work, min(concurrency, len(items)) if isinstance(items, list) else concurrency)

    def mind_lazy(self, items: Sequence[Any]) -> None:
        self.lazy_items = bool(self._step.scope.lazy) and not isinstance(items, Lazy) and holds_lazy(items)

    async def _together(self, work: Callable[[], Any], count: int) -> None:
        async def work_until_failure() -> None:
            try:
                await work()
            except Failure as failure:
                self._failure = self._failure or failure
                for scope in self._step.inner:
                    scope.halt()

        # If this is cancelled, so are the workers, and it waits for them.
        ends = await asyncio.gather(*(work_until_failure() for _ in range(count)), return_exceptions=True)
        errors = [end for end in ends if end and not isinstance(end, asyncio.CancelledError)]
        if first := next(filter(None, (*errors, self._failure, *ends)), None):
            raise first


class _Supply:
    """Items with their positions. A table's are read a few at a time, off the event loop."""

    def __init__(self, step: "StepRun", items: Sequence[Any]) -> None:
        self._step = step
        self._is_over = not isinstance(items, Lazy)
        self._all = _numbered(items)
        self._reading = asyncio.Lock()
        self.ready = self._all if self._is_over else iter(())

    async def refill(self) -> tuple[int, Any] | None:
        async with self._reading:
            given = next(self.ready, None)
            if given is None and not self._is_over:
                self.ready = iter(await self._step.in_thread(lambda: list(islice(self._all, ROWS_AT_A_TIME))))
                given = next(self.ready, None)
                self._is_over = given is None
            return given


def _numbered(items: Sequence[Any]) -> Iterator[tuple[int, Any]]:
    """A generator, so that a table is not touched before the first read."""
    yield from enumerate(items)


def _failure_of(index: int, failure: Failure) -> Failure:
    where = f'item {index}, step "{failure.step}"' if failure.step else f"item {index}"
    return Failure(f"{where}: {failure.message}", failure.code, output=failure.output, retryable=failure.retryable)
