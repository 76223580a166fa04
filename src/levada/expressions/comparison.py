"""Equality and order."""

import operator
from collections.abc import Callable
from datetime import UTC, date, time
from typing import Any

from levada.data.lazy import Lazy
from levada.data.values import describe
from levada.expressions.arithmetic import NATIVE, NUMBERS, as_decimal
from levada.expressions.errors import Fault
from levada.expressions.moments import aware, read_clock, read_iso

PLAIN = frozenset({int, float, str, bool, bytes, date})
"""Two values of one of these types compare as they do in Python."""
_NAN = float("nan")


def _aligned(a: Any, b: Any) -> tuple[Any, Any] | None:
    """Two single values in forms that Python compares rightly, if they are of one kind."""
    if type(a) in NUMBERS and type(b) in NUMBERS:
        if type(a) in NATIVE and type(b) in NATIVE:
            return a, b
        return (as_decimal(a), as_decimal(b)) if a == a and b == b else (_NAN, _NAN)
    if isinstance(a, date) or isinstance(b, date):
        a, b = (read_iso(side) if type(side) is str else side for side in (a, b))
        if isinstance(a, date) and isinstance(b, date):
            return aware(a).astimezone(UTC), aware(b).astimezone(UTC)
    elif isinstance(a, time) or isinstance(b, time):
        a, b = (read_clock(side) if type(side) is str else side for side in (a, b))
        if isinstance(a, time) and isinstance(b, time):
            return a.replace(tzinfo=a.tzinfo or UTC), b.replace(tzinfo=b.tzinfo or UTC)
    return None


def equal(a: Any, b: Any) -> bool:
    if type(a) is type(b) and type(a) in PLAIN:
        return a == b  # type: ignore[no-any-return]
    if a is None or b is None:
        return a is b
    if pair := _aligned(a, b):
        return bool(pair[0] == pair[1])
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(equal(part, b[key]) for key, part in a.items())
    if isinstance(a, list | Lazy) and isinstance(b, list | Lazy):
        return len(a) == len(b) and all(map(equal, a, b))
    return False


def unequal(a: Any, b: Any) -> bool:
    return not equal(a, b)


def _ordering(holds: Callable[[Any, Any], bool]) -> Callable[[Any, Any], bool]:
    def compare(a: Any, b: Any) -> bool:
        if (type(a) is type(b) and type(a) in PLAIN) or (type(a) in NATIVE and type(b) in NATIVE):
            return holds(a, b)
        if a is None or b is None:
            return False
        if pair := _aligned(a, b):
            return holds(*pair)
        if type(a) is list and type(b) is list:
            return compare(*next(((x, y) for x, y in zip(a, b, strict=False) if unequal(x, y)), (len(a), len(b))))
        raise Fault(f"cannot order {describe(a)} and {describe(b)}")

    return compare


less = _ordering(operator.lt)
at_most = _ordering(operator.le)
greater = _ordering(operator.gt)
at_least = _ordering(operator.ge)
