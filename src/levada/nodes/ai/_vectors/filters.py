"""The one language of filters, read into a tree that each store's module translates."""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from levada.data.values import describe, kind_of
from levada.node import Failure, FromData
from levada.nodes.ai._vectors.records import Scalar, checked_scalar
from levada.problems import suggest


class Among(NamedTuple):
    """The field is one of the values, or a list that holds one. Negated, it is all else: a missing field too."""

    field: str
    values: tuple[Scalar, ...]
    """At least one, and all text, all booleans or all numbers. 1 is 1.0, but neither `true` nor "1"."""
    negated: bool = False


class Bound(NamedTuple):
    """The field is a number on that side of the value."""

    field: str
    operator: Literal["gt", "gte", "lt", "lte"]
    value: int | float


class Group(NamedTuple):
    joiner: Literal["and", "or"]
    parts: tuple["Filter", ...]
    """At least two."""


Filter = Among | Bound | Group

_BOUNDS: dict[str, Literal["gt", "gte", "lt", "lte"]] = {"$gt": "gt", "$gte": "gte", "$lt": "lt", "$lte": "lte"}
_OPERATORS = ("$eq", "$ne", "$in", "$nin", *_BOUNDS)
_MOST_VALUES = 1000


def parsed(written: Any) -> Filter | bool:
    """From a `Traced` setting. A filter that every record passes is True, and one that none does is False."""
    if isinstance(written, FromData):
        if not isinstance(written.value, dict):
            raise _fault(f"must be a mapping, not {describe(written.value)}", "invalid_data")
        for field in written.value:
            if str(field).startswith("$"):
                raise _fault(f'takes no operator from data, which gave "{field}"', "invalid_data")
        written = {field: FromData(value, ()) for field, value in written.value.items()}
    if not isinstance(written, dict):
        raise _fault(f"must be a mapping of fields to values, not {describe(written)}")
    return _joined("and", [_entry(str(key), value) for key, value in written.items()])


def among(field: str, values: Iterable[Scalar], negated: bool = False) -> Filter | bool:
    kinds: dict[str, list[Scalar]] = {}
    for value in values:
        kinds.setdefault(kind_of(value), []).append(value)
    return _joined("and" if negated else "or", [Among(field, tuple(alike), negated) for alike in kinds.values()])


def _entry(key: str, written: Any) -> Filter | bool:
    if key in ("$and", "$or"):
        if not isinstance(written, list):
            raise _fault(f'needs a list of filters under "{key}", written in the flow')
        return _joined("and" if key == "$and" else "or", [parsed(part) for part in written])
    if not key or key.startswith("$"):
        raise _fault(f'has "{key}" where a field, "$and" or "$or" belongs')
    if not isinstance(written, dict):
        return _condition(key, "$eq", written)
    if not written:
        raise _fault(f'has no condition for "{key}"')
    return _joined("and", [_condition(key, operator, operand) for operator, operand in written.items()])


def _condition(field: str, operator: str, written: Any) -> Filter | bool:
    if operator not in _OPERATORS:
        raise _fault(f'has no operator "{operator}"; {suggest(str(operator), _OPERATORS, "operators")}')
    operand, code = (written.value, "invalid_data") if isinstance(written, FromData) else (written, "invalid_config")
    if operator in ("$in", "$nin"):
        if not isinstance(operand, list):
            raise _fault(f'needs a list for "{operator}" of "{field}", not {describe(operand)}', code)
        if len(operand) > _MOST_VALUES:
            raise _fault(f'takes at most {_MOST_VALUES:,} values for "{operator}" of "{field}"', "limit_exceeded")
        return among(field, [_value(field, part, code) for part in operand], operator == "$nin")
    value = _value(field, written, code)
    if operator not in _BOUNDS:
        return Among(field, (value,), operator == "$ne")
    if isinstance(value, str | bool):
        raise _fault(f'needs a number for "{operator}" of "{field}", not {describe(value)}', code)
    return Bound(field, _BOUNDS[operator], value)


def _value(field: str, value: Any, code: str) -> Scalar:
    if isinstance(value, FromData):
        value, code = value.value, "invalid_data"
    if value is None or isinstance(value, dict | list):
        raise _fault(f'compares "{field}" with text, a number or a boolean, not {describe(value)}', code)
    return checked_scalar(value, f'the value for "{field}" in "filter"')


def _joined(joiner: Literal["and", "or"], parts: list[Filter | bool]) -> Filter | bool:
    decisive = joiner == "or"
    if any(part is decisive for part in parts):
        return decisive
    left = tuple(part for part in parts if not isinstance(part, bool))
    if len(left) > 1:
        return Group(joiner, left)
    return left[0] if left else not decisive


def _fault(message: str, code: str = "invalid_config") -> Failure:
    return Failure(f'"filter" {message}', code)
