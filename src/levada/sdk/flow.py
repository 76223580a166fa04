"""`Flow`: a checked flow, ready to run."""

import asyncio
import os
from typing import Any

from levada.data.lazy import holds_lazy
from levada.engine.fusion import spool_within
from levada.engine.result import Run
from levada.flow.load import load_file
from levada.flow.model import CheckedFlow
from levada.problems import Failure, Invalid
from levada.sdk.engines import blocking, current_engine, outcome


class Flow:
    def __init__(self, checked: CheckedFlow) -> None:
        self.checked = checked

    @property
    def name(self) -> str:
        return self.checked.name

    def run(self, input: Any = None) -> Run:
        """Run the flow to its end. A failure is in the result; only an input that does not fit raises, as `Invalid`."""
        return blocking(self.arun(input))

    async def arun(self, input: Any = None) -> Run:
        """As `run`. Runs on one event loop share their commits."""
        if holds_lazy(input):
            try:
                await asyncio.to_thread(spool_within, input)
            except Failure as failure:
                raise Invalid(f"the input cannot be read: {failure.message}") from None
        return await outcome(current_engine().start(self.checked, input))

    def __repr__(self) -> str:
        return f"<Flow {self.name}: {', '.join(self.checked.graph.steps)}>"


def load(path: str | os.PathLike[str]) -> Flow:
    """Read and check a flow file. Raises `Invalid`, with every problem."""
    return Flow(load_file(path))
