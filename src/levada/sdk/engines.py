"""The engines behind `Flow.run`: one store for each home and database, and one engine for each loop and cluster."""

import asyncio
import atexit
import os
import threading
from collections.abc import Coroutine
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from contextvars import copy_context
from typing import TYPE_CHECKING, Any, TypeVar

from levada.data.home import default_home
from levada.engine.engine import Engine
from levada.engine.result import Run
from levada.engine.run import ActiveRun
from levada.flow.importing import stop_if_importing
from levada.problems import Invalid
from levada.store.pruning import prune_if_due
from levada.store.store import Store, default_url

if TYPE_CHECKING:
    from levada.cluster import Cluster

T = TypeVar("T")

_INTERRUPT_SECONDS = 0.1
"""An interrupt that another thread receives is noticed only between waits."""

_stores: dict[tuple[int, str, str | None], Store] = {}
_engines: dict[tuple[asyncio.AbstractEventLoop, Store, "Cluster | None"], Engine] = {}
_lock = threading.Lock()


def current_store() -> Store:
    # A forked process must not use its parent's connections, nor pass for the owner of its runs.
    key = os.getpid(), default_home(), default_url()
    with _lock:
        if key not in _stores:
            _stores[key] = Store(*key[1:])
        return _stores[key]


async def reached(address: str | None) -> "Cluster | None":
    """The cluster at this address, else at LEVADA_CLUSTER; none if that is empty. Raises `Invalid`."""
    if address is None:
        address = os.environ.get("LEVADA_CLUSTER", "")
    if address == "":
        return None
    if not isinstance(address, str):
        raise Invalid(f'cluster must be a scheduler\'s address, such as "tcp://host:8786", not {address!r}')
    from levada.cluster import cluster_at

    stop_if_importing()
    cluster = cluster_at(address)
    await cluster.reach()
    return cluster


def current_engine(cluster: "Cluster | None" = None) -> Engine:
    stop_if_importing()
    key = asyncio.get_running_loop(), current_store(), cluster
    with _lock:
        if key not in _engines:
            for closed in [other for other in _engines if other[0].is_closed()]:
                del _engines[closed]
            prune_if_due(key[1])
            _engines[key] = Engine(key[1], cluster=cluster)
        return _engines[key]


@atexit.register
def close_stores() -> None:
    with _lock:
        while _stores:
            (process, *_), store = _stores.popitem()
            if process == os.getpid():
                store.close()


async def outcome(run: ActiveRun) -> Run:
    """Wait for a run. Cancelling the caller cancels the run."""
    try:
        return await asyncio.shield(run.task)
    except asyncio.CancelledError:
        run.cancel()
        await asyncio.wait([run.task])
        raise


def blocking(work: Coroutine[Any, Any, T]) -> T:
    """The one way from blocking code into the engine. It also works where a loop is running, as in a notebook."""

    async def to_the_end() -> T:
        result = await work
        with _lock:
            engines = [engine for key, engine in _engines.items() if key[0] is asyncio.get_running_loop()]
        for engine in engines:
            await engine.drain()
        return result

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        return _beside_the_running_loop(to_the_end())
    return asyncio.run(to_the_end())


def _beside_the_running_loop(work: Coroutine[Any, Any, T]) -> T:
    """Ctrl-C cancels the work, and is raised once that has stopped."""
    started: Future[asyncio.Task[Any]] = Future()

    async def announced() -> T:
        task = asyncio.current_task()
        assert task
        started.set_result(task)
        return await work

    with ThreadPoolExecutor(1) as thread:
        result = thread.submit(copy_context().run, asyncio.run, announced())
        try:
            while not wait([result], _INTERRUPT_SECONDS).done:
                pass
        except KeyboardInterrupt:
            task = started.result()
            with suppress(RuntimeError):
                task.get_loop().call_soon_threadsafe(task.cancel)
            raise
        return result.result()
