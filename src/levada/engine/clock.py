"""Time, as runs see it. Every wait, pause and deadline goes through a `Clock`, so that tests can skip ahead."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from levada.problems import Failure

LONGEST_SLEEP_SECONDS = 30
"""The event loop's own clock stands still while a machine is suspended, so a timer looks at the real one this often."""


class Timer:
    def __init__(self, clock: "Clock", when: float, callback: Callable[[], object]) -> None:
        self.when = when
        self._clock = clock
        self._callback = callback
        self._handle: asyncio.Handle = asyncio.get_running_loop().call_soon(self.check)
        clock.timers.add(self)

    def check(self) -> None:
        self._handle.cancel()
        left = self.when - self._clock.now()
        if left > 0:
            self._handle = asyncio.get_running_loop().call_later(min(left, LONGEST_SLEEP_SECONDS), self.check)
        else:
            self._clock.timers.discard(self)
            self._callback()

    def cancel(self) -> None:
        self._handle.cancel()
        self._clock.timers.discard(self)


class Clock:
    def __init__(self) -> None:
        self.timers: set[Timer] = set()
        self.now: Callable[[], float] = time.time
        """Seconds since 1970."""

    def all_idle(self) -> None:
        """Called when every run is waiting."""

    @asynccontextmanager
    async def deadline(self, start: float, seconds: float, what: str) -> AsyncIterator[None]:
        """Cancel the block `seconds` after `start`, and fail as `timeout`."""
        try:
            async with asyncio.timeout(None) as limit:
                timer = Timer(self, start + seconds, lambda: limit.reschedule(0))
                try:
                    yield
                finally:
                    timer.cancel()
        except TimeoutError:
            if not limit.expired():
                raise
            raise Failure(f"{what} did not end within its timeout of {seconds:g} s", "timeout") from None
