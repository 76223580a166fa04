"""Reading settings: what is written is checked once, and what templates give is checked when they are filled."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from levada.data.yaml import Trail
from levada.expressions import Environment, Expression, ExpressionError, Reference, Template
from levada.node.functions import FunctionTemplate
from levada.node.setting_types import Filled
from levada.problems import Failure

SECRET_PREFIX = "secret:"
_SECRET_WITHIN = re.compile(r"\bsecret:([A-Za-z_][\w-]*)")

BAD: Any = object()
"""Stands for a value that had a fault."""


class Fault(NamedTuple):
    trail: Trail
    message: str
    """Goes on from the name of what has the settings: `has no setting "widht"`."""
    hint: str | None = None
    on_key: bool = False
    piece: str | None = None
    """The part of the value that is at fault."""


class Use(NamedTuple):
    """An expression that was met in the settings."""

    trail: Trail
    expression: Expression
    own_names: tuple[str, ...] = ()

    @property
    def references(self) -> list[Reference]:
        return [reference for reference in self.expression.references if reference.name not in self.own_names]


class Shape:
    """How values of one type are read and described."""

    expected = "a value"
    takes_templates = True
    own_names: tuple[str, ...] = ()
    """Names that the node itself gives to the expressions here."""

    def read(self, value: Any, trail: Trail, reading: "Reading") -> Any:
        """The value in this type, or `BAD` once a fault is noted, or `Pending` if it holds templates."""
        raise NotImplementedError

    def schema(self) -> dict[str, Any]:
        raise NotImplementedError

    def suits(self, value: Any) -> bool:
        """Whether this member of a union is the one for the value."""
        return isinstance(value, str)

    def filler(self, template: Template, trail: Trail, folder: Path) -> Callable[[Environment], Any]:
        """A function that fills a template written where this type is wanted."""
        return lambda env: read_data(self, fill(template, env), trail, folder)


class Pending(NamedTuple):
    """A value that waits for its templates."""

    fill: Callable[[Environment], Any]


class Reading:
    """One pass over some settings, which collects every fault."""

    def __init__(self, folder: Path, *, written: bool = True, templates: bool = True, noun: str = "setting") -> None:
        self.folder = folder
        self.written = written
        """The values are the flow author's own. Text that arrives at run time is never evaluated."""
        self.templates = templates and written
        self.noun = noun
        self.faults: list[Fault] = []
        self.doubts: list[tuple[Trail, str, str]] = []
        """What is likely a slip, each with a message and a hint."""
        self.uses: list[Use] = []

    def read(self, shape: Shape, value: Any, trail: Trail = ()) -> Any:
        if callable(value) and self.templates and shape.takes_templates:
            return self._pending(shape, FunctionTemplate, value, trail)
        if not (self.templates and isinstance(value, str) and shape.takes_templates):
            return shape.read(value, trail, self)
        if value.startswith(SECRET_PREFIX) and value[len(SECRET_PREFIX) :].replace("-", "_").isidentifier():
            value = f"{{{{ secret({value.removeprefix(SECRET_PREFIX)!r}) }}}}"
        if name := _SECRET_WITHIN.search(value):
            hint = f'within text, write {{{{ secret("{name[1]}") }}}}'
            self.doubts.append((trail, f'has the plain text "{name[0]}" in {name_of(trail)}', hint))
        if "{{" not in value:
            return shape.read(value, trail, self)
        return self._pending(shape, Template, value, trail)

    def _pending(self, shape: Shape, kind: Callable[[Any], Template], value: Any, trail: Trail) -> Any:
        try:
            template = kind(value)
        except ExpressionError as error:
            return self.bad_expression(error, value, trail)
        if not template.expressions:
            return shape.read(template.combine([]), trail, self)
        self.uses += [Use(trail, expression, shape.own_names) for expression in template.expressions]
        return Pending(shape.filler(template, trail, self.folder))

    def fault(self, trail: Trail, message: str, hint: str | None = None, *, on_key: bool = False) -> Any:
        self.faults.append(Fault(trail, message, hint, on_key))
        return BAD

    def bad_expression(self, error: ExpressionError, source: object, trail: Trail) -> Any:
        message = f"has a fault in {name_of(trail)}: {error.message}"
        self.faults.append(Fault(trail, message, error.hint, piece=str(source)[error.offset :].split("\n")[0]))
        return BAD


def name_of(trail: Trail) -> str:
    """`"mappings[0].target"`"""
    text = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in trail)
    return f'"{text.removeprefix(".")}"' if trail else "its value"


def read_data(shape: Shape, value: Any, trail: Trail, folder: Path) -> Any:
    """Read a value that arrived at run time."""
    reading = Reading(folder, written=False)
    result = shape.read(value, trail, reading)
    if reading.faults:
        raise unfit(reading.faults[0])
    return result


def unfit(fault: Fault) -> Failure:
    return Failure(f"the step {fault.message}" + (f"; {fault.hint}" if fault.hint else ""), "invalid_config")


class Lenient(Environment):
    """An environment that may call an expression void, which makes it null: a flow's `output` has one."""

    __slots__ = ()

    def is_void(self, expression: Expression) -> bool:
        raise NotImplementedError


def fill(template: Template, env: Environment) -> Any:
    if isinstance(env, Lenient):
        return template.combine(None if env.is_void(part) else part.evaluate(env) for part in template.expressions)
    return template.evaluate(env)


def pieces_of(template: Template, env: Environment) -> Sequence[str | Filled]:
    return [
        part if isinstance(part, str) else Filled(part.evaluate(env), all(r.name == "run" for r in part.references))
        for part in template.parts
    ]
