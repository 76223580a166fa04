"""Blocking work, off the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from levada.data.work import Work

T = TypeVar("T")

GRACE_SECONDS = 5
"""How long a cancelled step is given to notice."""
_POLL_SECONDS = 0.01

# Threads are made as they are needed. Many may be only queuing for the memory budget.
_pool = ThreadPoolExecutor(max_workers=256, thread_name_prefix="levada")


async def in_thread(function: Callable[[], T], work: Work) -> T:
    """Cancelling this interrupts the work, and waits until it has stopped."""
    loop = asyncio.get_running_loop()
    outcome: asyncio.Future[T] = loop.create_future()

    def deliver(setter: Callable[[Any], None], value: Any) -> None:
        if not outcome.done():
            setter(value)

    def job() -> None:
        answer: tuple[Callable[[Any], None], Any]
        try:
            answer = outcome.set_result, work.run(function)
        except (StopIteration, SystemExit) as error:
            answer = outcome.set_exception, RuntimeError(f"the code raised {error!r}")
        except BaseException as error:
            answer = outcome.set_exception, error
        if not work.cancelled:
            with suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(deliver, *answer)

    running = _pool.submit(job)
    try:
        return await outcome
    except asyncio.CancelledError:
        running.cancel()
        for _ in range(int(GRACE_SECONDS / _POLL_SECONDS)):
            work.cancel()
            if running.done():
                break
            await asyncio.sleep(_POLL_SECONDS)
        raise
