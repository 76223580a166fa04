"""Firing a schedule. The run's key makes an instant fire once; the mark says from where to go on."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator
from datetime import UTC, datetime
from hashlib import blake2b
from itertools import takewhile
from typing import TypeVar

from levada.data.values import to_json_bytes
from levada.engine.clock import Timer
from levada.flow.instants import instants, latest_instant, next_instants
from levada.flow.model import CheckedFlow
from levada.flow.triggers import Schedule
from levada.server.service import Service

__all__ = ["Scheduled", "forget_old_schedules", "mark_of", "next_instants"]

T = TypeVar("T")

RETRY_SECONDS = 1
OVERSLEPT_SECONDS = 60
"""A timer this late means that the machine was suspended, which counts as the server being down."""
_PREFIX = "schedule:"

log = logging.getLogger("levada.server")


def mark_of(schedule: Schedule) -> str:
    """A changed schedule is another one, which has no past."""
    parts = [schedule.cron and schedule.cron.text, schedule.every, schedule.at, str(schedule.zone), schedule.input]
    return _PREFIX + blake2b(to_json_bytes(parts), digest_size=8).hexdigest()


async def forget_old_schedules(service: Service, flow: CheckedFlow) -> None:
    """So that a schedule which is put back does not fire for the time that it was away."""
    current = {mark_of(trigger.schedule) for trigger in flow.keys.triggers if trigger.schedule}

    def forget() -> None:
        for name in service.store.marks.starting_with(flow.key, _PREFIX).keys() - current:
            service.store.marks.set(flow.key, name, None)

    await _insist(service, flow, lambda: asyncio.to_thread(forget))


class Scheduled:
    def __init__(self, service: Service, flow: CheckedFlow, schedule: Schedule) -> None:
        self.flow = flow
        """Its latest version."""
        self._service = service
        self._clock = service.engine.clock
        self._schedule = schedule
        self._mark = mark_of(schedule)
        self._reached = 0.0

    async def keep(self) -> None:
        started = self._clock.now()
        reached = await self._in_store(lambda: self._service.store.marks.get(self.flow.key, self._mark))
        self._reached = started if reached is None else reached
        await self._catch_up(started)
        while (instant := next(instants(self._schedule, self._reached), None)) is not None:
            overslept = await self._wait_for(instant)
            if await self._sit_out_pause() or overslept:
                await self._catch_up(self._clock.now())
            else:
                await self._fire(instant)

    async def _wait_for(self, instant: float) -> bool:
        """Says whether it overslept. An instant that is late because the service held up the last one is not missed."""
        if instant <= self._clock.now():
            return False
        await _sleep_until(self._service, instant)
        return self._clock.now() > instant + OVERSLEPT_SECONDS

    async def _sit_out_pause(self) -> bool:
        was_paused = False
        while self._service.paused(self.flow):
            was_paused = True
            await _sleep_until(self._service, self._clock.now() + RETRY_SECONDS)
        return was_paused

    async def _catch_up(self, now: float) -> None:
        if await self._sit_out_pause():
            now = self._clock.now()
        for instant in self._missed(now):
            await self._fire(instant)
        await self._reach(max(now, self._reached))

    def _missed(self, now: float) -> Iterator[float]:
        if self._schedule.catch_up == "all":
            yield from takewhile(lambda instant: instant <= now, instants(self._schedule, self._reached))
        elif (latest := latest_instant(self._schedule, self._reached, now)) is not None:
            since = datetime.fromtimestamp(self._reached, UTC).isoformat(timespec="seconds")
            policy = self._schedule.catch_up
            log.info('"%s" missed its schedule after %s; catch_up is %s', self.flow.name, since, policy)
            if policy == "latest":
                yield latest

    async def _fire(self, instant: float) -> None:
        once, at = f"{self._mark}@{instant:.3f}", datetime.fromtimestamp(instant, UTC)
        await _insist(
            self._service,
            self.flow,
            lambda: self._service.submit(self.flow, self._schedule.input, once=once, scheduled_at=at),
        )
        await self._reach(instant)

    async def _reach(self, moment: float) -> None:
        await self._in_store(lambda: self._service.store.marks.set(self.flow.key, self._mark, moment, float))
        self._reached = moment

    async def _in_store(self, work: Callable[[], T]) -> T:
        return await _insist(self._service, self.flow, lambda: asyncio.to_thread(work))


async def _insist(service: Service, flow: CheckedFlow, attempt: Callable[[], Awaitable[T]]) -> T:
    """Try until it works: an overloaded service or a lost database delays an instant, and never loses it."""
    has_said = False
    while True:
        try:
            return await attempt()
        except Exception as error:
            if not has_said:
                log.warning('the schedule of "%s" is held up, and will go on trying: %s', flow.name, error)
            has_said = True
        await _sleep_until(service, service.engine.clock.now() + RETRY_SECONDS)


async def _sleep_until(service: Service, moment: float) -> None:
    rung = asyncio.Event()
    timer = Timer(service.engine.clock, moment, rung.set)
    try:
        await rung.wait()
    finally:
        timer.cancel()
