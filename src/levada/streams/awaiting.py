"""Calling users' `async` methods from a loop that is not."""

import asyncio
import inspect
import sys
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Awaitable, Callable, Iterable, Iterator
from contextlib import suppress
from types import AsyncGeneratorType, CoroutineType, GeneratorType
from typing import Any

from levada.data.work import current_work
from levada.problems import Failure

_YIELDING = frozenset({GeneratorType, AsyncGeneratorType})


class Awaiter:
    """One event loop for all methods of a segment, so that a client opened by `start` serves the others."""

    def __init__(self) -> None:
        self._loop: asyncio.AbstractEventLoop | None = None

    def plain(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """The function itself, unless it is async, or a decorator's wrapper of one that is."""
        forms = function, type(function).__call__, inspect.unwrap(function)
        if any(inspect.iscoroutinefunction(form) or inspect.isasyncgenfunction(form) for form in forms):
            return lambda *arguments: self.awaited(function(*arguments))
        return function

    def awaited(self, result: Any) -> Any:
        if inspect.isasyncgen(result):
            return self._each(result)
        return self._wait(result) if inspect.isawaitable(result) else result

    def source(self, result: Any) -> Any:
        """What `extract` has given, as something that a plain loop can read."""
        result = self.awaited(result)
        is_only_async = isinstance(result, AsyncIterable) and not isinstance(result, Iterable)
        return self._each(aiter(result)) if is_only_async else result

    def finished(self, result: Any) -> Any:
        """Of a call whose result goes no further, so that work left undone in it would never show."""
        # A future is under way by itself, and may be another loop's.
        if type(result) is CoroutineType:
            return self._wait(result)
        if type(result) in _YIELDING:
            raise Failure("the method yields, so none of it has run; only extract and debulk may yield")
        return result

    def keeps(self, verdict: Any) -> bool:
        """Whether a filter's result keeps the item. Comparing NumPy's numbers gives a `False` of its own."""
        verdict = self.finished(verdict)
        numpy_false = getattr(sys.modules.get("numpy"), "False_", False)
        return verdict is not None and verdict is not False and verdict is not numpy_false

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

    def _each(self, items: AsyncIterator[Any]) -> Iterator[Any]:
        try:
            with suppress(StopAsyncIteration):
                while True:
                    yield self._wait(anext(items))
        finally:
            if self._loop and isinstance(items, AsyncGenerator):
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
