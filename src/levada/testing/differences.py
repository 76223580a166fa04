"""Where a value differs from the one that a test expects."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

from levada.data.lazy import Lazy
from levada.data.values import as_text, to_json

LONGEST_SHOWN = 120


def differences(where: str, expected: Any, actual: Any) -> Iterator[str]:
    if isinstance(expected, dict) and isinstance(actual, dict):
        for key in expected | actual:
            inner = f"{where}.{key}" if str(key).isidentifier() else f"{where}[{to_json(key)}]"
            if key not in actual:
                yield f"{inner}: expected {_shown(expected[key])}, but there is no such key"
            elif key not in expected:
                yield f"{inner}: expected no such key, got {_shown(actual[key])}"
            else:
                yield from differences(inner, expected[key], actual[key])
    elif isinstance(expected, list) and isinstance(actual, list | tuple | Lazy):
        if len(expected) != len(actual):
            start = _shown(list(actual[:LONGEST_SHOWN]))
            yield f"{where}: expected a list of {len(expected):,}, got one of {len(actual):,}: {start}"
        for position, pair in enumerate(zip(expected, actual[: len(expected)], strict=False)):
            yield from differences(f"{where}[{position}]", *pair)
    elif not _is_same(expected, actual):
        yield f"{where}: expected {_shown(expected)}, got {_shown(actual)}"


def _is_same(expected: Any, actual: Any) -> bool:
    """A file can spell dates and bytes only as text, and has one way to spell a number."""
    if {type(expected), type(actual)} <= {int, float, Decimal}:
        left, right = Decimal(str(expected)), Decimal(str(actual))
        return left == right or (left.is_nan() and right.is_nan())
    if isinstance(expected, str) and isinstance(actual, date | time | bytes):
        with suppress(ValueError):
            if isinstance(actual, datetime) and len(expected) > len("2027-01-01"):
                return datetime.fromisoformat(expected) == actual
        return expected == as_text(actual)
    return isinstance(expected, bool) == isinstance(actual, bool) and bool(expected == actual)


def _shown(value: Any) -> str:
    text = to_json(list(value[:LONGEST_SHOWN]) if isinstance(value, Lazy) else value)
    return text if len(text) <= LONGEST_SHOWN else f"{text[: LONGEST_SHOWN - 3]}..."
