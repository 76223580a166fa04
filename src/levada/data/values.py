"""Values: JSON, plus integers of any size, decimals, dates, times with and without zone, and bytes.

Values are never changed in place, so steps share them freely.
"""

import math
import re
from base64 import b64encode
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from functools import lru_cache
from itertools import islice
from typing import Any

import msgspec

from levada.data.lazy import Lazy, holds_lazy
from levada.problems import Failure

Record = dict[str, Any]

MAX_NESTING = 200
"""The most lists and objects that JSON may have one inside another."""

_KINDS: tuple[tuple[type | tuple[type, ...], str], ...] = (
    (type(None), "null"),
    (bool, "a boolean"),
    ((int, float, Decimal), "a number"),
    (str, "text"),
    (bytes, "bytes"),
    (datetime, "a time"),
    (date, "a date"),
    (time, "a time of day"),
    (dict, "an object"),
    ((list, tuple), "a list"),
    (Lazy, "a table"),
)
_BOOLEANS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)
_INTEGER = re.compile(r"[-+]?[0-9]+")
_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,3})?")
_LONG_EXPONENT = re.compile(r"[eE][-+]?0*[1-9][0-9]{3}")
_ROWS_AT_A_TIME = 2000
_SURE_DIGITS = 15
_MAX_DIGITS = 4300
"""Python converts no longer text to an integer."""
_AS_SQUARE = bytes.maketrans(b"{}", b"[]")
_NO_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))
_TOO_DEEP = f"JSON nested too deeply: more than {MAX_NESTING} levels"


class TooManyDigits(Failure, ValueError):
    """Also a `ValueError`, so that a parser which knows the number's place can name it."""


def kind_of(value: object) -> str:
    """What a message calls this value: "text", "a number", ..."""
    return next((name for kind, name in _KINDS if isinstance(value, kind)), f"a Python {type(value).__name__}")


def describe(value: object) -> str:
    """The kind of a value and, where it is short, the value: `text "soon"`."""
    if value is None or not isinstance(value, str | int | float | Decimal | date | time):
        return kind_of(value)
    shown = to_json(value)
    return f"{kind_of(value)} {shown if len(shown) <= 60 else shown[:57] + '...'}"


def parse_boolean(text: str) -> bool | None:
    return _BOOLEANS.get(text.strip().lower())


def parse_number(text: str) -> int | float | Decimal | None:
    """The number that the text spells, as a decimal where a float would lose digits."""
    text = text.strip()
    if _INTEGER.fullmatch(text):
        if len(text.lstrip("+-")) > _MAX_DIGITS:
            raise TooManyDigits(f"a number has more than {_MAX_DIGITS:,} digits", "limit_exceeded")
        return int(text)
    return _fraction(text) if _NUMBER.fullmatch(text) else None


def _fraction(text: str) -> float | Decimal:
    number = float(text)
    if len(text) <= _SURE_DIGITS and number and math.isfinite(number):
        return number
    if _LONG_EXPONENT.search(text):
        raise Failure("a number has an exponent past 999; put it in quotes", "limit_exceeded")
    exact = Decimal(text)
    return number if Decimal(repr(number)) == exact else exact


def _plain(value: Any) -> Any:
    if isinstance(value, Lazy):
        return list(value)
    raise TypeError(f"{kind_of(value)} is not a value")


_ENCODER = msgspec.json.Encoder(decimal_format="number", enc_hook=_plain)
_DECODER = msgspec.json.Decoder(float_hook=_fraction)


def to_json_bytes(value: Any) -> bytes:
    """Compact JSON: decimals keep their digits, dates and times are ISO 8601, bytes are base64, NaN is null."""
    try:
        return _ENCODER.encode(value)
    except (TypeError, ValueError, RecursionError) as error:
        raise Failure(f"cannot be written as JSON: {error}") from None


def json_pieces(value: Any) -> Iterator[bytes]:
    """The same JSON, a little at a time: a table is written as its rows are read."""
    if isinstance(value, Lazy):
        rows, comma = iter(value), b""
        yield b"["
        while some := list(islice(rows, _ROWS_AT_A_TIME)):
            yield comma + to_json_bytes(some)[1:-1]
            comma = b","
        yield b"]"
    elif not holds_lazy(value):
        yield to_json_bytes(value)
    else:
        is_object = isinstance(value, dict)
        yield b"{" if is_object else b"["
        for position, part in enumerate(value):
            yield (b"," if position else b"") + (to_json_bytes(as_text(part)) + b":" if is_object else b"")
            yield from json_pieces(value[part] if is_object else part)
        yield b"}" if is_object else b"]"


def to_json(value: Any) -> str:
    return to_json_bytes(value).decode()


def from_json(text: str | bytes) -> Any:
    """Parse JSON without rounding any number."""
    try:
        value = _DECODER.decode(text)
    except RecursionError:
        raise Failure(_TOO_DEEP, "limit_exceeded") from None
    except (msgspec.DecodeError, ValueError) as error:
        raise Failure(f"not valid JSON: {str(error).removeprefix('JSON is malformed: ')}") from None
    if len(text) > 2 * MAX_NESTING and _is_too_deep(text.encode() if isinstance(text, str) else text):
        raise Failure(_TOO_DEEP, "limit_exceeded")
    return value


def _is_too_deep(json: bytes) -> bool:
    """Of valid JSON. Only the brackets outside texts are kept, and each round takes away the innermost pairs."""
    if b"\\" in json:
        json = json.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = json.translate(_AS_SQUARE, _NO_STRUCTURE)
    if marks.count(b"[") <= MAX_NESTING:
        return False
    brackets = marks.translate(None, b'"')
    if 2 * marks.count(b'""') != len(marks) - len(brackets):
        brackets = b"".join(marks.replace(b'""', b"").split(b'"')[::2])
    for _ in range(MAX_NESTING):
        brackets = brackets.replace(b"[]", b"")
    return bool(brackets)


def as_text(value: Any) -> str:
    """A value within text: null is empty; lists, objects and booleans are JSON."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, bytes):
        return b64encode(value).decode()
    if isinstance(value, Decimal):
        return format(value, "f")
    if isinstance(value, date | time):
        return to_json(value)[1:-1]
    if isinstance(value, bool | dict | Sequence):
        return to_json(value.load() if isinstance(value, Lazy) else value)
    try:
        return str(value)
    except ValueError:
        if type(value) is not int:
            raise
        raise Failure("the number has too many digits to be written as text", "limit_exceeded") from None


@lru_cache
def date_format_slip(format: str) -> str | None:
    """`%M` for `%m` would make every date one in January, with no error."""
    codes = set(re.findall("%(.)", format))
    if "M" in codes and codes & set("dYy") and not codes & set("mbBjHI"):
        return f'"{format}" has "%M", which is minutes; the month is "%m"'
    return None
