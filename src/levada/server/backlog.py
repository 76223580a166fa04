"""Runs that may not start yet, as their flow is paused or has no room. They wait in the store, and start in order."""

import asyncio
from contextlib import suppress

from levada.engine.run import ActiveRun
from levada.problems import Failure
from levada.server.pausing import Pauses
from levada.server.timers import BATCH, Timers
from levada.store.unattended import Unattended


class Backlog:
    """That of one flow. It only paces its runs: the engine's queue holds them to `concurrency`, over all processes."""

    def __init__(self, flow: str, unattended: Unattended, timers: Timers, pauses: Pauses) -> None:
        self.length = 0
        """As far as this process knows."""
        self.task: asyncio.Task[None] | None = None
        self._flow = flow
        self._unattended = unattended
        self._timers = timers
        self._pauses = pauses
        self.started: set[ActiveRun] = set()
        self._room = asyncio.Event()
        self._has_news = False

    def count_in(self, run: ActiveRun) -> None:
        self.started.add(run)
        run.task.add_done_callback(lambda _: self._count_out(run))

    def _count_out(self, run: ActiveRun) -> None:
        self.started.discard(run)
        self._room.set()

    def stir(self) -> None:
        """There may be runs to start."""
        self._has_news = True
        if self._flow not in self._pauses.reasons and (self.task is None or self.task.done()):
            self.task = asyncio.create_task(self._work_off())

    async def _work_off(self) -> None:
        # If the store is away, the first sweep after its return stirs this again.
        with suppress(Failure):
            after = ""
            while self._has_news:
                self._has_news = False
                rows = await asyncio.to_thread(self._unattended.queued, self._flow, after, BATCH)
                for row in rows:
                    if self._flow in self._pauses.reasons:
                        return
                    after, self._has_news = row.id, True
                    run = await self._timers.take_up(row)
                    self.length = max(0, self.length - 1)
                    if run:
                        self.count_in(run)
                        await self._wait_for_room(run.flow.most_runs or 1)
            self.length = 0

    async def _wait_for_room(self, most: int) -> None:
        while len(self.started) >= most:
            self._room.clear()
            await self._room.wait()


class Backlogs(dict[str, Backlog]):
    """By the flow's key."""

    def __init__(self, unattended: Unattended, timers: Timers, pauses: Pauses) -> None:
        self._parts = unattended, timers, pauses

    def __missing__(self, flow: str) -> Backlog:
        return self.setdefault(flow, Backlog(flow, *self._parts))
