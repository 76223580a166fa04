"""What the runs of one engine share: open resources, and rate limits."""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncGenerator, Callable, Hashable
from contextlib import AbstractAsyncContextManager
from typing import Any, TypeVar

T = TypeVar("T")


class Shared:
    def __init__(self) -> None:
        self._open: dict[Hashable, tuple[Any, AsyncGenerator[Any, None]]] = {}
        self._turns: defaultdict[Hashable, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._last_call: dict[Hashable, float] = {}

    async def resource(self, key: Hashable, open: Callable[[], AbstractAsyncContextManager[T]]) -> T:
        if key not in self._open:
            async with self._turns["open", key]:
                if key not in self._open:
                    holder = _held(open())
                    self._open[key] = await anext(holder), holder
        resource: T = self._open[key][0]
        return resource

    async def throttle(self, key: Hashable, rate: float) -> None:
        """Calls are spaced evenly, so no stretch of time holds more than its share."""
        async with self._turns["call", key]:
            early = self._last_call.get(key, -1 / rate) + 1 / rate - time.monotonic()
            # Counting from when the call was due, not from when the sleep ended, keeps a high rate from drifting.
            self._last_call[key] = time.monotonic() + max(0, early)
            if early > 0:
                await asyncio.sleep(early)


async def _held(resource: AbstractAsyncContextManager[T]) -> AsyncGenerator[T, None]:
    """An event loop closes its async generators as it ends, so this needs no call from whoever owns the loop."""
    async with resource as opened:
        yield opened
