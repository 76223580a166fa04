"""Values as JSON, to and from JavaScript; `runtime.js` is the other side.

What JSON lacks is a text of the mark, a letter for its kind, and its written form.
"""

import json
from base64 import b64decode, b64encode
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from math import isfinite
from typing import Any
from zoneinfo import ZoneInfo

from levada.data.values import as_text, kind_of
from levada.expressions.moments import aware
from levada.problems import Failure

_MARK = "\x01"
_SAFE_INTEGER = 2**53 - 1
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def encode(value: Any) -> str:
    return json.dumps(_marked(value), separators=(",", ":"), check_circular=False)


def decode(text: str) -> Any:
    value = json.loads(text)
    return _unmarked(value) if "\\u0001" in text else value


def _marked(value: Any) -> Any:
    if isinstance(value, str):
        return f"{_MARK}s{value}" if value.startswith(_MARK) else value
    if isinstance(value, int):
        return value if abs(value) <= _SAFE_INTEGER else f"{_MARK}i{value:x}"
    if isinstance(value, float):
        return value if isfinite(value) and not value.is_integer() else f"{_MARK}f{json.dumps(value)}"
    if isinstance(value, dict):
        for key in value:
            if not isinstance(key, str):
                raise Failure(f"JavaScript takes only text as a key, and the input has {kind_of(key)} as one")
        return {key: _marked(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_marked(part) for part in value]
    return None if value is None else _MARK + _written(value)


def _written(value: Any) -> str:
    match value:
        case Decimal():
            return f"n{value}"
        case bytes():
            return f"b{b64encode(value).decode()}"
        case time():
            return f"t{value.isoformat()}"
        case datetime():
            return f"m{_milliseconds(value)} {as_text(value)} {getattr(value.tzinfo, 'key', '')}"
        case date():
            return f"d{_milliseconds(value)} {value}"
    raise Failure(f"{kind_of(value)} cannot enter the sandbox")


def _milliseconds(moment: date) -> int:
    return (aware(moment) - _EPOCH) // timedelta(milliseconds=1)


def _moment(text: str) -> datetime:
    milliseconds, _, exact = text.partition(" ")
    if not exact:
        return _EPOCH + timedelta(milliseconds=int(milliseconds))
    written, _, zone = exact.partition(" ")
    moment = datetime.fromisoformat(written)
    return moment.astimezone(ZoneInfo(zone)) if zone else moment


_READERS: dict[str, Callable[[str], Any]] = {
    "s": str,
    "i": lambda text: int(text, 16),
    "f": float,
    "n": Decimal,
    "b": b64decode,
    "t": time.fromisoformat,
    "m": _moment,
    "d": lambda text: date.fromisoformat(text.partition(" ")[2]),
}


def _unmarked(value: Any) -> Any:
    kind = type(value)
    if kind is dict:
        return {key: _unmarked(part) for key, part in value.items()}
    if kind is list:
        return [_unmarked(part) for part in value]
    return _READERS[value[1]](value[2:]) if kind is str and value.startswith(_MARK) else value
