"""Filters, projections and pipelines, in which what came from data stays a value.

In a filter it is a key with `$` that makes an operator. In an expression, text with `$` also names a field.
"""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from levada.data.values import as_text
from levada.node import Failure, FromData
from levada.nodes.connectors._mongodb.documents import VALUE_WRAPPERS, is_wrapper, to_bson, unwrapped

Trail = tuple[str, ...]

_SWITCHES = {"$match": True, "$elemMatch": True, "restrictSearchWithMatch": True, "$expr": False}
"""Whether what is under such a key is a filter."""
_LITERAL = ("$eq", "$ne")
"""The server takes whatever is under these as it is."""


def built(setting: Any, trail: Trail, is_filter: bool) -> Any:
    """A setting as the client takes it. `trail` has the setting's name, then the keys on the way."""
    if isinstance(setting, FromData):
        return _from_data(setting, trail, is_filter)
    if is_wrapper(setting, VALUE_WRAPPERS):
        return _value(_untraced(setting), trail)
    if isinstance(setting, dict):
        return {key: built(part, (*trail, key), _SWITCHES.get(key, is_filter)) for key, part in setting.items()}
    if isinstance(setting, list):
        return [built(item, trail, is_filter) for item in setting]
    return _value(setting, trail)


def _untraced(setting: Any) -> Any:
    if isinstance(setting, dict):
        return {key: _untraced(part) for key, part in setting.items()}
    return setting.value if isinstance(setting, FromData) else setting


def _from_data(data: FromData, trail: Trail, is_filter: bool) -> Any:
    key, place = trail[-1], ".".join(trail)
    if _is_code(trail):
        raise Failure(f'"{place}" is code, which takes no templates; use $expr, or "args"', "invalid_config")
    if key == "$regex" or (key == "regex" and trail[-2].startswith("$regex")):
        pieces = (piece if isinstance(piece, str) else re.escape(as_text(piece.value)) for piece in data.pieces)
        return "".join(pieces)
    if not is_filter:
        value = _value(data.value, trail)
        is_active = any(text.startswith("$") for text in _texts(data.value, with_values=True))
        return {"$literal": value} if is_active and "$literal" not in trail else value
    operator = next((text for text in _texts(data.value, with_values=False) if text.startswith("$")), None)
    if operator is None or key in _LITERAL:
        return _value(data.value, trail)
    if len(trail) > 1 and not key.startswith("$") and key not in _SWITCHES:
        return {"$eq": _value(data.value, trail)}
    raise Failure(f'the run\'s data has "{operator}" for "{place}", but operators come only from the flow')


def _is_code(trail: Trail) -> bool:
    if "$function" in trail or "$accumulator" in trail:
        return {"args", "initArgs", "accumulateArgs"}.isdisjoint(trail)
    return "$where" in trail


def _texts(value: Any, with_values: bool) -> Iterator[str]:
    """The keys, at any depth; and perhaps the values that are text."""
    if isinstance(value, dict) and not is_wrapper(value, VALUE_WRAPPERS):
        yield from map(str, value)
        value = list(value.values())
    if isinstance(value, list):
        for part in value:
            yield from _texts(part, with_values)
    elif with_values and isinstance(value, str):
        yield value


def _value(value: Any, trail: Trail) -> Any:
    place = ".".join(trail)
    if is_wrapper(value):
        value = unwrapped(value, place)
    if isinstance(value, datetime) and (rest := value.microsecond % 1000):
        # Stored times are whole milliseconds, so this bound picks the same ones.
        value += timedelta(microseconds=1000 - rest if trail[-1] in ("$gte", "$lt") else -rest)
    return to_bson(value, place, {})
