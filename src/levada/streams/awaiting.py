"""Calling users' `async` methods from a loop that is not."""

import asyncio
import inspect
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator
from contextlib import suppress
from typing import Any

from levada.data.work import current_work


class Awaiter:
    """One event loop for all methods of a segment, so that a client opened by `start` serves the others."""

    def __init__(self) -> None:
        self._loop: asyncio.AbstractEventLoop | None = None

    def plain(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """The function itself, unless it is async."""
        forms = function, type(function).__call__
        if any(map(inspect.iscoroutinefunction, forms)):
            return lambda *arguments: self._wait(function(*arguments))
        if any(map(inspect.isasyncgenfunction, forms)):
            return lambda *arguments: self._each(function(*arguments))
        return function

    def _wait(self, work: Awaitable[Any]) -> Any:
        loop = self._loop = self._loop or asyncio.new_event_loop()
        task = asyncio.ensure_future(work, loop=loop)
        # What runs after a cancel is clearing up, and is left to finish.
        if current_work().cancelled:
            return loop.run_until_complete(task)

        def interrupt() -> None:
            loop.call_soon_threadsafe(lambda: task.cancelling() or task.cancel())

        with current_work().interruptible(interrupt):
            return loop.run_until_complete(task)

    def _each(self, items: AsyncGenerator[Any, None]) -> Iterator[Any]:
        try:
            with suppress(StopAsyncIteration):
                while True:
                    yield self._wait(anext(items))
        finally:
            if self._loop:
                self._wait(items.aclose())

    def close(self) -> None:
        if loop := self._loop:
            for task in (left := asyncio.all_tasks(loop)):
                task.cancel()
            if left:
                loop.run_until_complete(asyncio.wait(left))
            loop.run_until_complete(loop.shutdown_asyncgens())
            loop.close()
            self._loop = None
