"""Taking values apart and putting them together: keys, indexes, slices, loops, literals and f-strings."""

import re
from collections.abc import Callable, Sequence
from datetime import date, time
from decimal import Decimal
from typing import Any

from levada.data.lazy import MAX_LOADED_ITEMS, Lazy
from levada.data.values import as_text, describe
from levada.expressions.errors import Absent, Fault, Missing, TooLarge
from levada.expressions.limits import check_count, check_digits, check_size

_FORMAT = re.compile(r"(?:.?[<>=^])?[-+ ]?z?#?0?([0-9]*)[,_]?(?:\.([0-9]+))?[bdeEfFgGosxX%]?", re.DOTALL)


def key(value: Any, name: str) -> Any:
    if isinstance(value, dict) and name in value:
        return value[name]
    raise Absent(value, name)


def field(record: Any, name: Any) -> Any:
    """As `index`, but a record has null for what it lacks."""
    if type(record) is dict:
        return record.get(name if type(name) is str else as_key(name))
    return index(record, name)


def index(value: Any, at: Any) -> Any:
    if isinstance(value, dict) and at is not None:
        return key(value, as_key(at))
    if type(at) is int and isinstance(value, list | str | bytes | Lazy):
        try:
            return value[at]
        except IndexError:
            raise Absent(value, at) from None
    if value is None or at is None or type(at) in (str, int):
        raise Absent(value, "null" if at is None else at)
    raise Fault(f"cannot index {describe(value)} with {describe(at)}")


def sliced(value: Any, *bounds: Any) -> Any:
    if value is None:
        return None
    for bound in bounds:
        if bound is not None and type(bound) is not int:
            raise Fault(f"a slice takes integers, not {describe(bound)}")
    part = slice(*bounds)
    if isinstance(value, str | list | bytes):
        return value[part]
    if not isinstance(value, Lazy):
        raise Fault(f"cannot slice {describe(value)}")
    if len(range(len(value))[part]) > MAX_LOADED_ITEMS:
        raise TooLarge(f"the slice has more than {MAX_LOADED_ITEMS:,} rows")
    return list(value[part])


def as_key(value: Any) -> str:
    """Keys are text, so a single value stands for its text."""
    if type(value) is str:
        return value
    if isinstance(value, int | float | Decimal | date | time):
        return as_text(value)
    raise Fault(f"{describe(value)} cannot be a key")


def members(value: Any) -> Sequence[Any]:
    """What a loop goes over: items, rows, characters or keys."""
    if isinstance(value, list | str | Lazy):
        return value
    if isinstance(value, dict):
        return list(value)
    raise Fault(f"expected a list, not {describe(value)}")


def entries(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise Fault(f"expected an object, not {describe(value)}")
    return value


def unpacked(value: Any, count: int) -> list[Any]:
    if type(value) is not list or len(value) != count:
        raise Fault(f"expected a list of {count} items to unpack, not {describe(value)}")
    return value


def first_present(*candidates: Callable[[], Any]) -> Any:
    for candidate in candidates:
        try:
            value = candidate()
        except (Absent, Missing):
            continue
        if value is not None:
            return value
    return None


def formatted(value: Any, spec: str) -> str:
    """One field of an f-string."""
    if value is None or not spec:
        return as_text(value)
    if isinstance(value, date):
        from levada.expressions.functions.dates import strftime

        return strftime(value, spec)
    if not (match := _FORMAT.fullmatch(spec)):
        raise Fault(f'"{spec}" is not a format')
    check_count(int(match[1] or 0))
    check_digits(int(match[2] or 0) + (abs(value.adjusted()) if type(value) is Decimal else 0))
    try:
        return format(value if type(value) in (int, float, Decimal) else as_text(value), spec)
    except ValueError:
        raise Fault(f'the format "{spec}" does not fit {describe(value)}') from None


def joined(*parts: str) -> str:
    check_size(sum(map(len, parts)))
    return "".join(parts)
