"""Blocking work, off the event loop."""

import asyncio
import os
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from levada.data.work import Work

T = TypeVar("T")

GRACE_SECONDS = 5
"""How long a cancelled step is given to notice."""
_POLL_SECONDS = 0.01


class _Pool:
    """Threads, as many as there are jobs that block.

    `ThreadPoolExecutor` wakes a thread for each job, which then all fight for the interpreter, and that halves the
    rate of short steps. Here one thread is called at a time, by whoever is about to leave jobs waiting.
    """

    def __init__(self) -> None:
        self._jobs: deque[Callable[[], None]] = deque()
        self._sleepers: list[threading.Lock] = []
        self._is_called = False
        self._lock = threading.Lock()

    def submit(self, job: Callable[[], None]) -> None:
        with self._lock:
            self._jobs.append(job)
            self._call_one()

    def _call_one(self) -> None:
        if self._jobs and not self._is_called:
            if self._sleepers:
                self._sleepers.pop().release()
            else:
                threading.Thread(target=self._serve, name="levada", daemon=True).start()
            self._is_called = True

    def _serve(self) -> None:
        bell = threading.Lock()
        while bell.acquire():
            with self._lock:
                self._is_called = False
            while self._do_one(bell):
                pass

    def _do_one(self, bell: threading.Lock) -> bool:
        with self._lock:
            if not self._jobs:
                self._sleepers.append(bell)
                return False
            job = self._jobs.popleft()
            self._call_one()
        job()
        return True


_pool = _Pool()
os.register_at_fork(after_in_child=_pool.__init__)  # type: ignore[misc]


class Threads:
    """The way from one event loop to the threads and back."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._answers: deque[tuple[asyncio.Future[Any], Any, BaseException | None]] = deque()
        self._is_told = False

    async def call(self, function: Callable[[], T], work: Work) -> T:
        """Cancelling this interrupts the work, and waits until it has stopped."""
        outcome: asyncio.Future[T] = self._loop.create_future()
        has_ended = False

        def job() -> None:
            nonlocal has_ended
            try:
                work.checkpoint()
                self._answer(outcome, work.run(function), None)
            except (StopIteration, SystemExit) as error:
                self._answer(outcome, None, RuntimeError(f"the code raised {error!r}"))
            except BaseException as error:
                self._answer(outcome, None, error)
            has_ended = True

        _pool.submit(job)
        try:
            return await outcome
        except asyncio.CancelledError:
            for _ in range(int(GRACE_SECONDS / _POLL_SECONDS)):
                work.cancel()
                if has_ended:
                    break
                await asyncio.sleep(_POLL_SECONDS)
            raise

    def _answer(self, outcome: "asyncio.Future[Any]", result: Any, error: BaseException | None) -> None:
        self._answers.append((outcome, result, error))
        if not self._is_told:
            self._is_told = True
            with suppress(RuntimeError):  # The loop has closed.
                self._loop.call_soon_threadsafe(self._deliver)

    def _deliver(self) -> None:
        self._is_told = False
        while self._answers:
            outcome, result, error = self._answers.popleft()
            if not outcome.done():
                outcome.set_exception(error) if error else outcome.set_result(result)
