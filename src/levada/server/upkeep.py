"""What a server does again and again: it keeps time, looks for runs that have lost their owner, and prunes."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from levada.engine.engine import Engine
from levada.problems import Failure
from levada.server.backlog import Backlogs
from levada.server.pausing import Pauses
from levada.server.timers import Timers
from levada.store.pruning import prune, retention
from levada.store.unattended import Unattended

POLL_SECONDS = 0.2
SWEEP_SECONDS = 2.0
LONGEST_SWEEP_SECONDS = 30.0
SWEEP_SHARE = 0.01
"""A sweep reads every open run, so with many it is done less often, to take about this share of the time."""
PRUNE_SECONDS = 3600.0
RETURN_SECONDS = 2.0
"""After the store has been away, other servers have this long to connect before they are taken for dead."""

log = logging.getLogger("levada.server")


class Upkeep:
    """Each chore gives the seconds until its next turn."""

    def __init__(
        self, engine: Engine, unattended: Unattended, timers: Timers, pauses: Pauses, backlogs: Backlogs
    ) -> None:
        self.store_answers = True
        self._engine = engine
        self._unattended = unattended
        self._timers = timers
        self._pauses = pauses
        self._backlogs = backlogs
        self._retention = retention()
        self._has_swept = False
        self._recover_after = 0.0

    def start(self) -> list[asyncio.Task[None]]:
        return [asyncio.create_task(_repeat(chore)) for chore in (self._sweep, self._keep_time, self._prune)]

    async def _keep_time(self) -> float:
        try:
            await self._pauses.save()
            has_more = await self._timers.take_up_due()
        except Failure as failure:
            if self.store_answers:
                log.error("%s", failure.message)
            self.store_answers = False
            self._recover_after = time.monotonic() + RETURN_SECONDS
            return POLL_SECONDS
        if not self.store_answers:
            log.info("the store is back")
        self.store_answers = True
        return 0 if has_more else POLL_SECONDS

    async def _sweep(self) -> float:
        started, now = time.monotonic(), self._engine.clock.now()
        try:
            await self._pauses.load()
            if started >= self._recover_after:
                await asyncio.to_thread(self._unattended.recover, now)
            for flow, length in (await asyncio.to_thread(self._unattended.backlogs)).items():
                self._backlogs[flow].length = length
                self._backlogs[flow].stir()
            if not self._has_swept:
                await asyncio.to_thread(self._unattended.wake_signalled, now)
                self._has_swept = True
        except Failure:
            return SWEEP_SECONDS
        return min(max(SWEEP_SECONDS, (time.monotonic() - started) / SWEEP_SHARE), LONGEST_SWEEP_SECONDS)

    async def _prune(self) -> float:
        # A little at a time, as a thread cannot be stopped.
        with suppress(Failure):
            if await asyncio.to_thread(prune, self._engine.store, self._retention, most_seconds=POLL_SECONDS):
                return POLL_SECONDS
        return PRUNE_SECONDS


async def _repeat(chore: Callable[[], Awaitable[float]]) -> None:
    while True:
        try:
            pause = await chore()
        except Exception:  # A server whose timers had stopped would look well, and do nothing.
            log.exception("the server's upkeep has failed, and will be tried again")
            pause = SWEEP_SECONDS
        await asyncio.sleep(pause)
