"""What flows are written with in Python: steps, and the `>>` that joins them. Nothing here is checked or run."""

import sys
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from opcode import opmap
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
        _refuse_as_statement()
        return Chain(self, target, Line.of_caller())

    def __rrshift__(self, source: Part) -> "Chain":
        _refuse_as_statement()
        return Chain(source, self, Line.of_caller())


def _refuse_as_statement() -> None:
    """In other libraries `a >> b` on a line of its own joins the two. Here the flow would run without that edge."""
    frame = sys._getframe(2)
    # An operation is two bytes, and may be followed by zeros.
    following = frame.f_code.co_code[frame.f_lasti + 2 : frame.f_lasti + 32 : 2].lstrip(b"\0")
    if following and following[0] == opmap["POP_TOP"]:
        raise TypeError(">> changes neither side, so by itself it does nothing; write Flow(a >> b, b >> c)")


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
    local: bool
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
        self.originals: tuple[Step, ...] = ()
        """The steps that `options` has made it from."""

    def options(self, **keys: Unpack[Options]) -> Self:
        """A step like this one, with these keys."""
        changed = copy(self)
        changed.keys = self.keys | dict(keys)
        changed.originals = (*self.originals, self)
        return changed

    def __getitem__(self, port: str) -> "Port":
        return Port(self, port)

    # Or else `__getitem__` would make it an endless sequence.
    __iter__ = None

    def __format__(self, spec: str) -> str:
        raise TypeError(f'{self!r} has no value until it runs; in text, name it in a template: "{{{{ its_id }}}}"')

    def __repr__(self) -> str:
        return f"<Step {self.id or self.called} ({self.type})>"


class Port(Chainable):
    """`step["true"]`: the chain goes on from that port."""

    def __init__(self, step: Step, name: str) -> None:
        self.step = step
        self.name = name

    def __format__(self, spec: str) -> str:
        return format(self.step)
