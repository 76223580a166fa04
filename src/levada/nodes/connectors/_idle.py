"""`Idle`: connections that are kept for the next step."""

import asyncio
from collections.abc import Callable
from typing import Generic, Self, TypeVar

IDLE_SECONDS = 10
T = TypeVar("T")


class Idle(Generic[T]):
    """Each is closed when nobody has taken it for a while, or at the end of the block."""

    def __init__(self, most: int, close: Callable[[T], None]) -> None:
        self.turns = asyncio.Semaphore(most)
        """To be held while a connection is in use."""
        self._close = close
        self._timers: dict[T, asyncio.TimerHandle] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        for connection in list(self._timers):
            self._retire(connection)
        # Sockets close on the loop's next turn.
        await asyncio.sleep(0)

    def take(self) -> T | None:
        if not self._timers:
            return None
        connection, timer = self._timers.popitem()
        timer.cancel()
        return connection

    def keep(self, connection: T) -> None:
        self._timers[connection] = asyncio.get_running_loop().call_later(IDLE_SECONDS, self._retire, connection)

    def _retire(self, connection: T) -> None:
        self._timers.pop(connection).cancel()
        self._close(connection)
