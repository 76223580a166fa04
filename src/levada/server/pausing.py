"""Which flows are paused, by a person or because their triggered runs keep failing."""

import asyncio
import logging
from collections import Counter

from levada.engine.result import Run
from levada.flow.model import CheckedFlow
from levada.store.marks import Marks

MOST_FAILURES_IN_A_ROW = 10
MARK = "paused"

log = logging.getLogger("levada.server")


class Pauses:
    def __init__(self, marks: Marks) -> None:
        self.reasons: dict[str, str] = {}
        """By the flow's key."""
        self._marks = marks
        self._failures: Counter[str] = Counter()
        self._unsaved: dict[str, str] = {}
        self._lock = asyncio.Lock()

    def count(self, flow: CheckedFlow, run: Run) -> None:
        """Take note of a triggered run that has stopped. A pause holds at once, and is stored by `save`."""
        if run.status == "succeeded":
            self._failures.pop(flow.key, None)
        elif run.status == "failed" and flow.key not in self.reasons:
            self._failures[flow.key] += 1
            if self._failures[flow.key] >= MOST_FAILURES_IN_A_ROW:
                reason = f"{MOST_FAILURES_IN_A_ROW} runs in a row failed; in the last, {run.id}, {run.error}"
                self._unsaved[flow.key] = reason
                self._apply(flow, reason)

    async def set(self, flow: CheckedFlow, reason: str | None) -> None:
        """None un-pauses."""
        async with self._lock:
            await asyncio.to_thread(self._marks.set, flow.key, MARK, reason)
            self._unsaved.pop(flow.key, None)
            self._apply(flow, reason)

    def _apply(self, flow: CheckedFlow, reason: str | None) -> None:
        self._failures.pop(flow.key, None)
        if reason is None:
            self.reasons.pop(flow.key, None)
            log.info("the flow %s is no longer paused", flow.name)
        else:
            self.reasons[flow.key] = reason
            log.warning("the flow %s is paused, and its triggered runs are stored: %s", flow.name, reason)

    async def save(self) -> None:
        async with self._lock:
            for flow, reason in list(self._unsaved.items()):
                await asyncio.to_thread(self._marks.set, flow, MARK, reason)
                del self._unsaved[flow]

    async def load(self) -> None:
        """Other servers on the store pause flows too."""
        async with self._lock:
            self.reasons = await asyncio.to_thread(self._marks.named, MARK) | self._unsaved
