"""The Dask worker's side. It opens no call and no answer: both pass through it to a process of the pool."""

import asyncio
import pickle
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from levada.cluster.failures import mismatch, versions
from levada.cluster.modules import unpack_into
from levada.cluster.prints import sealing
from levada.data.work import Cancelled, Work
from levada.problems import Failure
from levada.workers import Log, Worker, lease_blocking
from levada.workers.folders import relocate
from levada.workers.prints import bounded
from levada.workers.serving import answer_whole, refusal

_WATCH_SECONDS = 0.05
_unpacking = threading.Lock()


class Order(NamedTuple):
    """What a task needs to know beside its call."""

    key: str
    client: str
    """Names the coordinator's topic for prints, and its modules at the scheduler."""
    folder: str
    digest: str
    is_on_path: bool
    once: bool
    """If so, a queue that is named by the key holds one ticket."""
    prints_key: bytes


def host(expected: str, order: bytes, call: bytes) -> bytes | None:
    """A task. None if an earlier try has had its ticket. Every release must keep this name and these parameters."""
    from distributed import get_worker

    dask_worker: Any = get_worker()
    try:
        if expected != versions():
            raise mismatch(f"the worker at {dask_worker.address} has {versions()}", expected)
        ordered, work = Order(*pickle.loads(order)), Work()
        with watched(dask_worker, ordered.key, work):
            return work.run(lambda: _make(dask_worker, ordered, call))
    except Failure as failure:
        return bytes(refusal(failure))
    except Cancelled:
        return None


def _make(dask_worker: Any, order: Order, call: bytes) -> bytes | None:
    log = bounded(log_for(dask_worker, order))
    with process_for(dask_worker, order, log) as process:
        if order.once and not _ask(dask_worker, dask_worker.scheduler.queue_get, name=order.key, batch=True):
            return None
        process.submit(answer_whole, call)
        answered: bytes = process.result()
        return answered


def log_for(dask_worker: Any, order: Order) -> Log:
    return sealing(order.prints_key, lambda line: dask_worker.log_event(order.client, [order.key, line]))


@contextmanager
def process_for(dask_worker: Any, order: Order, log: Log) -> Iterator[Worker]:
    """A process of the pool that imports this version of the folder's modules, and has never had any other."""
    place = Path(dask_worker.local_directory, "levada", order.digest)
    with _unpacking:
        if not place.exists():
            keys = ["levada", order.client, order.digest]
            unpack_into(place, _ask(dask_worker, dask_worker.scheduler.get_metadata, keys=keys))
    with lease_blocking(log, purpose=(order.folder, place, order.is_on_path)) as process:
        process.submit(relocate, order.folder, str(place), order.is_on_path)
        process.result()
        yield process


@contextmanager
def watched(dask_worker: Any, key: str, work: Work) -> Iterator[None]:
    """Cancels the work once nobody wants the task. Dask only marks such a task, and lets its thread run on."""

    def is_wanted() -> bool:
        task = dask_worker.state.tasks.get(key)
        is_closing = dask_worker.status.name in ("closing", "closed", "failed")
        return task is not None and task.state != "cancelled" and not is_closing

    async def watch() -> None:
        while is_wanted():  # noqa: ASYNC110 (Dask has no event for it)
            await asyncio.sleep(_WATCH_SECONDS)
        work.cancel()

    watching = asyncio.run_coroutine_threadsafe(watch(), dask_worker.loop.asyncio_loop)
    try:
        yield
    finally:
        watching.cancel()


def _ask(dask_worker: Any, request: Callable[..., Any], **arguments: Any) -> Any:
    return asyncio.run_coroutine_threadsafe(request(**arguments), dask_worker.loop.asyncio_loop).result()
