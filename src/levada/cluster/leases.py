"""A process on a Dask worker that lasts over several calls, and keeps its state between them.

One task holds the process, and each call is a task of its own. All are tied to that worker, so Dask reruns none of
them where the state is missing. A lease takes up one of the worker's threads only during a call.
"""

import asyncio
import os
import pickle
import random
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from levada.cluster.calls import Cluster, Folder, Handle
from levada.cluster.failures import WorkerLost, versions
from levada.cluster.prints import opening
from levada.problems import Failure
from levada.workers import Log
from levada.workers.messages import LENGTH, pack

_leases_on: Counter[str] = Counter()
"""Of this process, by the worker's address."""


@contextmanager
def lease_on(cluster: Cluster, folder: Folder, log: Log) -> Iterator["Lease"]:
    """In a thread. If the block raises, or the coordinator dies, the process is killed."""
    lease = Lease(cluster, os.path.abspath(folder), log)
    try:
        yield lease
        lease.give_back()
    finally:
        lease.end()


class Lease:
    """Takes one call at a time: `submit`, and then `result`. Once its process is lost, every call fails."""

    def __init__(self, cluster: Cluster, folder: str, log: Log) -> None:
        self._cluster = cluster
        self._calls = 0
        self._call: Handle | None = None
        self._is_held = asyncio.Event()
        self._holding: asyncio.Task[bytes] | None = None
        self._folder = folder
        self._log = log

    def submit(self, function: Callable[..., Any], *arguments: Any) -> None:
        self._send(bytes(pack((function, arguments), "the code or its input")[LENGTH.size :]))

    def result(self) -> Any:
        assert self._call
        return self._call.result()

    def give_back(self) -> None:
        """Let the worker keep the process warm. All work is done by now, so a loss no longer matters."""
        self._send(None)
        with suppress(Failure):
            self.result()

    def end(self) -> None:
        if self._call:
            self._call.cancel()
        self._cluster.start(self._let_go())

    async def _let_go(self) -> None:
        if self._holding:
            self._holding.cancel()
            await asyncio.gather(self._holding, return_exceptions=True)

    def _send(self, call: bytes | None) -> None:
        self._calls += 1
        self._call = Handle(self._cluster.start(self._make(self._calls, call)))

    async def _make(self, number: int, call: bytes | None) -> bytes:
        self._holding = self._holding or asyncio.create_task(self._hold())
        if not self._holding.done():
            making = asyncio.create_task(self._when_held(number, call))
            try:
                await asyncio.wait([making, self._holding], return_when=asyncio.FIRST_COMPLETED)
                if making.done():
                    return making.result()
            finally:
                making.cancel()
        return self._holding.result()

    async def _when_held(self, number: int, call: bytes | None) -> bytes:
        await self._is_held.wait()
        using = self._task("use", f"levada-{uuid.uuid4().hex}", self._name, number, call)
        return await self._connection.unless_lost(using)

    async def _hold(self) -> bytes:
        """Ends when the process is lost, or could not be had: with a failure, or with a packed refusal."""
        self._connection = await self._cluster.connection()
        return await self._connection.unless_lost(self._keep())

    async def _keep(self) -> bytes:
        connection = self._connection
        order = await connection.order(self._folder)
        self._address = _least_leased(await connection.running_workers())
        log = opening(order.prints_key, self._log)
        _leases_on[self._address] += 1
        try:
            with connection.listening(order.key, log), connection.listening(f"{order.key} held", self._hear_name):
                return await self._task("hold", order.key, versions(), pickle.dumps(tuple(order)))
        finally:
            _leases_on.subtract([self._address])
            if not _leases_on[self._address]:
                del _leases_on[self._address]

    def _hear_name(self, name: str) -> None:
        """A worker that comes back at the same address holds a new process, whose name is not taken up."""
        if not self._is_held.is_set():
            self._name = name
            self._is_held.set()

    async def _task(self, function: str, key: str, *arguments: Any) -> bytes:
        named = f"levada.cluster.holding:{function}"
        if (answer := await self._connection.task(named, key, *arguments, worker=self._address)) is None:
            raise WorkerLost(f"the cluster lost the worker at {self._address}, and with it all that the code had kept")
        return answer


def _least_leased(threads: dict[str, int]) -> str:
    """Ties are settled by chance, so that several coordinators do not all pick one worker."""
    return min(threads, key=lambda each: (_leases_on[each] / threads[each], random.random()))
