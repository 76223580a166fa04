"""Going through items on a cluster. A task costs milliseconds, so each takes a portion: several items, done in turn."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Iterable, Iterator
from itertools import islice
from time import perf_counter
from typing import Any, Generic, NamedTuple, TypeVar

T = TypeVar("T")
Portion = list[tuple[int, Any]]
"""Items, each after its position."""

AIMED_SECONDS = 0.2
LONGEST_SECONDS = 1
"""A worker starts no further item after this long, so a crash loses little, and slow items are shared out anew."""
MOST_ITEMS = 500
_GROWTH = 4
_TASKS_PER_SLOT = 4
"""More would only wait at the scheduler. These keep busy the workers that join meanwhile, too."""


class Done(NamedTuple, Generic[T]):
    results: list[T]
    """For the first items of a portion: at least one."""
    seconds: float = 0
    """How long a worker took for them, if one did."""


class Stopwatch:
    """For the worker."""

    def __init__(self) -> None:
        self._started = perf_counter()

    @property
    def seconds(self) -> float:
        return perf_counter() - self._started

    def within_time(self, portion: Portion) -> Iterator[tuple[int, Any]]:
        for numbered in portion:
            yield numbered
            if self.seconds > LONGEST_SECONDS:
                return


class Portions(Generic[T]):
    def __init__(
        self,
        items: Iterable[Any],
        in_thread: Callable[[Callable[[], Portion]], Awaitable[Portion]],
        do: Callable[[Portion], Awaitable[Done[T]]],
        take: Callable[[int, Any, T], None],
    ) -> None:
        """`take` gets the results in the order of the items."""
        self._unread = _numbered(items)
        self._in_thread = in_thread
        self._do = do
        self._take = take
        self._ready: deque[tuple[int, Any]] = deque()
        self._is_all_read = False
        self._reading = asyncio.Lock()
        self._early: dict[int, tuple[Any, T]] = {}
        self._due = 0
        self._size = 1

    async def go(self, concurrency: int, slots: int) -> None:
        """The first failure stops the other portions."""
        lanes = min(concurrency, _TASKS_PER_SLOT * max(slots, _TASKS_PER_SLOT))
        tasks = [asyncio.create_task(self._work(lanes)) for _ in range(lanes)]
        try:
            await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _work(self, lanes: int) -> None:
        while portion := await self._next(lanes):
            results, seconds = await self._do(portion)
            self._ready.extendleft(reversed(portion[len(results) :]))
            if seconds:
                fitting = int(len(results) * AIMED_SECONDS / seconds)
                self._size = max(1, min(fitting, self._size * _GROWTH, MOST_ITEMS))
            for (index, item), result in zip(portion, results, strict=False):
                self._early[index] = item, result
            while self._due in self._early:
                self._take(self._due, *self._early.pop(self._due))
                self._due += 1

    async def _next(self, lanes: int) -> Portion:
        async with self._reading:
            if len(self._ready) < self._size and not self._is_all_read:
                some = await self._in_thread(lambda: list(islice(self._unread, MOST_ITEMS)))
                self._is_all_read = len(some) < MOST_ITEMS
                self._ready += some
            left = len(self._ready)
            # The last items are shared out, so that the workers end together.
            share = -(-left // lanes) if self._is_all_read else left
            return [self._ready.popleft() for _ in range(min(self._size, share))]


def _numbered(items: Iterable[Any]) -> Iterator[tuple[int, Any]]:
    """A generator, so that a table is not touched before the first read."""
    yield from enumerate(items)
