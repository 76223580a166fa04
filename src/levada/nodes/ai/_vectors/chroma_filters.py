"""Filters in Chroma's own language."""

import operator
from typing import Any

from levada.node import Failure
from levada.nodes.ai._vectors.filters import Among, Bound, Filter
from levada.nodes.ai._vectors.records import Scalar

Where = dict[str, Any]

_WIDEST = 50
"""SQLite, under Chroma, refuses a chain of 1,000 conditions, but takes them nested."""


def check_field(field: str) -> None:
    if field.startswith(("#", "$", "chroma:")):
        raise Failure(f'Chroma keeps the name "{field}" for itself, with all that start with "#", "$" or "chroma:"')


def translated(where: Filter, in_lists: bool = True) -> Where:
    """Looking in lists is several times slower."""
    if not isinstance(where, Among | Bound):
        return _joined(where.joiner, [translated(part, in_lists) for part in where.parts])
    check_field(where.field)
    if isinstance(where, Bound):
        return _compared(where.field, where.operator, where.value)
    return _among(*where, in_lists)


def _among(field: str, values: tuple[Scalar, ...], negated: bool, in_lists: bool) -> Where:
    joiner, one, many, holds = ("and", "ne", "$nin", "$not_contains") if negated else ("or", "eq", "$in", "$contains")
    values = tuple(map(_whole, values))
    parts = [_compared(field, one, value) for value in values if isinstance(value, float)]
    if exact := [value for value in values if not isinstance(value, float)]:
        parts.append({field: {many: exact}})
    if not in_lists:
        return _joined(joiner, parts)
    # In a list, and only there, Chroma tells 1 from 1.0.
    members = [*values, *(float(value) for value in values if type(value) is int and float(value) == value)]
    return _joined(joiner, parts + [{field: {holds: member}} for member in members])


def _compared(field: str, name: str, number: float) -> Where:
    """Chroma cuts the fraction off a number before it compares it with an integer, so that one is ruled on apart."""
    plain = {field: {f"${name}": number}}
    if number == int(number):
        return plain
    passes = getattr(operator, name.replace("te", "e"))(int(number), number)
    return _joined("or" if passes else "and", [plain, {field: {"$eq" if passes else "$ne": int(number)}}])


def _whole(value: Scalar) -> Scalar:
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**63 else value


def _joined(joiner: str, parts: list[Where]) -> Where:
    if len(parts) > _WIDEST:
        return _joined(joiner, [_joined(joiner, parts[at : at + _WIDEST]) for at in range(0, len(parts), _WIDEST)])
    return {f"${joiner}": parts} if len(parts) > 1 else parts[0]
