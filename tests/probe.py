"""A node for the tests of the engine."""

import asyncio
import time
from typing import Any

from levada.node import Context, Data, Failure, Node

EVENTS = []


class Probe(Node, type="probe", effect="pure"):
    """Records that it ran, and behaves as it is told."""

    name: str = ""
    seconds: float = 0
    fail_times: int = 0
    code: str = "upstream_error"
    writes: bool = False
    blocks: bool = False
    gives: Any = None

    def step_effect(self):
        return "write" if self.writes else "pure"

    async def run(self, context: Context, data: Data = None):
        EVENTS.append(f"start {self.name}")
        if self.blocks:
            await context.in_thread(lambda: self.block(context))
        elif self.seconds:
            await asyncio.sleep(self.seconds)
        if EVENTS.count(f"start {self.name}") <= self.fail_times:
            raise Failure(f"{self.name} broke", self.code, output={"partial": True})
        EVENTS.append(f"end {self.name}")
        return data if self.gives is None else self.gives

    def block(self, context):
        try:
            for _ in range(int(self.seconds * 100)):
                context.checkpoint()
                time.sleep(0.01)
        finally:
            EVENTS.append(f"left thread {self.name}")
