"""When a schedule fires. An instant is in seconds since 1970, and follows from the schedule alone."""

import heapq
from collections.abc import Iterator
from datetime import datetime, timedelta, tzinfo
from itertools import count, islice

from levada.flow.model import CheckedFlow
from levada.flow.triggers import Schedule

_FIRST_MONDAY = datetime(2024, 1, 1)
"""Intervals are counted from here, so that every server finds the same instants."""


def next_instants(flow: CheckedFlow, after: datetime, count: int) -> list[datetime]:
    """Of all the flow's schedules, each in its own zone."""

    def times(schedule: Schedule) -> Iterator[datetime]:
        return (datetime.fromtimestamp(instant, schedule.zone) for instant in instants(schedule, after.timestamp()))

    each = [times(trigger.schedule) for trigger in flow.keys.triggers if trigger.schedule]
    return list(islice(heapq.merge(*each, key=datetime.timestamp), count))


def instants(schedule: Schedule, after: float) -> Iterator[float]:
    for instant in _candidates(schedule, after):
        if instant > after:
            yield instant
            after = instant


def latest_instant(schedule: Schedule, after: float, until: float) -> float | None:
    """Looks back ever further, so that a long absence is not walked through."""
    span = 1.0
    while True:
        start, latest = max(after, until - span), None
        for instant in instants(schedule, start):
            if instant > until:
                break
            latest = instant
        if latest is not None or start == after:
            return latest
        span *= 4


def _candidates(schedule: Schedule, near: float) -> Iterator[float]:
    zone = schedule.zone
    if schedule.cron:
        yield from _by_cron(schedule.cron.text, datetime.fromtimestamp(near, zone), zone)
    elif schedule.every:
        origin, step = round(_on_the_wall(_FIRST_MONDAY, zone) * 1000), round(schedule.every * 1000)
        yield from (ms / 1000 for ms in count(origin + (int(near * 1000) - origin) // step * step, step))
    elif schedule.at:
        yield schedule.at.timestamp() if schedule.at.tzinfo else _on_the_wall(schedule.at, zone)


def _by_cron(text: str, start: datetime, zone: tzinfo) -> Iterator[float]:
    from cronsim import CronSim

    on_the_wall = CronSim(text, start.replace(tzinfo=None))
    if len(on_the_wall.hours) < 24:
        return (_on_the_wall(local, zone) for local in on_the_wall)
    # What fires in every hour names no time of day, and keeps its pace. With six fields cronsim goes by real time.
    return (moment.timestamp() for moment in CronSim(text if len(text.split()) == 6 else f"0 {text}", start))


def _on_the_wall(local: datetime, zone: tzinfo) -> float:
    """When the zone's clocks first show this time, or jump past it."""
    # In a gap, the offset before it (fold 0) is less than the offset after it.
    while local.replace(tzinfo=zone, fold=0).timestamp() > local.replace(tzinfo=zone, fold=1).timestamp():
        local = local.replace(second=0, microsecond=0) + timedelta(minutes=1)
    return local.replace(tzinfo=zone, fold=0).timestamp()
