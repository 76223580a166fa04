"""A clock that stands still while runs work, and skips ahead when they all wait."""

import asyncio
from collections.abc import Callable

from levada.engine.clock import Clock, Timer


class VirtualClock(Clock):
    def __init__(self, start: float) -> None:
        super().__init__()
        self._moment = start
        self.now = lambda: self._moment
        self.timers = self._timers = _Timers(self._watch)
        self.on_standstill: Callable[[], None] = lambda: None
        """Called when every run waits, and no passing of time would change that."""

    def all_idle(self) -> None:
        if self.timers:
            self._skip_to(min(timer.when for timer in self.timers))
        else:
            self.on_standstill()

    def _skip_to(self, moment: float) -> None:
        self._moment = max(self._moment, moment)
        for timer in sorted((timer for timer in self.timers if timer.when <= moment), key=self._timers.rank):
            if timer in self.timers:
                timer.check()

    def _watch(self, timer: Timer) -> None:
        """Work that really takes as long as its timeout must still be stopped by it."""

        def catch_up() -> None:
            if timer in self.timers:
                self._skip_to(timer.when)

        asyncio.get_running_loop().call_later(timer.when - self._moment, catch_up)


class _Timers(set[Timer]):
    """Of timers for one moment the older fires first, so a deadline beats the wait within it, as in real time."""

    def __init__(self, on_add: Callable[[Timer], None]) -> None:
        super().__init__()
        self._on_add = on_add
        self._positions: dict[Timer, int] = {}

    def add(self, timer: Timer) -> None:
        super().add(timer)
        self._positions[timer] = len(self._positions)
        self._on_add(timer)

    def rank(self, timer: Timer) -> tuple[float, int]:
        return timer.when, self._positions[timer]
