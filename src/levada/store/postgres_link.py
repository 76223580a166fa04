"""A connection to PostgreSQL that is made again when it is lost, and that notices a server which has gone silent."""

import threading
from collections.abc import Callable, Generator
from typing import Any

import psycopg
from psycopg.errors import ConnectionTimeout

from levada.store.database import T

_LOOK_SECONDS = 0.1


class Session(psycopg.Connection[Any]):
    silence_seconds = float("inf")
    """How long the server may take to answer. TCP cannot tell a server that hangs from one that works."""

    def wait(self, gen: Generator[Any, Any, T], *_: Any, **__: Any) -> T:
        return super().wait(self._watched(gen), _LOOK_SECONDS)

    def _watched(self, exchange: Generator[Any, Any, T]) -> Generator[Any, Any, T]:
        # Counted in looks, since the clock also runs while this process is held up.
        silent_looks, ready = 0, None
        try:
            while silent_looks * _LOOK_SECONDS < self.silence_seconds:
                ready = yield exchange.send(ready)
                silent_looks = 0 if ready else silent_looks + 1
        except StopIteration as end:
            result: T = end.value
            return result
        self.close()
        raise ConnectionTimeout(f"it has not answered for {self.silence_seconds:g} s")


class Link:
    """Whoever uses it holds `lock`."""

    def __init__(self, connect: Callable[[], Session], silence_seconds: float) -> None:
        self.lock = threading.RLock()
        self._connect = connect
        self._silence_seconds = silence_seconds
        self._session: Session | None = None

    def attempt(self, repeatable: Callable[[Session], T]) -> T:
        """A connection that broke while it was idle says nothing of the server now, so a new one is tried."""
        if self._session and not self._session.closed:
            try:
                return repeatable(self._session)
            except psycopg.Error as error:
                if isinstance(error, ConnectionTimeout) or not self._session.closed:
                    raise
        self.close()
        self._session = self._connect()
        self._session.silence_seconds = self._silence_seconds
        return repeatable(self._session)

    def close(self) -> None:
        if self._session:
            self._session.close()
