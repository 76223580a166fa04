"""The process's one pool of warm workers."""

import asyncio
import atexit
import os
import sys
import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from weakref import WeakKeyDictionary

from levada.workers.prints import Log
from levada.workers.worker import Worker

MOST_IDLE = max(8, os.cpu_count() or 1)
MOST_LEASES = 4 * MOST_IDLE
"""Of one event loop, at once; the rest wait their turn. A thread may need several workers together, so none waits."""


class _Pool:
    def __init__(self) -> None:
        self._idle: list[tuple[Worker, object, object]] = []
        self._lock = threading.Lock()

    def take(self, surroundings: object, purpose: object) -> Worker:
        while True:
            with self._lock:
                at = len(self._idle) - 1
                while at >= 0 and self._idle[at][2] != purpose:
                    at -= 1
                if at < 0:
                    break
                worker, started_in, _ = self._idle.pop(at)
            if started_in == surroundings and worker.is_ready():
                return worker
            worker.end()
        return Worker()

    def give_back(self, worker: Worker, surroundings: object, purpose: object) -> None:
        if worker.is_ready():
            worker.print_to(lambda _: None)
            with self._lock:
                self._idle.append((worker, surroundings, purpose))
                if len(self._idle) <= MOST_IDLE:
                    return
                worker = self._idle.pop(0)[0]
        worker.end()

    def close(self) -> None:
        while self._idle:
            self._idle.pop()[0].retire()


_pool = _Pool()
_turns: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore] = WeakKeyDictionary()
atexit.register(_pool.close)
os.register_at_fork(after_in_child=_pool.__init__)  # type: ignore[misc]


@contextmanager
def lease_blocking(log: Log, purpose: object = None) -> Iterator[Worker]:
    """A worker for this thread alone. What it prints goes to `log`. One that is left in a call is ended.

    A worker serves one `purpose` all its life.
    """
    # Code must see the same there as here, so a worker that started before one of these changed is not used.
    # Decoding the environment would cost as much as a call does.
    surroundings = os.getcwd(), sys.path.copy(), os.environ._data.copy()  # type: ignore[attr-defined]
    worker = _pool.take(surroundings, purpose)
    worker.print_to(log)
    try:
        yield worker
    finally:
        _pool.give_back(worker, surroundings, purpose)


@asynccontextmanager
async def lease(log: Log) -> AsyncIterator[Worker]:
    """A worker for this task alone. What it prints goes to `log`."""
    loop = asyncio.get_running_loop()
    if loop not in _turns:
        _turns[loop] = asyncio.Semaphore(MOST_LEASES)
    async with _turns[loop]:
        with lease_blocking(log) as worker:
            yield worker
