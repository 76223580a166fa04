"""`Flow`: a checked flow, ready to run."""

import os
import sys
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, TypedDict, Unpack

from levada.chaining import Part
from levada.engine.recovery import held_here, remember
from levada.engine.result import Run
from levada.flow.load import load_file
from levada.flow.model import CheckedFlow
from levada.sdk.engines import blocking, current_engine, outcome, reached
from levada.sdk.inputs import own_copy

if TYPE_CHECKING:
    from levada.flow.draft import Draft


class FlowOptions(TypedDict, total=False):
    """The top-level keys of a flow file."""

    name: str
    description: str
    packages: Sequence[str | os.PathLike[str]]
    input: Mapping[str, Any]
    triggers: Sequence[Mapping[str, Any]]
    concurrency: int
    timeout: float | str
    state: Mapping[str, Mapping[str, Any]]
    output: Any
    on_failure: Part
    tests: Sequence[Mapping[str, Any]]


class Flow:
    """A flow of these steps and chains. Raises `Invalid`, with every problem."""

    draft: "Draft | None" = None
    """None if it was loaded from a file."""

    def __init__(self, *steps: Part, **keys: Unpack[FlowOptions]) -> None:
        from levada.sdk.definition import Definition

        self._definition = Definition(steps, dict(keys), sys._getframe(1))
        self.draft = self._definition.draft

    @classmethod
    def of(cls, checked: CheckedFlow) -> Self:
        flow = cls.__new__(cls)
        flow.checked = checked
        return flow

    @cached_property
    def checked(self) -> CheckedFlow:
        # Only by now has the flow been put in the variable by which other processes are to find it.
        return self._definition.checked_as(self)

    @property
    def name(self) -> str:
        return self.checked.name

    def run(self, input: Any = None, *, cluster: str | None = None) -> Run:
        """Run the flow to its end. A failure is in the result; only an input that does not fit raises, as `Invalid`.

        So does a `cluster` that cannot be reached: the address of a Dask scheduler, by default LEVADA_CLUSTER.
        """
        return blocking(self.arun(input, cluster=cluster))

    async def arun(self, input: Any = None, *, cluster: str | None = None) -> Run:
        """As `run`. Runs on one event loop share their commits."""
        engine = current_engine(await reached(cluster))
        flow = held_here(self.checked, engine.store)
        run = engine.start(flow, await own_copy(input))
        try:
            return await outcome(run)
        finally:
            if self.draft and run.journal.row.status != "succeeded":
                remember(flow)

    def __repr__(self) -> str:
        return f"<Flow {self.name}: {', '.join(self.checked.graph.steps)}>"

    def _repr_html_(self) -> str:
        from levada.sdk.drawing import flow_html

        return flow_html(self.checked)


def load(path: str | os.PathLike[str]) -> Flow:
    """Read and check a flow file, or `file.py:flow`. Raises `Invalid`, with every problem."""
    return Flow.of(load_file(path))
