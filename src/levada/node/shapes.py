"""The shapes of settings that are plain data. One annotation gives both the check and the JSON Schema."""

import math
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any

import msgspec

from levada.data.lazy import Lazy, loaded
from levada.data.values import as_text, describe, parse_boolean, parse_number
from levada.data.yaml import Trail
from levada.expressions import Environment, Template
from levada.node.reading import BAD, Pending, Reading, Shape, fill, name_of
from levada.node.setting_types import TextForm
from levada.problems import listing, suggest

_SCALARS: dict[type, tuple[str, dict[str, Any]]] = {
    str: ("text", {"type": "string"}),
    bool: ("true or false", {"type": "boolean"}),
    int: ("a whole number", {"type": "integer"}),
    float: ("a number", {"type": "number"}),
    Decimal: ("a number", {"type": "number"}),
    bytes: ("bytes", {"type": "string"}),
    date: ("a date such as 2027-03-01", {"type": "string", "format": "date"}),
    datetime: ("a time such as 2027-03-01T09:00:00Z", {"type": "string", "format": "date-time"}),
}
_BOUNDS = {
    "gt": ("above {}", "exclusiveMinimum"),
    "ge": ("of at least {}", "minimum"),
    "lt": ("below {}", "exclusiveMaximum"),
    "le": ("of at most {}", "maximum"),
    "min_length": ("of length {} or more", "minLength"),
    "max_length": ("of length {} or less", "maxLength"),
    "pattern": ("that matches {}", "pattern"),
}


def misfit(shape: Shape, value: Any, trail: Trail, reading: Reading, hint: str | None = None) -> Any:
    return reading.fault(trail, f"needs {name_of(trail)} to be {shape.expected}, not {describe(value)}", hint)


class Scalar(Shape):
    def __init__(self, kind: Any, limits: msgspec.Meta | None) -> None:
        self.kind = kind
        self.limited = limits and Annotated[kind, limits]
        self.bounds = {name: bound for name in _BOUNDS if (bound := getattr(limits, name, None)) is not None}
        wording = " and ".join(_BOUNDS[name][0].format(bound) for name, bound in self.bounds.items())
        self.expected = f"{_SCALARS[kind][0]} {wording}".strip()

    def read(self, value: Any, trail: Trail, reading: Reading) -> Any:
        with suppress(ValueError, OverflowError, msgspec.ValidationError):
            result = value if type(value) is self.kind else self._convert(value, reading.written)
            if result is not None and (self.kind is not float or math.isfinite(result)):
                return msgspec.convert(result, self.limited) if self.limited else result
        needs_quotes = self.kind is str and reading.written and isinstance(value, bool | float | Decimal)
        return misfit(self, value, trail, reading, "put it in quotes" if needs_quotes else None)

    def _convert(self, value: Any, written: bool) -> Any:
        if self.kind is str:
            # A written 1.10 has lost its last digit by now.
            exact = type(value) is int if written else isinstance(value, int | float | Decimal | date)
            return as_text(value) if exact else None
        if self.kind is bool:
            return parse_boolean(str(value)) if isinstance(value, str | int) else None
        if self.kind is bytes:
            return value.encode() if isinstance(value, str) else None
        if issubclass(self.kind, date):
            return self.kind.fromisoformat(as_text(value))
        number: Any = parse_number(value) if isinstance(value, str) else value
        if type(number) not in (int, float, Decimal) or (self.kind is int and number != int(number)):
            return None
        return Decimal(str(number)) if self.kind is Decimal else self.kind(number)

    def suits(self, value: Any) -> bool:
        return type(value) is self.kind or (self.kind is float and type(value) in (int, Decimal))

    def schema(self) -> dict[str, Any]:
        return _SCALARS[self.kind][1] | {_BOUNDS[name][1]: bound for name, bound in self.bounds.items()}


class Choice(Shape):
    def __init__(self, choices: tuple[Any, ...]) -> None:
        self.choices = {as_text(choice): choice for choice in choices}
        self.expected = f"one of {listing(list(self.choices), most=30)}"

    def read(self, value: Any, trail: Trail, reading: Reading) -> Any:
        if self.suits(value):
            return self.choices[as_text(value)]
        hint = suggest(value, self.choices) if isinstance(value, str) else ""
        return misfit(self, value, trail, reading, hint if hint.endswith("?") else None)

    def suits(self, value: Any) -> bool:
        return isinstance(value, str | int) and as_text(value) in self.choices

    def schema(self) -> dict[str, Any]:
        return {"enum": list(self.choices.values())}


class Anything(Shape):
    """Any value, with templates at any depth."""

    def __init__(self, loads_tables: bool) -> None:
        self.loads_tables = loads_tables

    def read(self, value: Any, trail: Trail, reading: Reading) -> Any:
        if not reading.templates:
            return loaded(value) if self.loads_tables and not reading.written else value
        if isinstance(value, dict):
            return gather({key: reading.read(self, part, (*trail, key)) for key, part in value.items()})
        if isinstance(value, list):
            return gather_list([reading.read(self, part, (*trail, at)) for at, part in enumerate(value)])
        return value

    def filler(self, template: Template, trail: Trail, folder: Path) -> Callable[[Environment], Any]:
        if not self.loads_tables:
            return lambda env: fill(template, env)
        evaluate = (template.whole or template).evaluate
        return lambda env: loaded(evaluate(env))

    def suits(self, value: Any) -> bool:
        return True

    def schema(self) -> dict[str, Any]:
        return {}


class ListOf(Shape):
    expected = "a list"

    def __init__(self, item: Shape, limits: msgspec.Meta | None) -> None:
        self.item = item
        self.least = (limits and limits.min_length) or 0

    def read(self, value: Any, trail: Trail, reading: Reading) -> Any:
        if not self.suits(value):
            return misfit(self, value, trail, reading)
        items = loaded(value)
        if len(items) < self.least:
            return reading.fault(trail, f"needs at least {self.least} in {name_of(trail)}")
        return gather_list([reading.read(self.item, item, (*trail, at)) for at, item in enumerate(items)])

    def suits(self, value: Any) -> bool:
        return isinstance(value, list | tuple | Lazy)

    def schema(self) -> dict[str, Any]:
        return {"type": "array", "items": self.item.schema()} | ({"minItems": self.least} if self.least else {})


class MappingOf(Shape):
    expected = "a mapping"

    def __init__(self, item: Shape) -> None:
        self.item = item

    def read(self, value: Any, trail: Trail, reading: Reading) -> Any:
        if not self.suits(value):
            return misfit(self, value, trail, reading)
        return gather({key: reading.read(self.item, item, (*trail, key)) for key, item in value.items()})

    def suits(self, value: Any) -> bool:
        return isinstance(value, dict)

    def schema(self) -> dict[str, Any]:
        return {"type": "object", "additionalProperties": self.item.schema()}


class Textual(Shape):
    """A type that may also be written as text: a duration, or names with commas between."""

    def __init__(self, inner: Shape, form: TextForm) -> None:
        self.inner = inner
        self.parse = form.parse
        self.expected = form.expected

    def read(self, value: Any, trail: Trail, reading: Reading) -> Any:
        parsed = self.parse(value) if isinstance(value, str) else value
        if not self.inner.suits(parsed):
            return misfit(self, value, trail, reading)
        return self.inner.read(parsed, trail, reading)

    def suits(self, value: Any) -> bool:
        return isinstance(value, str) or self.inner.suits(value)

    def schema(self) -> dict[str, Any]:
        return {"anyOf": [self.inner.schema(), {"type": "string"}]}


def gather(parts: dict[str, Any]) -> Any:
    """A mapping of values that have been read: `BAD` if any is, and `Pending` if any is."""
    if any(part is BAD for part in parts.values()):
        return BAD
    holes = [(key, part.fill) for key, part in parts.items() if type(part) is Pending]
    if not holes:
        return parts

    def fill_holes(env: Environment) -> dict[str, Any]:
        filled = parts.copy()
        for key, fill_hole in holes:
            filled[key] = fill_hole(env)
        return filled

    return Pending(fill_holes)


def gather_list(parts: list[Any]) -> Any:
    if any(part is BAD for part in parts):
        return BAD
    if not any(type(part) is Pending for part in parts):
        return parts
    return Pending(lambda env: [part.fill(env) if type(part) is Pending else part for part in parts])


SCALAR_TYPES = frozenset(_SCALARS)
