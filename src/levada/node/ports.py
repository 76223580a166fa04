"""Ports: the inputs that a node's `run` asks for, and the outputs that it gives."""

import inspect
from collections.abc import Callable
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias, Union, get_args, get_origin, get_type_hints

from levada.data.lazy import Lazy, loaded
from levada.data.table import Table
from levada.data.values import Record, describe, kind_of
from levada.node.context import Context
from levada.problems import Failure

Rows: TypeAlias = list[Record] | Table
"""A list of records or a table. One record arrives as a list of one."""

Data: TypeAlias = Annotated[Any, "as it is"]
"""Whatever the edge carries. A table stays a table, where any other annotation would load it."""


class Inputs(dict[str, Any]):
    """The live inputs of a node that takes many, as they are, by name and in the order of `from`."""

    names: list[str]
    """Every input's name, those of dead edges too. In a list an input is named after its step."""
    listed: bool
    """`from` is a list."""


class Outputs(dict[str, Any]):
    """What each port carries: `Outputs(out=rows, unmatched=rest)`. A port that is left out is dead."""

    __slots__ = ()


class Input(NamedTuple):
    port: str
    parameter: str
    kind: Literal["rows", "table", "data", "value", "many"]
    required: bool
    annotation: Any

    def adapt(self, value: Any) -> Any:
        """What the edge carries, in the form that the node asked for."""
        if self.kind == "data":
            return value
        if self.kind == "value":
            return loaded(value)
        rows = as_rows(value, "the input" if self.port == "in" else f'the input "{self.port}"')
        return Table.from_records(rows) if self.kind == "table" and isinstance(rows, list) else rows


class Signature:
    """The parameters of a node's `run`.

    A parameter annotated `Context` gets the step's context. The first of the others is the port `in`, unless it is
    keyword-only; the rest are ports of their own names. One with a default need not be wired.
    """

    def __init__(self, run: Callable[..., Any]) -> None:
        hints = get_type_hints(run, include_extras=True)
        self.context: str | None = None
        self.inputs: dict[str, Input] = {}
        for parameter in list(inspect.signature(run).parameters.values())[1:]:
            annotation = hints.get(parameter.name, Any)
            if annotation is Context:
                self.context = parameter.name
                continue
            port = parameter.name if self.inputs or parameter.kind is parameter.KEYWORD_ONLY else "in"
            required = parameter.default is parameter.empty
            self.inputs[port] = Input(port, parameter.name, _kind(annotation), required, annotation)
        self.many = next((port for port in self.inputs.values() if port.kind == "many"), None)
        takes_rows = any(port.kind in ("rows", "table") for port in self.inputs.values())
        self.passes_rows = _kind(hints.get("return")) != "value" or (takes_rows and hints.get("return") is Outputs)
        """Given a table, it may give one."""


def _kind(annotation: Any) -> Literal["rows", "table", "data", "value", "many"]:
    is_union = get_origin(annotation) in (Union, UnionType)
    members = [member for member in get_args(annotation) if member is not NoneType] if is_union else [annotation]
    if Table in members:
        return "table" if len(members) == 1 else "rows"
    return "data" if Data in members else "many" if Inputs in members else "value"


def as_rows(value: Any, what: str = "the input") -> Rows:
    """A list of records, one record, a table or any other lazy list of records, as `Rows`."""
    if isinstance(value, dict):
        return [value]
    if isinstance(value, list):
        if set(map(type, value)) - {dict}:
            for position, row in enumerate(value):
                if not isinstance(row, dict):
                    raise Failure(f"{what} must be rows, but item {position} is {describe(row)}, not an object")
        return value
    if isinstance(value, Lazy):
        return value if isinstance(value, Table) else Table.from_records(value)
    raise Failure(f"{what} must be rows (a list of objects, one object or a table), not {kind_of(value)}")
