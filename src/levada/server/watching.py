"""Keeping a server's triggers in step with its folder."""

import asyncio
from collections.abc import Hashable, Iterator
from typing import Protocol

from levada.flow.model import CheckedFlow
from levada.server.arrivals import Arrivals
from levada.server.listings import keep_looking
from levada.server.schedules import Scheduled, forget_old_schedules, mark_of
from levada.server.service import Service


class _Keeper(Protocol):
    flow: CheckedFlow

    async def keep(self) -> None: ...


async def keep_triggers(service: Service) -> None:
    """Reload flows, fire schedules, watch for files and read topics, until cancelled."""
    kept: dict[Hashable, tuple[_Keeper, asyncio.Task[None]]] = {}
    served: dict[str, CheckedFlow] = {}
    async with asyncio.TaskGroup() as tasks:
        async for _ in keep_looking(service.library.refresh):
            if (flows := service.library.flows) is served:
                continue
            wanted = {key: keeper for flow in flows.values() for key, keeper in _keepers(service, flow)}
            for key in kept.keys() - wanted.keys():
                kept.pop(key)[1].cancel()
            for key, keeper in wanted.items():
                if key in kept:
                    kept[key][0].flow = keeper.flow
                else:
                    kept[key] = keeper, tasks.create_task(keeper.keep())
            for name, flow in flows.items():
                if served.get(name) is not flow:
                    tasks.create_task(forget_old_schedules(service, flow))
            served = flows


def _keepers(service: Service, flow: CheckedFlow) -> Iterator[tuple[Hashable, _Keeper]]:
    """Each under a key that outlasts a reload if it is to go on undisturbed."""
    for trigger in flow.keys.triggers:
        if schedule := trigger.schedule:
            yield (flow.key, mark_of(schedule), schedule.catch_up), Scheduled(service, flow, schedule)
        elif trigger.file:
            # Any edit starts it afresh, so that files which the flow's `input` refused are offered again.
            yield (flow.digest, trigger.file.path.text), Arrivals(service, flow, trigger.file)
        elif trigger.kafka:
            from levada.server.batches import Batches

            yield (flow.digest, trigger.kafka.name), Batches(service, flow, trigger.kafka)
