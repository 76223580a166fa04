"""What runs share: open resources, and rate limits."""

import asyncio
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Hashable
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from typing import Any, TypeVar

T = TypeVar("T")

_last_turns: dict[Hashable, float] = {}
_taking_turn = threading.Lock()


class Shared:
    """For one event loop."""

    def __init__(self) -> None:
        self._open: dict[Hashable, Any] = {}
        self._stack = AsyncExitStack()
        self._closer: asyncio.Task[None] | None = None
        self._locks: defaultdict[Hashable, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def resource(self, key: Hashable, open: Callable[[], AbstractAsyncContextManager[T]]) -> T:
        if key not in self._open:
            self._closer = self._closer or asyncio.create_task(self._close_at_the_end())
            await asyncio.sleep(0)
            async with self._locks["open", key]:
                if key not in self._open:
                    self._open[key] = await self._stack.enter_async_context(open())
        resource: T = self._open[key]
        return resource

    async def _close_at_the_end(self) -> None:
        """An event loop cancels its tasks as it ends, so this needs no call from whoever owns the loop."""
        async with self._stack:
            await asyncio.Future()

    async def throttle(self, key: Hashable, rate: float) -> None:
        """Calls are spaced evenly, over every event loop of the process."""
        async with self._locks["call", key]:
            with _taking_turn:
                now = time.monotonic()
                # Counting from when a call was due, not from when its sleep ended, keeps a high rate from drifting.
                turn = _last_turns[key] = max(now, _last_turns.get(key, -1 / rate) + 1 / rate)
            if turn > now:
                await asyncio.sleep(turn - now)
