"""One connection to a Dask scheduler. All of it runs on the cluster's own event loop."""

import asyncio
import logging
import operator
import os
import pickle
import pkgutil
import time
import uuid
import warnings
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Self

import dask.config
import distributed
from dask.task_spec import Task
from dask.utils import parse_timedelta

from levada.cluster.failures import WorkerLost, mismatch, unavailable, versions
from levada.cluster.hosting import Order
from levada.cluster.modules import is_on_path, modules_of
from levada.cluster.prints import opening
from levada.problems import Failure
from levada.workers import Log

_LOOK_SECONDS = 0.5
_CLOSING_SECONDS = 3
_LOST = "has lost its scheduler, or the scheduler does not answer"
_HOST = "levada.cluster.hosting:host"

# What these would say, with tracebacks, reaches the user as a failure.
logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
logging.getLogger("distributed.batched").setLevel(logging.CRITICAL)
warnings.filterwarnings("ignore", "Sending large graph", module="distributed")


class Connection:
    """Once lost it stays so: a scheduler that comes back knows nothing of its tasks, tickets and modules."""

    def __init__(self, address: str, client: Any, patience: float) -> None:
        self.address = address
        self.client = client
        self.threads = 0
        self.is_lost = False
        self._patience = patience
        self._stream = client.scheduler_comm
        self._staffed_at = time.monotonic()
        self._logs: dict[str, Log] = {}
        self._sent: set[str] = set()
        self._sending = asyncio.Lock()
        self._closing: asyncio.Future[None] | None = None
        client.subscribe_topic(client.id, self._hear)
        self._watching = asyncio.create_task(self._watch())

    @classmethod
    async def open(cls, address: str) -> Self:
        patience = float(parse_timedelta(dask.config.get("distributed.comm.timeouts.connect")))
        dask_client: Any = distributed.Client
        client = None
        try:
            client = dask_client(address, asynchronous=True, set_as_default=False, timeout=patience)
            await client
            threads = (await client.scheduler.identity(n_workers=0))["total_threads"]
        except BaseException as error:
            if client is not None:
                await client.close()
            if not isinstance(error, Exception):
                raise
            cause = str(error.__cause__ or error).rpartition(">: ")[2] or "it does not answer"
            hint = "check the address, that the scheduler runs, and Dask's settings for TLS"
            raise unavailable(address, f"cannot be reached ({cause}); {hint}") from None
        connection = cls(address, client, patience)
        connection.threads = threads
        return connection

    async def close(self) -> None:
        self._watching.cancel()
        if not self.is_lost:
            with suppress(OSError):
                await asyncio.wait_for(self.client.set_metadata(["levada", self.client.id], None), _CLOSING_SECONDS)
        await asyncio.wait([self._let_go()], timeout=_CLOSING_SECONDS)

    def _let_go(self) -> "asyncio.Future[None]":
        self.is_lost = True
        self._closing = self._closing or asyncio.ensure_future(self.client.close())
        return self._closing

    async def order(self, folder: str, once: bool = False) -> Order:
        """For a new task. The folder's modules are at the scheduler by then."""
        digest, archive = await asyncio.to_thread(modules_of, folder)
        async with self._sending:
            if digest not in self._sent:
                await self.client.set_metadata(["levada", self.client.id, digest], archive)
                self._sent.add(digest)
        key = f"levada-{uuid.uuid4().hex}"
        return Order(key, self.client.id, folder, digest, is_on_path(folder), once, prints_key=os.urandom(32))

    async def make(self, call: bytes, folder: str, log: Log, once: bool) -> bytes:
        """Gives the packed answer."""
        may_have_begun = asyncio.Event() if once else None
        return await self.unless_lost(self._make(call, folder, log, may_have_begun), may_have_begun)

    async def unless_lost(self, work: Coroutine[Any, Any, bytes], may_have_begun: asyncio.Event | None = None) -> bytes:
        """Whatever uses the scheduler runs within this, which fails it when the connection is lost."""
        working = asyncio.create_task(work)
        try:
            await asyncio.wait([working, self._watching], return_when=asyncio.FIRST_COMPLETED)
            if working.done() and not working.cancelled():
                with suppress(OSError, distributed.client.FutureCancelledError):
                    return working.result()
        finally:
            working.cancel()
        failure = unavailable(self.address, _LOST)
        raise WorkerLost(failure.message) if may_have_begun and may_have_begun.is_set() else failure

    async def _make(self, call: bytes, folder: str, log: Log, may_have_begun: asyncio.Event | None) -> bytes:
        """With `may_have_begun`, the call is made at most once."""
        once = may_have_begun is not None
        order = await self.order(folder, once)
        tickets: Any = distributed.Queue(order.key, self.client) if once else None  # type: ignore[no-untyped-call]
        try:
            if may_have_begun:
                await tickets
                await tickets.put(True)
                may_have_begun.set()
            with self.listening(order.key, opening(order.prints_key, log)):
                answer = await self.task(_HOST, order.key, versions(), pickle.dumps(tuple(order)), call)
            if answer is None:
                raise WorkerLost
            return answer
        except Failure as failure:
            # With the ticket back in our hands, no worker has begun the call, and none can.
            if once and failure.code == "cluster_unavailable" and not await tickets.get(batch=True):
                raise WorkerLost from None
            raise
        finally:
            if once:
                tickets.close()

    @contextmanager
    def listening(self, key: str, log: Log) -> Iterator[None]:
        """The lines that workers send under `key` go to `log`."""
        self._logs[key] = log
        try:
            yield
        finally:
            del self._logs[key]

    async def task(self, function: str, key: str, *arguments: Any, worker: str | None = None) -> bytes | None:
        """What `function`, as `module:name`, gives. None if the task is tied to a `worker` that is gone."""
        if self.client.status != "running":
            raise ConnectionError
        # By name, so that the scheduler needs no Levada, and a worker without it fails only this task.
        named = Task(None, pkgutil.resolve_name, function)
        future = self.client.submit(operator.call, named, *arguments, key=key, workers=[worker] if worker else None)
        result, began = asyncio.ensure_future(self._answer(future)), time.monotonic()
        try:
            while not (await asyncio.wait([result], timeout=_LOOK_SECONDS))[0]:
                # Dask would wait for ever, for a worker of that address or for any.
                if worker and not await self.client.scheduler.ncores(workers=[worker]):
                    return None
                if not self.threads:
                    self._bear_no_worker(since=max(began, self._staffed_at))
            return result.result()
        finally:
            result.cancel()
            future.release()

    async def running_workers(self) -> dict[str, int]:
        """The threads of each, by its address. Waits for there to be one."""
        began = time.monotonic()
        while not (threads := await self.client.scheduler.ncores_running()):
            self._bear_no_worker(since=began)
            await asyncio.sleep(_LOOK_SECONDS)
        return dict(threads)

    def _bear_no_worker(self, since: float) -> None:
        if time.monotonic() - since > self._patience:
            raise unavailable(self.address, f"has had no worker for {self._patience:g} s; start one")

    async def _answer(self, future: Any) -> bytes | None:
        try:
            answer: bytes | None = await future
        except distributed.KilledWorker:
            raise WorkerLost("the cluster lost one worker after another while they ran the code") from None
        except distributed.client.FutureCancelledError:
            raise ConnectionError from None
        except (ImportError, AttributeError) as error:
            raise mismatch(f"a worker has no Levada that can take work ({error})", versions()) from None
        except Exception as error:
            raise unavailable(self.address, f"could not run the code ({type(error).__name__}: {error})") from None
        return answer

    def _hear(self, event: tuple[float, Any]) -> None:
        """A task's lines take the same way as the news of its end, so all come before that."""
        match event[1]:
            case [key, line] if key in self._logs:
                self._logs[key](line)

    async def _watch(self) -> None:
        """Ends when the connection is lost."""
        with suppress(OSError):
            while self.client.scheduler_comm is self._stream:
                async with asyncio.timeout(self._patience):
                    self.threads = (await self.client.scheduler.identity(n_workers=0))["total_threads"]
                if self.threads:
                    self._staffed_at = time.monotonic()
                await asyncio.sleep(_LOOK_SECONDS)
        self._let_go()
