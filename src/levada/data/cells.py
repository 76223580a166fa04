"""Arrow arrays as values. What no value can hold, such as a nanosecond or an interval, becomes ISO 8601 text."""

from collections.abc import Callable
from datetime import date, datetime, time
from decimal import Decimal
from itertools import islice, repeat
from typing import Any

import pyarrow as pa

from levada.data.arrow import is_list
from levada.data.values import Record, as_text, from_json

_EXTENSIONS: dict[str, Callable[[Any], Any]] = {"arrow.json": from_json, "arrow.uuid": str, "arrow.bool8": bool}
_MANY = 1000
"""Fewer values do not repay the import of Arrow's compute functions."""
_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}


def to_values(array: Any) -> list[Any]:
    kind = array.type
    if _is_plain(kind):
        return _plain_values(array)
    if isinstance(kind, pa.BaseExtensionType):
        return _extension(array)
    if pa.types.is_dictionary(kind):
        return to_values(array.dictionary_decode())
    if pa.types.is_nested(kind):
        return _nested(array)
    if pa.types.is_decimal(kind):
        return _each(int, _plain_values(array))
    if pa.types.is_interval(kind):
        return _each(lambda parts: _period(*parts), array.to_pylist())
    ticks = array.view(pa.int64()).to_pylist()
    if pa.types.is_duration(kind):
        return _each(lambda count: _period(0, 0, count * _NANOSECONDS[kind.unit]), ticks)
    coarse = pa.timestamp("us", kind.tz) if pa.types.is_timestamp(kind) else pa.time64("us")
    moments = pa.array(_each(lambda count: count // 1000, ticks), coarse).to_pylist()
    return [
        _finer(at, count % 1000) if count and count % 1000 else at for at, count in zip(moments, ticks, strict=True)
    ]


def as_records(names: list[str], columns: list[list[Any]]) -> list[Record]:
    return list(map(dict, map(zip, repeat(names), zip(*columns, strict=True))))


def _is_plain(kind: Any) -> bool:
    """Whether pyarrow's own conversion gives values."""
    if isinstance(kind, pa.BaseExtensionType | pa.DictionaryType | pa.MapType | pa.DurationType):
        return False
    if pa.types.is_nested(kind):
        return all(_is_plain(kind.field(position).type) for position in range(kind.num_fields))
    if pa.types.is_decimal(kind):
        return bool(kind.scale > 0)
    return not pa.types.is_interval(kind) and getattr(kind, "unit", None) != "ns"


def _plain_values(array: Any) -> list[Any]:
    """pyarrow is quick only with numbers and text, so many of anything else are made from those."""
    kind = array.type
    if len(array) >= _MANY:
        if pa.types.is_struct(kind) or is_list(kind):
            return _nested(array)
        if pa.types.is_decimal(kind):
            return _parsed(Decimal, array)
        if pa.types.is_date(kind):
            return _parsed(date.fromisoformat, array)
        if pa.types.is_timestamp(kind) and kind.tz:
            zone = pa.scalar(0, kind).as_py().tzinfo
            in_utc = array.view(pa.timestamp(kind.unit))
            return _parsed(lambda text: datetime.fromisoformat(text + "Z").astimezone(zone), in_utc)
        if pa.types.is_timestamp(kind):
            return _parsed(datetime.fromisoformat, array)
    values: list[Any] = array.to_pylist()
    return values


def _parsed(parse: Callable[[str], Any], array: Any) -> list[Any]:
    return _each(parse, array.cast(pa.string()).to_pylist())


def _each(convert: Callable[[Any], Any], values: list[Any]) -> list[Any]:
    return [None if value is None else convert(value) for value in values]


def _extension(array: Any) -> list[Any]:
    convert = _EXTENSIONS.get(array.type.extension_name)
    return _each(convert, array.to_pylist()) if convert else to_values(array.storage)


def _nested(array: Any) -> list[Any]:
    kind = array.type
    if pa.types.is_map(kind):
        pairs = array.cast(pa.list_(pa.struct([("key", kind.key_type), ("value", kind.item_type)])))
        return _each(lambda entries: {as_text(entry["key"]): entry["value"] for entry in entries}, to_values(pairs))
    if is_list(kind):
        items = iter(to_values(array.flatten()))
        return _each(lambda length: list(islice(items, length)), array.value_lengths().to_pylist())
    if pa.types.is_struct(kind):
        objects = as_records(kind.names, list(map(to_values, array.flatten())))
        return [each if valid else None for each, valid in zip(objects, array.is_valid().to_pylist(), strict=True)]
    return [to_values(pa.array([cell.value]))[0] if cell.is_valid else None for cell in array]


def _finer(moment: datetime | time, nanoseconds: int) -> str:
    whole, _, rest = moment.isoformat(timespec="microseconds").partition(".")
    return f"{whole}.{rest[:6]}{nanoseconds:03}{rest[6:].replace('+00:00', 'Z')}"


def _period(months: int, days: int, nanoseconds: int) -> str:
    seconds = format(Decimal(nanoseconds).scaleb(-9).normalize(), "f")
    calendar = (f"{months}M" if months else "") + (f"{days}D" if days else "")
    return f"P{calendar}T{seconds}S" if nanoseconds or not calendar else f"P{calendar}"
