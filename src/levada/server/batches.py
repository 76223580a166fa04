"""The Kafka trigger: a run for each batch of messages.

Batches are numbered, a run's key is its batch's number, and the run records where its batch ended. So whoever finds a
number taken, after a kill or by another server, drops what it has read and goes on from where that run says.
"""

import asyncio
import logging
import threading
import time
from collections.abc import Callable
from functools import partial
from operator import itemgetter
from typing import Any, TypeVar

from msgspec.structs import replace

from levada.data.work import Work
from levada.flow.model import CheckedFlow
from levada.flow.triggers import KafkaTrigger
from levada.kafka.client import BEAT_SECONDS
from levada.kafka.group import GroupReader
from levada.kafka.messages import Undecodable, record_of
from levada.kafka.settings import Brokers
from levada.node.reading import SECRET_PREFIX
from levada.problems import listing
from levada.server.service import Service
from levada.store.masking import Mask

T = TypeVar("T")

LARGEST_BATCH_BYTES = 16 << 20
LOOK_SECONDS = 10
"""How often the brokers are asked for the partitions, which also shows that they are there."""
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.5, 10
WAITING_SECONDS = 0.2

log = logging.getLogger("levada.server")


class Batches:
    def __init__(self, service: Service, flow: CheckedFlow, trigger: KafkaTrigger) -> None:
        self.flow = flow
        self._service = service
        self._trigger = trigger
        self._key = flow.key, trigger.name
        self._mask = Mask(service.store.cipher)
        self._pause = FIRST_PAUSE_SECONDS
        self._turn = threading.Lock()
        self._mark = ""
        self._number = 0
        """That of the next batch."""

    async def keep(self) -> None:
        try:
            while True:
                try:
                    if self._service.paused(self.flow):
                        self._service.held_up.pop(self._key, None)
                    else:
                        await self._read()
                except Exception as error:  # What has no run yet is still in the topic.
                    self._show(self._mask.hide(str(error)))
                    self._pause = min(2 * self._pause, LONGEST_PAUSE_SECONDS)
                await asyncio.sleep(self._pause)
        finally:
            self._service.held_up.pop(self._key, None)

    def _show(self, trouble: str | None) -> None:
        held_up, names = self._service.held_up, (self._trigger.topic, self.flow.name)
        if trouble is None:
            self._pause = FIRST_PAUSE_SECONDS
            if held_up.pop(self._key, None):
                log.info('the messages of "%s" reach "%s" again', *names)
        else:
            if self._key not in held_up:
                log.warning('the messages of "%s" for "%s" are held up, and will be tried again: %s', *names, trouble)
            held_up[self._key] = trouble

    async def _read(self) -> None:
        """Until the flow is paused. The group's offsets may be reset meanwhile, so nothing is held over a pause."""
        reader = await self._in_thread(lambda: GroupReader(self._with_secrets()))
        try:
            self._mark = f"kafka:{await self._in_thread(reader.identify)}"
            await self._take_up(reader, None)
            look_at, trouble = 0.0, None
            while await self._has_room():
                if reader.link.complaints or time.monotonic() > look_at:
                    leaders = await self._in_thread(reader.leaders)
                    if leaders.keys() != reader.offsets.keys():
                        return
                    orphans = [partition for partition, broker in leaders.items() if broker < 0]
                    trouble = f"no broker serves the partitions {listing(orphans)}" if orphans else None
                    look_at = time.monotonic() + LOOK_SECONDS
                await self._take_batch(reader)
                self._show(trouble)
        finally:
            await self._in_thread(reader.close)

    async def _take_up(self, reader: GroupReader, reached: Any) -> None:
        """Go on from the mark, or from what a run has `reached` if that is further."""
        marked = await asyncio.to_thread(self._service.store.marks.get, self.flow.key, self._mark)
        self._number, progress = max(marked or [0, {}], reached or [0, {}], key=lambda each: each[0])
        await self._in_thread(partial(reader.take_up, progress))

    async def _has_room(self) -> bool:
        """Wait until the flow could run one more batch at once. False if it is paused."""
        service = self._service
        once = f"{self._mark}@{self._number - (self.flow.most_runs or 1)}"
        while True:
            row = await asyncio.to_thread(service.store.runs.find_once, self.flow.key, once)
            if service.paused(self.flow):
                return False
            if row is None or row.status not in ("queued", "running"):
                return True
            if run := service.engine.active.get(row.id):
                await asyncio.wait([run.task], timeout=WAITING_SECONDS)
            else:
                await asyncio.sleep(WAITING_SECONDS)

    async def _take_batch(self, reader: GroupReader) -> None:
        store = self._service.store
        if batch := await self._in_thread(partial(_gather, reader, self._trigger)):
            reached = [self._number + 1, reader.progress]
            accepted = await self._service.submit(
                self.flow, batch, once=f"{self._mark}@{self._number}", reached=reached
            )
            if not accepted.is_new:
                reached = (await asyncio.to_thread(store.history, accepted.run_id)).terms["reached"]
                await self._take_up(reader, reached)
                return
            await asyncio.to_thread(store.marks.set, self.flow.key, self._mark, reached, itemgetter(0))
            self._number += 1
        await self._in_thread(partial(reader.commit, reader.progress))

    def _with_secrets(self) -> KafkaTrigger:
        def resolved(value: Any) -> Any:
            if isinstance(value, str) and value.startswith(SECRET_PREFIX):
                self._mask.add(value := self._service.engine.secret(value.removeprefix(SECRET_PREFIX)))
            return value

        trigger = self._trigger
        credentials = {name: resolved(getattr(trigger, name)) for name in ("username", "password", "key_password")}
        return replace(trigger, brokers=Brokers(resolved(str(trigger.brokers))), **credentials)

    async def _in_thread(self, function: Callable[[], T]) -> T:
        """One at a time: a reader must not be closed under a cancelled call that is slow to return."""

        def in_turn() -> T:
            with self._turn:
                return function()

        return await self._service.engine.threads.call(in_turn, Work())


def _gather(reader: GroupReader, trigger: KafkaTrigger) -> dict[str, Any] | None:
    """A run's input; None if no message comes for a while."""
    records: list[Any] = []
    invalid: list[Any] = []
    size, deadline = 0, time.monotonic() + FIRST_PAUSE_SECONDS
    batch = {"topic": trigger.topic, "messages": records, "invalid": invalid}
    while (left := deadline - time.monotonic()) > 0:
        is_first = not (records or invalid)
        for message in reader.arrivals(min(left, BEAT_SECONDS)):
            try:
                records.append(record_of(message, trigger))
            except Undecodable as error:
                if trigger.on_invalid == "include":
                    invalid.append(error.record)
                elif records:
                    reader.put_back(message)
                    return batch
                else:
                    raise error.as_failure('write "on_invalid: include" to take such messages') from None
            size += len(message)
            if len(records) + len(invalid) >= trigger.max_messages or size >= LARGEST_BATCH_BYTES:
                return batch
        if is_first and (records or invalid):
            deadline = time.monotonic() + trigger.max_wait
    return batch if records or invalid else None
