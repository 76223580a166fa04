from decimal import Decimal
from typing import Any, Literal

from levada.data.values import as_text, describe, from_json, kind_of, parse_boolean, parse_number
from levada.node import Data, Example, Failure, Node, Record, Settings


class Assignment(Settings):
    key: str
    value: Any
    type: Literal["string", "number", "boolean", "json"] | None = None
    """What to read the value as. Null stays null."""

    def typed(self) -> Any:
        value = self.value
        if value is None or self.type is None:
            return value
        if self.type == "string":
            return as_text(value)
        if self.type == "json":
            try:
                return from_json(value) if isinstance(value, str) else value
            except Failure as failure:
                raise Failure(f'the value of "{self.key}" is {failure.message}') from None
        result = _number(value) if self.type == "number" else _boolean(value)
        if result is None:
            raise Failure(f'the value of "{self.key}" must be a {self.type}, but it is {describe(value)}')
        return result


def _number(value: Any) -> int | float | Decimal | None:
    return parse_number(value) if isinstance(value, str) else value if type(value) in (int, float, Decimal) else None


def _boolean(value: Any) -> bool | None:
    return parse_boolean(str(value)) if isinstance(value, str | int) else None


class Set(Node, type="set", effect="pure", quick=True):
    """Build one object."""

    one_of = ("values", "assignments")

    values: dict[str, Any] | None = None
    """The keys and their values."""
    assignments: list[Assignment] | None = None
    """The same, where a value is to be read as some type."""
    include_input_fields: bool = False
    """Start from the fields of the input."""

    def __post_init__(self) -> None:
        if self.assignments:
            keys = [assignment.key for assignment in self.assignments]
            if len(set(keys)) < len(keys):
                raise ValueError(f'assigns "{max(keys, key=keys.count)}" twice')

    def run(self, data: Data = None) -> Record:
        values = self.values or {assignment.key: assignment.typed() for assignment in self.assignments or ()}
        if not self.include_input_fields or data is None:
            return values
        if not isinstance(data, dict):
            raise Failure(
                f"include_input_fields needs one object as input, not {kind_of(data)}; "
                "to add a field to each of many rows, use column_mapper"
            )
        return data | values

    examples = [
        Example(
            {"values": {"greeting": "Hello, {{ data.name }}"}},
            given={"name": "Porto"},
            out={"greeting": "Hello, Porto"},
        ),
        Example(
            {"assignments": [{"key": "n", "value": "{{ data.n }}", "type": "number"}], "include_input_fields": True},
            given={"id": "a", "n": "12"},
            out={"id": "a", "n": 12},
        ),
    ]
