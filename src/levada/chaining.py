"""What flows are written with in Python: steps, and the `>>` that joins them. Nothing here is checked or run."""

import sys
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from typing import Any, Literal, NamedTuple, Self, TypeAlias, TypedDict, Unpack

Part: TypeAlias = "Chainable | Callable[..., Any] | str | Sequence[Part] | Mapping[str, Part]"
"""What may stand beside `>>`. Text is what `from` takes in a file, and a mapping feeds named inputs."""


class Line(NamedTuple):
    file: str
    number: int

    @classmethod
    def of_caller(cls) -> "Line":
        """Where the function that asks was called."""
        frame = sys._getframe(2)
        return cls(frame.f_code.co_filename, frame.f_lineno)


class Chainable:
    __slots__ = ()

    def __rshift__(self, target: Part) -> "Chain":
        return Chain(self, target, Line.of_caller())

    def __rrshift__(self, source: Part) -> "Chain":
        return Chain(source, self, Line.of_caller())


class Chain(Chainable):
    """The ends of `source` feed the starts of `target`."""

    def __init__(self, source: Part, target: Part, line: Line) -> None:
        self.source = source
        self.target = target
        self.line = line


class Options(TypedDict, total=False):
    """The keys of a step, as in a flow file."""

    after: Part
    when: str | Callable[..., Any]
    label: str
    retry: Mapping[str, Any]
    timeout: float | str
    on_error: Literal["fail", "continue"]
    on_crash: Literal["repeat", "fail"]
    steps: Part
    output: Any


class Step(Chainable):
    """One use of a node. It is the same step wherever it appears in a flow."""

    def __init__(self, type: str, config: Mapping[str, Any], id: str | None, line: Line, called: str = "") -> None:
        self.type = type
        self.config = config
        self.id = id
        self.line = line
        self.called = called or type
        """What its id is made from, if it is given none."""
        self.keys: dict[str, Any] = {}

    def options(self, **keys: Unpack[Options]) -> Self:
        """A step like this one, with these keys."""
        changed = copy(self)
        changed.keys = self.keys | dict(keys)
        return changed

    def __getitem__(self, port: str) -> "Port":
        return Port(self, port)

    # Or else `__getitem__` would make it an endless sequence.
    __iter__ = None

    def __repr__(self) -> str:
        return f"<Step {self.id or self.called} ({self.type})>"


class Port(Chainable):
    """`step["true"]`: the chain goes on from that port."""

    def __init__(self, step: Step, name: str) -> None:
        self.step = step
        self.name = name
