"""Values as an Arrow array of a given type: the way back from `data.cells`.

pyarrow alone would cut 1.5 to 1, take a number for a time and drop an object's unknown keys. Here those are refused.
"""

import re
from collections.abc import Callable
from datetime import UTC, date, datetime, time
from decimal import Decimal
from itertools import accumulate, chain
from typing import Any
from uuid import UUID

import pyarrow as pa

from levada.data.arrow import is_list
from levada.data.inference import MAX_EXACT_FLOAT
from levada.data.values import describe, to_json

MISFITS = (ValueError, TypeError, ArithmeticError, pa.ArrowException)
"""What `typed_array` raises for a value that the type cannot hold."""

_PERIOD = re.compile(r"P(?:(-?\d+)M)?(?:(-?\d+)D)?(?:T(-?[\d.]+)S)?")
_NANOSECONDS = re.compile(r"(.*\.\d{6})(\d{3})(.*)")
_DIGITS = {"s": 0, "ms": 3, "us": 6, "ns": 9}


def typed_array(values: list[Any], kind: Any) -> Any:
    if isinstance(kind, pa.BaseExtensionType):
        return pa.ExtensionArray.from_storage(kind, typed_array(_stored(values, kind), kind.storage_type))
    if pa.types.is_dictionary(kind):
        return typed_array(values, kind.value_type).dictionary_encode().cast(kind)
    if pa.types.is_struct(kind):
        return _structs(_only(values, dict), kind)
    if pa.types.is_map(kind):
        return _maps(_only(values, dict), kind)
    if is_list(kind):
        return _lists(_only(values, list), kind)
    if pa.types.is_temporal(kind):
        return _temporal(values, kind)
    if pa.types.is_integer(kind):
        return pa.array(_each(_whole, _only(values, int, float, Decimal)), kind)
    if pa.types.is_floating(kind):
        return pa.array(_each(_fractional, _only(values, int, float, Decimal)), kind)
    if pa.types.is_decimal(kind):
        return pa.array(_each(lambda number: Decimal(str(number)), _only(values, int, float, Decimal)), kind)
    return pa.array(_only(values, bool if kind == pa.bool_() else bytes if "binary" in str(kind) else str), kind)


def _only(values: list[Any], *kinds: type) -> list[Any]:
    if others := set(map(type, values)) - {*kinds, type(None)}:
        raise ValueError(f"it is given {describe(next(value for value in values if type(value) in others))}")
    return values


def _each(convert: Callable[[Any], Any], values: list[Any]) -> list[Any]:
    return [None if value is None else convert(value) for value in values]


def _whole(number: Any) -> int:
    if number != int(number) or (type(number) is float and abs(number) > MAX_EXACT_FLOAT):
        raise ValueError(f"it is given {number}")
    return int(number)


def _fractional(number: Any) -> float:
    if type(number) is not float and Decimal(repr(float(number))) != number:
        raise ValueError(f"{number} would be rounded")
    return float(number)


def _stored(values: list[Any], kind: Any) -> list[Any]:
    match kind.extension_name:
        case "arrow.json":
            return _each(to_json, values)
        case "arrow.uuid":
            return _each(lambda text: UUID(text).bytes, _only(values, str))
        case "arrow.bool8":
            return _each(int, _only(values, bool))
    return values


def _nulls(values: list[Any]) -> Any:
    return pa.array([value is None for value in values], pa.bool_())


def _offsets(values: list[Any]) -> Any:
    return pa.array(accumulate((len(value or ()) for value in values), initial=0), pa.int32())


def _structs(objects: list[Any], kind: Any) -> Any:
    if unknown := set(chain.from_iterable(filter(None, objects))) - set(kind.names):
        raise ValueError(f'it is given the key "{min(unknown)}"')
    parts = [typed_array([each.get(part.name) if each else None for each in objects], part.type) for part in kind]
    return pa.StructArray.from_arrays(parts, fields=list(kind), mask=_nulls(objects))


def _maps(objects: list[Any], kind: Any) -> Any:
    present = list(filter(None, objects))
    keys = pa.array(chain.from_iterable(present), pa.string()).cast(kind.key_type)
    items = typed_array([item for each in present for item in each.values()], kind.item_type)
    arrays: Any = pa.MapArray
    return arrays.from_arrays(_offsets(objects), keys, items, kind, mask=_nulls(objects))


def _lists(lists: list[Any], kind: Any) -> Any:
    items = typed_array(list(chain.from_iterable(filter(None, lists))), kind.value_type)
    return pa.ListArray.from_arrays(_offsets(lists), items, mask=_nulls(lists)).cast(kind)


def _temporal(values: list[Any], kind: Any) -> Any:
    if pa.types.is_date(kind):
        return pa.array(_each(_day, _only(values, date, datetime)), kind)
    if pa.types.is_interval(kind):
        return pa.array(_each(_period, _only(values, str)), kind)
    if pa.types.is_duration(kind):
        return pa.array(_each(lambda text: _ticks(text, kind.unit), _only(values, str)), kind)
    moment: Any = datetime if pa.types.is_timestamp(kind) else time
    coarse = pa.timestamp("us", kind.tz) if moment is datetime else pa.time64("us")
    if kind.unit != "ns":
        return pa.array(_only(values, moment), coarse).cast(kind)
    parts = _each(lambda value: _split(value, moment), _only(values, moment, str))
    micros: list[Any] = pa.array(_each(lambda part: part[0], parts), coarse).view(pa.int64()).to_pylist()
    return pa.array([part and count * 1000 + part[1] for count, part in zip(micros, parts, strict=True)], kind)


def _day(value: date) -> date:
    """A `Date` made in JavaScript is a moment, which is a day if it is midnight in UTC."""
    if not isinstance(value, datetime):
        return value
    moment = value.astimezone(UTC) if value.tzinfo else value
    if moment.time() != time():
        raise ValueError(f"{value.isoformat()} has a time of day")
    return moment.date()


def _split(value: Any, moment: Any) -> tuple[Any, int]:
    """To the microsecond, and the nanoseconds past that."""
    if not isinstance(value, str):
        return value, 0
    if not (found := _NANOSECONDS.fullmatch(value)):
        raise ValueError(f"it is given {describe(value)}")
    return moment.fromisoformat(found[1] + found[3]), int(found[2])


def _period(text: str) -> tuple[int, int, int]:
    if not (found := _PERIOD.fullmatch(text)):
        raise ValueError(f"it is given {describe(text)}, not a period such as PT1.5S")
    months, days, seconds = found.groups("0")
    return int(months), int(days), _whole(Decimal(seconds).scaleb(9))


def _ticks(text: str, unit: str) -> int:
    months, days, nanoseconds = _period(text)
    if months or days:
        raise ValueError(f"{text} is not in seconds alone")
    return _whole(Decimal(nanoseconds).scaleb(_DIGITS[unit] - 9))
