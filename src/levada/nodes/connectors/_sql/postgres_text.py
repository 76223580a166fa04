"""Values as the text that PostgreSQL takes."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from levada.data.cells import to_values
from levada.data.values import as_text, to_json
from levada.node import Failure
from levada.nodes.connectors._sql.binding import CODE, CODE_ADVICE

DECLARED_PREFIX = "postgresql:"

_TIMES = ("timestamp", "timestamptz", "time", "timetz")
_DATES = ("date", "timestamp", "timestamptz")
_YEAR_NOT_FIRST = re.compile(r"\s*\d\d?[-/.]\d\d?[-/.]\d")
_INTEGERS = ("int2", "int4", "int8")
_FRACTIONS = ("numeric", "float4", "float8")
_MICROSECONDS = 6
_MOST_BYTES = {"name": 63, "char": 1}


class Slot(NamedTuple):
    """The type of a column or a parameter. That of a domain is its base's."""

    type: str
    """Its name in `pg_type`; for an array, that of its elements."""
    is_array: bool = False
    modifier: int = -1

    @property
    def scale(self) -> int | None:
        """How many digits it keeps after the point. The server would round off the rest without a word."""
        if self.type == "numeric" and self.modifier >= 0:
            return (((self.modifier - 4) & 0x7FF) ^ 1024) - 1024
        if self.type in _TIMES:
            return _MICROSECONDS if self.modifier < 0 else self.modifier
        return _MICROSECONDS if self.type == "interval" else None

    @property
    def is_narrow_interval(self) -> bool:
        """Such as `interval(0)` or `interval day`."""
        return self.type == "interval" and self.modifier >= 0 and not self.is_array


def literal(value: Any, slot: Slot) -> str | None:
    if value is None:
        return None
    if slot.is_array:
        return _array(value, slot._replace(is_array=False)) if isinstance(value, list) else as_text(value)
    if slot.type in ("json", "jsonb"):
        return value if isinstance(value, str) else to_json(value)
    if slot.type == "bytea":
        return "\\x" + (value if isinstance(value, bytes) else as_text(value).encode()).hex()
    if slot.type in _INTEGERS and isinstance(value, float | Decimal):
        return re.sub(r"\.0+$", "", as_text(Decimal(str(value))))
    return _moment(value, slot) if slot.type in _DATES and isinstance(value, str) else as_text(value)


def _moment(text: str, slot: Slot) -> str:
    """The server would guess which number is the day, and for a `timestamp` would pass over the offset."""
    if _YEAR_NOT_FIRST.match(text):
        advice = 'make it a date first, as the "date_format" of file_reader does'
        raise Failure(f'"{text[:40]}" could be more than one date; {advice}')
    if slot.type == "timestamp":
        with suppress(ValueError, OverflowError):
            moment = datetime.fromisoformat(text)
            if moment.utcoffset():
                return moment.astimezone(UTC).isoformat()
    return text


def _array(items: list[Any], slot: Slot) -> str:
    def element(item: Any) -> str:
        if isinstance(item, list) and slot.type not in ("json", "jsonb"):
            return _array(item, slot)
        text = literal(item, slot)
        return "NULL" if text is None else '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'

    return "{" + ",".join(map(element, items)) + "}"


def for_csv(array: Any, slot: Slot, name: str) -> Any:
    """The column in a type that Arrow's CSV writer turns into the right text. Most are so already."""
    kind = array.type
    if isinstance(kind, pa.JsonType) and slot.type in ("json", "jsonb") and not slot.is_array:
        return array.storage
    if not _is_direct(kind, slot):
        array = pa.array([literal(value, slot) for value in to_values(array)], pa.large_string())
    elif pa.types.is_timestamp(kind):
        # The session's zone is UTC, and Arrow is many times quicker without one.
        array = array.view(pa.timestamp(kind.unit))
    if slot.type in ("time", "timetz") and not slot.is_array and not pa.types.is_time(kind):
        _check_time_of_day(array.cast(pa.large_string()), slot, name)
    if slot.type in (*_INTEGERS, *_FRACTIONS) and array.type in (pa.string(), pa.large_string()):
        _check_no_code(array, name)
    if slot.type in _MOST_BYTES and not slot.is_array:
        _check_length(array.cast(pa.large_string()), _MOST_BYTES[slot.type], name)
    if not slot.is_array and _may_be_finer(array.type, slot):
        _check_kept_whole(array.cast(pa.large_string()), slot, name)
    return array


def _is_direct(kind: pa.DataType, slot: Slot) -> bool:
    if slot.type == "bytea" and not slot.is_array:
        return False
    if kind in (pa.string(), pa.large_string()):
        return slot.type not in _DATES
    if pa.types.is_decimal(kind) or pa.types.is_floating(kind):
        return slot.type in _FRACTIONS
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind) or pa.types.is_time(kind):
        return slot.type in (*_TIMES, *_DATES)
    return pa.types.is_integer(kind) or pa.types.is_boolean(kind)


def _may_be_finer(kind: Any, slot: Slot) -> bool:
    if slot.type == "date":
        return not pa.types.is_date(kind)
    if slot.scale is None:
        return False
    if pa.types.is_decimal(kind) or pa.types.is_integer(kind):
        return bool(getattr(kind, "scale", 0) > slot.scale)
    return getattr(kind, "unit", None) != "us" or slot.scale < _MICROSECONDS


def _check_no_code(texts: Any, name: str) -> None:
    if found := texts.filter(pc.match_substring_regex(texts, CODE))[:1].to_pylist():
        raise Failure(f'the column "{name}" holds numbers, so it cannot keep "{found[0][:40]}": {CODE_ADVICE}')


def _check_length(texts: Any, most: int, name: str) -> None:
    """The server would cut the text short. A `"char"` past ASCII is one byte that is spelt in octal."""
    lengths: Any = pc.binary_length(pc.replace_substring_regex(texts, r"^\\[0-3][0-7]{2}$", "?"))
    if found := texts.filter(pc.greater(lengths, pa.scalar(most, pa.int64())))[:1].to_pylist():
        advice = "shorten it, or use a column of text"
        raise Failure(f'the column "{name}" would cut "{found[0][:70]}" short, after byte {most}; {advice}')


def _check_time_of_day(texts: Any, slot: Slot, name: str) -> None:
    """The server would pass over a date, and for a `time` an offset."""
    lost, what = (r"\d-\d\d-\d", "date") if slot.type == "timetz" else (r"\d ?[-+][0:]*[1-9]", "date or zone")
    if found := texts.filter(pc.match_substring_regex(texts, lost))[:1].to_pylist():
        raise Failure(f'the column "{name}" keeps no {what}, so {found[0]} would change; give only the time of day')


def _check_kept_whole(texts: Any, slot: Slot, name: str) -> None:
    scale = slot.scale or 0
    finer = r"\d[T ][0:.]*[1-9]" if slot.type == "date" else rf"\.\d{{{scale}}}\d*[1-9]"
    if slot.type == "numeric":
        number = r"^\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,5})?\s*$"
        texts = texts.filter(pc.match_substring_regex(texts, f"{finer}|[eE]" if scale >= 0 else r"\d"))
        found = [
            text for text in texts.filter(pc.match_substring_regex(texts, number)).to_pylist() if _scale(text) > scale
        ]
    else:
        found = texts.filter(pc.match_substring_regex(texts, finer)).to_pylist()
    if found:
        kept = "no time of day" if slot.type == "date" else f"{scale} digits after the point"
        raise Failure(
            f'the column "{name}" keeps {kept}, so {found[0]} would change; round it first, or widen the column'
        )


def _scale(number: str) -> int:
    _, digits, exponent = Decimal(number).as_tuple()
    significant = bytes(digits).rstrip(b"\0")
    return len(significant) - len(digits) - int(exponent) if significant else -1000
