"""A flow that has been checked: all that the engine needs to know, worked out once."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from levada.data.yaml import Trail
from levada.expressions import Expression, Reference, Template
from levada.flow.input_schema import InputSchema
from levada.flow.syntax import FlowKeys, StepKeys
from levada.node import Node
from levada.node.reading import Pending, Use
from levada.problems import Problem

if TYPE_CHECKING:
    from levada.packages.package import Package


class Edge(NamedTuple):
    step: str
    port: str | None
    """None for `ports.step`, which is live unless the step was skipped."""

    @classmethod
    def named_by(cls, reference: Reference) -> "Edge":
        if reference.name != "ports":
            return cls(reference.name, "out")
        return cls(reference.path[0], reference.path[1] if len(reference.path) > 1 else None)


class Feed(NamedTuple):
    """One entry of `from`."""

    name: str
    source: Edge | Template
    needs: tuple[Edge, ...]
    """It is dead if any of these is."""


class Reader:
    """Something that names steps: a step, or a result."""

    def __init__(self) -> None:
        self.waits_for: set[str] = set()
        """Steps of its own graph that must have ended."""
        self.names: set[str] = set()
        """Steps and variables whose values it reads, those of the graphs around it too."""
        self.port_owners: set[str] = set()
        """Steps that it reads through `ports`."""
        self.expressions: list[Expression] = []
        self.needs_of: dict[Expression, list[Edge]] = {}
        """The edges without which each of its expressions cannot be evaluated."""

    @cached_property
    def loops(self) -> bool:
        return any(expression.loops for expression in self.expressions)


class Step(Reader):
    def __init__(self, id: str, written: Any, keys: StepKeys, node: type[Node]) -> None:
        super().__init__()
        self.id = id
        self.written = written
        self.keys = keys
        self.node = node
        self.settings: Node | Pending
        self.uses: list[Use] = []
        """The expressions in its settings."""
        self.line = 1
        self.versions: set[str] = set()
        """The digests of the packages that its node and those of its body are from."""
        self.body: Graph | None = None

        self.feeds: list[Feed] = []
        self.after: list[Edge] = []
        self.needs: list[Edge] = []
        """Named in expressions, outside `default()` and `exists()`."""
        self.fuses_with: set[str] = set()
        """Steps whose tables it takes as they are, and so need not be computed before it starts."""

        self.wanted: dict[str, int] = {}
        """How many read each port."""
        self.successors: list[Step] = []
        self.waits = node.declaration.waits
        """It, or a step of its body, may wait for a long time."""
        self.outlives = False
        """Its tables cross a wait or enter a loop's body."""

        self.tree: list[Step] = []
        """For the root of a stream: all its steps, each after its parent, itself first."""
        self.parent: Step | None = None
        """The step whose stream it takes."""
        self.is_spooled = False
        """Something that takes no stream reads its items."""

    @cached_property
    def requires(self) -> tuple[Edge, ...]:
        """It is skipped if any of these is dead."""
        wired = [*(edge for feed in self.feeds for edge in feed.needs), *self.after]
        return tuple(dict.fromkeys(self.needs if self.node.declaration.joins else self.needs + wired))

    @cached_property
    def is_slow_to_prepare(self) -> bool:
        """Even small inputs may take long to get ready, so that is done in a thread, where it can be stopped."""
        return self.loops or any(port.kind == "table" for port in self.node.declaration.signature.inputs.values())

    @cached_property
    def timeout(self) -> float | None:
        """Its own, or that of each attempt if that is shorter."""
        return shortest([self.keys.timeout, self.keys.retry.timeout if self.keys.retry else None])

    @cached_property
    def has_policy(self) -> bool:
        """It answers for its own failures, and so must compute its own rows."""
        keys = self.keys
        return bool(keys.retry) or keys.timeout is not None or keys.on_error == "continue" or "error" in self.wanted


def shortest(timeouts: list[float | None]) -> float | None:
    return min((timeout for timeout in timeouts if timeout is not None), default=None)


class Result(Reader):
    """What is evaluated once a graph's steps have ended: its `output`, or the `next` of some state."""

    def __init__(self, value: Any) -> None:
        super().__init__()
        self.value = value
        """Itself, or `Pending`."""


OUTPUT: Trail = ("output",)


def kept_by(step_id: str) -> str:
    """The name, among the flow's state, of what a step keeps."""
    return f"steps.{step_id}"


def next_of(state_name: str) -> Trail:
    return ("state", state_name, "next")


class Graph:
    """The steps of a flow or of a loop's body, each after those that it waits for."""

    def __init__(self, steps: dict[str, Step], variables: tuple[str, ...], results: dict[Trail, Result]) -> None:
        self.steps = steps
        self.variables = variables
        self.results = results
        self.output = results[OUTPUT]
        self.keepers = [step.id for step in steps.values() if step.node.keeps_state(step.keys.config or {})]
        """Steps that keep state of their own."""
        self.roots = [step for step in steps.values() if not step.waits_for]


class CheckedFlow(NamedTuple):
    name: str
    key: str
    """What its runs and state are kept under: the name if one is written, else the file's path."""
    path: Path
    text: str
    digest: str
    keys: FlowKeys
    graph: Graph
    on_failure: Graph | None
    input_schema: InputSchema | None
    warnings: list[Problem]
    packages: "tuple[Package, ...]" = ()
    """Those that it names, and the installed ones that it uses. Its digest covers theirs."""
    written: Any = None
    """What its file says."""

    @property
    def initial_state(self) -> dict[str, Any]:
        return {name: kept.initial for name, kept in self.keys.state.items()}

    @property
    def keeps_state(self) -> bool:
        return bool(self.keys.state or self.graph.keepers)

    @property
    def most_runs(self) -> int | None:
        """How many may run at once."""
        return 1 if self.keeps_state else self.keys.concurrency

    @property
    def folder(self) -> Path:
        return self.path.parent
