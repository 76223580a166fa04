"""A body that is a Python function. Each pass is journaled, and one that has finished never runs again."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from hashlib import blake2b
from itertools import islice, takewhile
from time import time
from typing import TYPE_CHECKING, Any

from levada.data import codec
from levada.data.lazy import Lazy, loaded
from levada.node import Context, Failure, Iteration
from levada.nodes._calls import call_function
from levada.nodes._passes import Unit
from levada.problems import NO_ITEMS_FAULT
from levada.workers import UserCode, functions, user_failure

if TYPE_CHECKING:
    from levada.cluster.portions import Done, Portion

_NEVER_PASSED_OVER = NO_ITEMS_FAULT | {"invalid_config"}


class CodeBody:
    def __init__(
        self,
        context: Context,
        code: Any,
        unit: Unit,
        *,
        keep_going: bool,
        is_pure: bool,
        in_main_process: bool = True,
        delay: float = 0,
    ) -> None:
        self._context = context
        self._code = UserCode.of(code, None, context.folder)
        self._unit = unit
        self._keep_going = keep_going
        self._is_pure = is_pure
        self._in_main_process = in_main_process
        self._delay = delay

    async def run(self, index: int, item: Any) -> Iteration:
        context = self._context
        name = _name_of(index, item)
        if name in context.notes:
            return Iteration(*context.notes[name])
        if self._delay:
            await context.throttle(1 / self._delay)
        iteration = await self._call(index, item)
        context.note(name, list(iteration))
        if not self._is_pure:
            await context.commit()
        return iteration

    async def _call(self, index: int, item: Any) -> Iteration:
        context, unit = self._context, self._unit
        try:
            extras = {unit.counter: index + unit.first}
            output = await call_function(context, self._code, item, extras, self._in_main_process)
            if isinstance(output, Lazy):
                output = await context.in_thread(output.load)
        except Failure as failure:
            return _failed(failure, unit.at(index), self._keep_going)
        return Iteration(output, None, time())

    async def for_each(
        self, items: Iterable[Any], concurrency: int, take: Callable[[int, Any, Iteration], None], ahead: int = 1000
    ) -> None:
        """`ahead` items are read at a time. With 1 they may be large, and so go to a cluster singly."""
        if (cluster := self._context.cluster) and ahead > 1 and await self._goes_in_portions():
            from levada.cluster.portions import Portions

            await Portions(_loaded(items), self._context.in_thread, self._send, take).go(concurrency, cluster.slots)
        else:
            await self._one_by_one(items, concurrency, take, ahead)

    async def _one_by_one(
        self, items: Iterable[Any], concurrency: int, take: Callable[[int, Any, Iteration], None], ahead: int
    ) -> None:
        """After a failure no pass starts, and those under way finish."""
        turns = asyncio.Semaphore(concurrency)
        started: deque[tuple[int, Any, asyncio.Task[Iteration | None]]] = deque()
        failures: list[Exception] = []

        async def one(index: int, item: Any) -> Iteration | None:
            try:
                return await self.run(index, item)
            except Exception as error:
                failures.append(error)
                return None
            finally:
                turns.release()

        def take_finished() -> None:
            while started and started[0][2].done() and (iteration := started[0][2].result()):
                take(*started.popleft()[:2], iteration)

        supply = _numbered(items)
        async with asyncio.TaskGroup() as group:
            while not (failures or self._context.halted) and (some := await self._next(supply, ahead, failures)):
                for index, item in some:
                    await turns.acquire()
                    if failures or self._context.halted:
                        break
                    started.append((index, item, group.create_task(one(index, item))))
                    take_finished()
        if failures:
            raise failures[0]
        if self._context.halted:
            raise asyncio.CancelledError
        take_finished()

    async def _goes_in_portions(self) -> bool:
        """A write goes by itself, so that it is committed before the next one starts."""
        return self._is_pure and not self._delay and not await self._context.in_thread(self._may_stay)

    def _may_stay(self) -> bool:
        try:
            return functions.takes_context(self._code.load())
        except Failure:
            return False

    async def _send(self, portion: "Portion") -> "Done[Iteration]":
        from levada.cluster.portions import Done

        context = self._context
        if context.halted:
            raise asyncio.CancelledError
        names = [_name_of(*numbered) for numbered in portion]
        if known := list(takewhile(context.notes.__contains__, names)):
            return Done([Iteration(*context.notes[name]) for name in known])
        fresh = portion[: len(list(takewhile(lambda name: name not in context.notes, names)))]
        answer = await context.send(_call_each, fresh, self._code, self._unit, self._keep_going)
        for name, iteration in zip(names, answer["iterations"], strict=False):
            context.note(name, iteration)
        if answer["failure"]:
            raise Failure(**answer["failure"])
        return Done([Iteration(*iteration) for iteration in answer["iterations"]], answer["seconds"])

    async def _next(self, supply: Iterator[Any], count: int, failures: list[Exception]) -> list[tuple[int, Any]]:
        try:
            return await self._context.in_thread(lambda: list(islice(supply, count)))
        except Exception as error:
            failures.append(error)
            return []


def _call_each(portion: "Portion", code: UserCode, unit: Unit, keep_going: bool) -> dict[str, Any]:
    """On a worker. The passes before one that fails are given too, so that a resume need not repeat them."""
    from levada.cluster.portions import Stopwatch

    iterations, failure, stopwatch = [], None, Stopwatch()
    try:
        for index, item in stopwatch.within_time(portion):
            try:
                output = loaded(functions.call_and_wait(item, code, {unit.counter: index + unit.first}))
                iterations.append([output, None, time()])
            except (Exception, SystemExit) as error:
                iterations.append(list(_failed(user_failure(error), unit.at(index), keep_going)))
    except Failure as met:
        failure = {"message": met.message, "code": met.code, "output": met.output, "retryable": met.retryable}
    return {"iterations": iterations, "failure": failure, "seconds": stopwatch.seconds}


def _name_of(index: int, item: Any) -> str:
    """A pass is known by its item too: if a resume meets other items at this place, they have not been done."""
    return f"{index} {blake2b(codec.encode(item), digest_size=8).hexdigest()}"


def _failed(failure: Failure, where: str, keep_going: bool) -> Iteration:
    if not keep_going or failure.code in _NEVER_PASSED_OVER:
        raise user_failure(failure, where) from None
    return Iteration(None, {"step": None, "code": failure.code, "message": failure.message}, time())


def _loaded(items: Iterable[Any]) -> Iterator[Any]:
    """A generator, so that a table is not touched before the first read."""
    yield from map(loaded, items)


def _numbered(items: Iterable[Any]) -> Iterator[tuple[int, Any]]:
    return enumerate(_loaded(items))
