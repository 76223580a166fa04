"""SQLite keeps integers, floats, text and bytes, in any column. A declared type says what they stand for."""

import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from levada.data.arrow import column_of
from levada.data.cells import to_values
from levada.data.columns import MAX_DECIMAL_DIGITS
from levada.data.values import as_text, from_json, parse_number, to_json
from levada.nodes.connectors._sql.binding import Target, is_finite, is_text, unless_code
from levada.nodes.connectors._sql.forms import BOOLEAN, BYTES, INTEGER, NOTHING, NUMBER, TEXT, Form, form

_PAST_THE_END = 99
_SURE_DIGITS = 15
"""A float keeps any number of so many."""
_DECIMAL = re.compile(r"(?:DECIMAL|NUMERIC)\w*\s*\(\s*(\d+)\s*(?:,\s*(\d+)\s*)?\)")
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d|\Z)")
_AFFINITIES = {"INT": "INTEGER", "CHAR|CLOB|TEXT": "TEXT", "BLOB|^$|^ANY$": "BLOB", "REAL|FLOA|DOUB": "REAL"}
"""By the first of these that is found in its declared type, SQLite decides what a column converts values to."""
_DECLARED = {
    **{kind: kind for kind in ("BOOLEAN", "BLOB", "DATE", "TIME", "TIMESTAMP", "TIMESTAMPTZ")},
    **dict.fromkeys(("VARCHAR", "INTERVAL", "TIME_NS", "TIMESTAMP_NS", "TIMESTAMPTZ_NS"), "TEXT"),
    "BIGINT": "INTEGER",
    "DOUBLE": "REAL",
    "NULL": "",
}


def stored(value: Any) -> Any:
    """A value as SQLite has it. A number that neither an integer nor a float can hold is text."""
    match value:
        case None | str() | bytes():
            return value
        case float() | Decimal() if value != value:
            raise ValueError("SQLite makes null of NaN")
        case float():
            return value
        case int():
            return value if -(2**63) <= value < 2**63 else str(value)
        case Decimal() if value.is_finite() and value == int(value):
            return stored(int(value))
        case Decimal():
            return float(value) if Decimal(repr(float(value))) == value else as_text(value)
        case datetime():
            return str(value.astimezone(UTC) if value.tzinfo else value)
        case date() | time():
            return str(value)
    return to_json(value)


def instant(value: Any) -> Any:
    """A date or a time, or ISO 8601 text for one, as a time in UTC. Any other value is itself."""
    text = str(value) if isinstance(value, date) else value
    if isinstance(text, str) and _MOMENT.match(text):
        with suppress(ValueError, OverflowError):
            moment = datetime.fromisoformat(text)
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    return value


def declared_for(field: "pa.Field[Any]", sample: Any) -> str:
    """The type of a new column. `sample` is an array of its first values."""
    kind = column_of(field).type
    if pa.types.is_decimal(field.type):
        # BLOB in its name keeps SQLite from rounding the text of a long number to a float.
        return kind if field.type.precision <= _SURE_DIGITS else kind.replace("DECIMAL", "DECIMAL_BLOB")
    if kind == "JSON" and not {bool, dict, list} & set(map(type, to_values(sample))):
        return ""
    return _DECLARED.get(kind, "JSON_TEXT")


def target_of(declared: str) -> Target:
    affinity = _affinity(declared.upper())

    def is_safe(array: Any) -> bool:
        if is_text(array):
            return affinity in ("TEXT", "BLOB")
        return affinity != "REAL" if array.type == pa.int64() else affinity != "TEXT" and is_finite(array)

    def fit_all(array: Any) -> Any:
        if array.type == pa.date32() or (pa.types.is_timestamp(array.type) and array.type.unit == "us"):
            return _spelt(array)
        is_short = pa.types.is_decimal(array.type) and array.type.precision <= _SURE_DIGITS
        return _floats(array) if is_short and affinity not in ("TEXT", "BLOB") else None

    fit: Callable[[Any], Any] = {"BLOB": stored, "TEXT": _as_text}.get(affinity) or partial(_as_number, affinity)
    return Target(declared, fit, is_safe, declared.upper().startswith("JSON"), fit_all)


def _affinity(declared: str) -> str:
    return next((affinity for part, affinity in _AFFINITIES.items() if re.search(part, declared)), "NUMERIC")


def _as_text(value: Any) -> Any:
    """SQLite's own text for a float has only 15 digits."""
    return as_text(value) if isinstance(value, bool | float | Decimal) else stored(value)


def _as_number(affinity: str, value: Any) -> Any:
    kept = stored(unless_code(value))
    if isinstance(kept, str) and (number := parse_number(kept)) is not None:
        kept = stored(number)
        if isinstance(kept, str):
            raise ValueError("SQLite would round it; declare the column as TEXT or DECIMAL_BLOB(38,10)")
    if affinity == "REAL" and isinstance(kept, int) and float(kept) != kept:
        raise ValueError("SQLite would round it; declare the column as INTEGER")
    return kept


def forms_of(declared: str) -> list[Form]:
    """What a result's column may be: as it was declared, else as it is stored, else of mixed types."""
    declared = declared.upper()
    plain = {"INTEGER": [INTEGER], "TEXT": [TEXT], "REAL": [NUMBER], "BLOB": [BYTES]}
    expected = plain.get(_affinity(declared), []) if declared else []
    return [*_meant(declared), *expected, NOTHING, INTEGER, NUMBER, TEXT, BYTES, _MIXED]


def _meant(declared: str) -> list[Form]:
    if size := _DECIMAL.match(declared):
        digits, scale = int(size[1]), int(size[2] or 0)
        if not scale <= digits <= MAX_DECIMAL_DIGITS or not digits:
            return []
        kind = pa.decimal128(digits, scale)
        return [partial(_decimals, kind), form(kind, int, float, str, convert=_decimal)]
    return _NAMED.get(re.split(r"[^A-Z]", declared)[0], [])


def _decimal(value: int | float | str) -> Decimal:
    number = Decimal(str(value))
    if isinstance(value, str) and not isinstance(stored(number), str):
        raise ValueError
    return number


def _decimals(kind: Any, values: Sequence[Any]) -> Any:
    """Quicker than one by one, for those that are all stored as numbers."""
    numbers = NUMBER(values)
    decimals = numbers.cast(pa.string()).cast(kind)
    if not _floats(decimals).equals(numbers):
        raise ValueError
    return decimals


def _floats(decimals: Any) -> Any:
    """Arrow's direct cast does not always give the nearest."""
    return decimals.cast(pa.string()).cast(pa.float64())


def _moments(kind: Any, values: Sequence[Any]) -> Any:
    """Only text that would be written back the same: SQLite compares it as text, with a cursor too."""
    texts = TEXT(values)
    moments = texts.cast(kind)
    if not _spelt(moments).equals(texts) or pc.any(pc.starts_with(texts, "0000")).as_py():
        raise ValueError
    return moments


def _spelt(moments: Any) -> Any:
    """Dates or times, as `stored` has each."""
    is_zoned = getattr(moments.type, "tz", None)
    texts: Any = (moments.view(pa.timestamp("us")) if is_zoned else moments).cast(pa.string())
    texts = pc.replace_substring(texts, ".000000", "")
    return pc.utf8_replace_slice(texts, _PAST_THE_END, _PAST_THE_END, "+00:00") if is_zoned else texts


def _time_of_day(text: str) -> time:
    if (value := time.fromisoformat(text)).tzinfo or stored(value) != text:
        raise ValueError
    return value


def _json(value: int | float | str) -> str:
    if not isinstance(value, str):
        return _scalar(value)
    from_json(value)
    return value


def _scalar(value: int | float | str) -> str:
    if isinstance(value, float) and math.isinf(value):
        raise ValueError
    return to_json(value)


_MIXED = form(pa.json_(), int, float, str, convert=_scalar)
_LOCAL, _ZONED = (partial(_moments, pa.timestamp("us", zone)) for zone in (None, "UTC"))
_NAMED: dict[str, list[Form]] = {
    "BOOL": [BOOLEAN],
    "BOOLEAN": [BOOLEAN],
    "DATE": [partial(_moments, pa.date32())],
    "TIME": [form(pa.time64("us"), str, convert=_time_of_day)],
    "DATETIME": [_LOCAL, _ZONED],
    "TIMESTAMP": [_LOCAL, _ZONED],
    "TIMESTAMPTZ": [_ZONED],
    "JSON": [form(pa.json_(), int, float, str, convert=_json)],
}
