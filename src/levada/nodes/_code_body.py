"""A body that is a Python function. Each pass is journaled, and one that has finished never runs again."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from hashlib import blake2b
from itertools import islice
from time import time
from typing import Any

from levada.data import codec
from levada.data.lazy import Lazy, loaded
from levada.node import Context, Failure, Iteration
from levada.nodes._calls import call_function
from levada.nodes._passes import Unit
from levada.workers import UserCode, user_failure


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
        # A pass is known by its item too: if a resume meets other items at this place, they have not been done.
        name = f"{index} {blake2b(codec.encode(item), digest_size=8).hexdigest()}"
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
            if not self._keep_going or failure.code == "invalid_config":
                raise user_failure(failure, unit.at(index)) from None
            return Iteration(None, {"step": None, "code": failure.code, "message": failure.message}, time())
        return Iteration(output, None, time())

    async def for_each(
        self, items: Iterable[Any], concurrency: int, take: Callable[[int, Any, Iteration], None], ahead: int = 1000
    ) -> None:
        """`ahead` items are read at a time. After a failure no pass starts, and those under way finish."""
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

    async def _next(self, supply: Iterator[Any], count: int, failures: list[Exception]) -> list[tuple[int, Any]]:
        try:
            return await self._context.in_thread(lambda: list(islice(supply, count)))
        except Exception as error:
            failures.append(error)
            return []


def _numbered(items: Iterable[Any]) -> Iterator[tuple[int, Any]]:
    for index, item in enumerate(items):
        yield index, loaded(item)
