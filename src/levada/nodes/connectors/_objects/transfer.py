"""What transfers in either direction need: a local folder for the copies, and a bound on how many go at once."""

import asyncio
import hashlib
import shutil
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TypeVar

from levada.data.disk import disk_failure
from levada.data.work import current_work
from levada.node import Context

T = TypeVar("T")


def own_name(context: Context) -> str:
    """A name that is the same over this step's retries and resumes, and no other step's."""
    return hashlib.sha256(context.key.encode()).hexdigest()[:32]


@asynccontextmanager
async def copies(context: Context) -> AsyncIterator[Path]:
    """An empty folder among the run's files, for the length of the block. A resume clears what a kill left in it."""
    folder = await context.in_thread(lambda: current_work().folder) / f"{own_name(context)}.copies"
    try:
        await asyncio.to_thread(_make_empty, folder)
        yield folder
    except OSError as error:
        raise disk_failure(error, "write", folder) from None
    finally:
        await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)


def _make_empty(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)


async def for_each(items: Iterable[T], act: Callable[[T], Awaitable[None]], concurrency: int) -> None:
    """The first failure stops the rest, and is raised once they have stopped."""
    pending = iter(items)

    async def work() -> None:
        for item in pending:
            await act(item)

    try:
        async with asyncio.TaskGroup() as tasks:
            for _ in range(concurrency):
                tasks.create_task(work())
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
