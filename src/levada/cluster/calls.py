"""`Cluster`: calls that are made on a Dask cluster, from any thread or event loop."""

import asyncio
import atexit
import os
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import CancelledError, Future
from typing import TYPE_CHECKING, Any, TypeVar

from levada.data.work import Cancelled, current_work
from levada.problems import Failure, Invalid, require
from levada.workers import Log
from levada.workers.messages import LENGTH, pack, unpack

if TYPE_CHECKING:
    from levada.cluster.connection import Connection

T = TypeVar("T")
Folder = str | os.PathLike[str]

_clusters: dict[str, "Cluster"] = {}
_lock = threading.Lock()
os.register_at_fork(after_in_child=_clusters.clear)


def cluster_at(address: str) -> "Cluster":
    """This process's one `Cluster` for a scheduler's address."""
    with _lock:
        if address not in _clusters:
            _clusters[address] = Cluster(address)
        return _clusters[address]


@atexit.register
def close_clusters() -> None:
    with _lock:
        while _clusters:
            _clusters.popitem()[1].close()


class Handle:
    """A call that is under way."""

    def __init__(self, answer: Future[bytes]) -> None:
        self.answer = answer

    def result(self) -> Any:
        """In a thread: wait for it. Cancelling the thread's work cancels the call."""
        try:
            with current_work().interruptible(self.cancel):
                return _opened(self.answer.result())
        except CancelledError:
            raise Cancelled from None
        finally:
            self.cancel()

    def cancel(self) -> None:
        """From any thread. The process that makes the call is killed soon after."""
        self.answer.cancel()


class Cluster:
    """Dask's client has a thread and an event loop of its own, so that a busy engine never looks dead to Dask."""

    def __init__(self, address: str) -> None:
        self.address = address
        self._connection: Connection | None = None
        self._opening: asyncio.Task[Connection] | None = None
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="levada-cluster", daemon=True)
        self._thread.start()

    @property
    def slots(self) -> int:
        """How many calls the workers can make at once, as last heard; at least 1."""
        return max(1, self._connection.threads if self._connection else 1)

    async def reach(self) -> None:
        """Connect, before anything runs. Raises `Invalid` if that cannot be done."""
        try:
            await asyncio.wrap_future(self.start(self.connection()))
        except Failure as failure:
            raise Invalid(failure.message) from None

    async def call(
        self, function: Callable[..., T], *arguments: Any, folder: Folder, log: Log, once: bool = False
    ) -> T:
        """`function(*arguments)`, in a process on a worker, where the Python modules of `folder` can be imported.

        What it raises comes back as a `Failure`, and what it prints goes to `log`. Cancelling this kills that process.
        If the worker dies the call is made again on another; with `once`, `WorkerLost` is raised instead.
        """
        loop = asyncio.get_running_loop()

        def on_this_loop(line: str) -> None:
            loop.call_soon_threadsafe(log, line)

        handle = self.submit(function, *arguments, folder=folder, log=on_this_loop, once=once)
        result: T = _opened(await asyncio.wrap_future(handle.answer))
        return result

    def submit(
        self, function: Callable[..., Any], *arguments: Any, folder: Folder, log: Log, once: bool = False
    ) -> Handle:
        """As `call`, for threads. It does not wait, and `log` is called from another thread."""
        call = bytes(pack((function, arguments), "the code or its input")[LENGTH.size :])
        absolute = os.path.abspath(folder)

        async def make() -> bytes:
            return await (await self.connection()).make(call, absolute, log, once)

        return Handle(self.start(make()))

    def start(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        """Run something on the client's event loop."""
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    async def connection(self) -> "Connection":
        """On the client's event loop. One that was lost is made anew."""
        if self._connection and not self._connection.is_lost:
            return self._connection
        if self._opening is None or self._opening.done():
            self._opening = asyncio.create_task(self._open())
        return await asyncio.shield(self._opening)

    async def _open(self) -> "Connection":
        try:
            require("cluster", "distributed")
        except Failure as failure:
            raise Failure(f"a cluster {failure.message}", failure.code) from None
        from levada.cluster.connection import Connection

        if self._connection:
            await self._connection.close()
        self._connection = await Connection.open(self.address)
        return self._connection

    def close(self) -> None:
        self.start(self._close()).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _close(self) -> None:
        if self._connection:
            await self._connection.close()
        if others := asyncio.all_tasks() - {asyncio.current_task()}:
            for task in others:
                task.cancel()
            await asyncio.wait(others, timeout=2)


def _opened(answer: bytes) -> Any:
    result, failure = unpack(answer[LENGTH.size :], "the result")
    if failure:
        raise Failure(**failure)
    return result
