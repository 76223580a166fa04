"""The shapes of settings that must know what the flow wrote from what data gave: code, expressions and templates."""

from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import Any

from levada.data.values import as_text
from levada.data.yaml import Trail
from levada.expressions import Environment, Expression, ExpressionError, Template
from levada.node.functions import Function
from levada.node.reading import Fault, Reading, Shape, Use, name_of, pieces_of, read_data, unfit
from levada.node.setting_types import Assembled, Filled, FromData
from levada.node.shapes import Anything, misfit


def _names(shape: Shape) -> dict[str, Any]:
    return {"x-names": list(shape.own_names)} if shape.own_names else {}


class Tracing(Anything):
    """A structure in which what is written and what templates give are kept apart. `outer` describes the whole."""

    def __init__(self, outer: Shape) -> None:
        super().__init__(loads_tables=True)
        self.outer = outer
        self.expected = outer.expected

    def read(self, value: Any, trail: Trail, reading: Reading) -> Any:
        if not self.outer.suits(value):
            return misfit(self, value, trail, reading)
        parts = self if type(self.outer) is Anything else Tracing(Anything(loads_tables=True))
        result = Anything.read(parts, value, trail, reading)
        return result if reading.written else FromData(result, [Filled(result, False)])

    def filler(self, template: Template, trail: Trail, folder: Path) -> Callable[[Environment], Any]:
        def trace(env: Environment) -> FromData:
            pieces = pieces_of(template, env)
            value = template.combine([piece.value for piece in pieces if isinstance(piece, Filled)])
            return FromData(read_data(self.outer, value, trail, folder), pieces)

        return trace

    def suits(self, value: Any) -> bool:
        return self.outer.suits(value)

    def schema(self) -> dict[str, Any]:
        return self.outer.schema()


class Formula(Shape):
    """A bare expression, or a function."""

    expected = "an expression"
    takes_templates = False

    def __init__(self, kind: type[Expression], own_names: tuple[str, ...]) -> None:
        self.kind = kind
        self.own_names = own_names

    def read(self, value: Any, trail: Trail, reading: Reading) -> Any:
        if not reading.written:
            return reading.fault(trail, f"takes the expression {name_of(trail)} only from the flow, never from data")
        if not (isinstance(value, str | int | float) or callable(value)):
            return misfit(self, value, trail, reading, "put it in quotes")
        source = "" if callable(value) else as_text(value)
        if source.lstrip().startswith("{{"):
            return reading.fault(trail, f"needs {name_of(trail)} to be a bare expression", "leave out the {{ }}")
        try:
            expression = Function(value) if callable(value) else self.kind(source)
        except ExpressionError as error:
            return reading.bad_expression(error, source, trail)
        reading.uses.append(Use(trail, expression, self.own_names))
        return expression

    def suits(self, value: Any) -> bool:
        return isinstance(value, str) or callable(value)

    def schema(self) -> dict[str, Any]:
        return {"type": ["string", "boolean", "number"], "format": "expression"} | _names(self)


class Unfilled(Shape):
    """Text whose templates the node fills itself, with names of its own."""

    expected = "text"

    def __init__(self, own_names: tuple[str, ...]) -> None:
        self.own_names = own_names

    def read(self, value: Any, trail: Trail, reading: Reading) -> Any:
        return Template(value.replace("{{", "\\{{")) if self.suits(value) else misfit(self, value, trail, reading)

    def filler(self, template: Template, trail: Trail, folder: Path) -> Callable[[Environment], Any]:
        return lambda _: template

    def schema(self) -> dict[str, Any]:
        return {"type": "string", "x-language": "template"} | _names(self)


class UnfilledWithin(Anything):
    """Any value, whose templates, at any depth, the node fills itself."""

    def __init__(self, own_names: tuple[str, ...]) -> None:
        super().__init__(loads_tables=True)
        self.own_names = own_names

    def filler(self, template: Template, trail: Trail, folder: Path) -> Callable[[Environment], Any]:
        return lambda _: template

    def schema(self) -> dict[str, Any]:
        return _names(self)


class Source(Shape):
    """Code: text, or from Python the function, class or instance itself."""

    expected = "code"
    takes_templates = False

    def read(self, value: Any, trail: Trail, reading: Reading) -> Any:
        if not reading.written:
            return reading.fault(trail, f"takes the code {name_of(trail)} only from the flow, never from data")
        return value if self.suits(value) else misfit(self, value, trail, reading)

    def suits(self, value: Any) -> bool:
        return not isinstance(value, int | float | Decimal | list | dict | None)

    def schema(self) -> dict[str, Any]:
        return {"type": "string", "format": "code"}


class Assembly(Shape):
    """Text in which what is written and what templates give are kept apart."""

    expected = "text"

    def __init__(self, kind: type[Assembled]) -> None:
        self.kind = kind

    def read(self, value: Any, trail: Trail, reading: Reading) -> Any:
        if not isinstance(value, str | Path) and type(value) is not int:
            return misfit(self, value, trail, reading)
        try:
            return self.kind.assemble([str(value) if reading.written else Filled(value, False)], reading.folder)
        except ValueError as error:
            return reading.fault(trail, f"has a fault in {name_of(trail)}: it {error}")

    def filler(self, template: Template, trail: Trail, folder: Path) -> Callable[[Environment], Any]:
        def assemble(env: Environment) -> Assembled:
            try:
                return self.kind.assemble(pieces_of(template, env), folder)
            except ValueError as error:
                raise unfit(Fault(trail, f"has a fault in {name_of(trail)}: it {error}")) from None

        return assemble

    def schema(self) -> dict[str, Any]:
        return {"type": "string"} | ({"x-language": self.kind.language} if self.kind.language else {})
