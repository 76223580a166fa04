"""What users' code returns, as a value or a table."""

import dataclasses
import sys
from collections.abc import ItemsView, Iterator, KeysView, Mapping, Sequence, ValuesView
from datetime import date, datetime, time
from decimal import Decimal
from enum import Enum
from os import PathLike, fspath
from typing import Any

import msgspec

from levada.data import codec
from levada.data.lazy import Lazy
from levada.problems import Failure

_PLAIN = frozenset({str, int, float, bool, type(None), bytes, Decimal, date, datetime, time})
_VALUES = "give JSON, integers, decimals, dates, times, bytes or a table instead"

_Trail = tuple[Any, ...]
"""Where a part lies: the name of the whole, else its owner's trail and its key."""


def as_result(result: Any, given: Any) -> Any:
    """A frame or Arrow data becomes a table, and all else a value."""
    if isinstance(result, Lazy):
        return result
    return _rows(result, given) if _is_tabular(result) else as_value(result)


def as_value(whole: Any, name: str = "the result") -> Any:
    """A value that shares no list or object with `whole`, so that a change to either leaves the other alone."""
    try:
        return _value(whole, (name,))
    except RecursionError:
        raise Failure("the value is nested too deeply, or holds itself", "limit_exceeded") from None


def _value(whole: Any, trail: _Trail) -> Any:
    kind = type(whole)
    if kind is dict:
        return {
            key if type(key) is str else _key(key, trail): part if type(part) in _PLAIN else _value(part, (trail, key))
            for key, part in whole.items()
        }
    if kind is list:
        return [part if type(part) in _PLAIN else _value(part, (trail, at)) for at, part in enumerate(whole)]
    return whole if kind in _PLAIN else _value(_simpler(whole, trail), trail)


def _key(key: Any, trail: _Trail) -> str | int:
    plain = _value(key, trail)
    if type(plain) not in (str, int):
        raise Failure(f"{_place(trail)} has the key {key!r}; a key must be text or a whole number")
    return plain  # type: ignore[no-any-return]


def _simpler(part: Any, trail: _Trail) -> Any:
    if isinstance(part, Lazy):
        return part.load()
    if _is_tabular(part):
        return _rows(part, [])
    if _is_a(part, "pyarrow", "Array", "ChunkedArray", "Scalar"):
        return _from_arrow(part)
    if _library(part) == "pandas":
        from levada.data.frames import cell_value

        if (cell := cell_value(part, _place(trail))) is not part:
            return cell
    if (fields := _fields(part)) is not None:
        return fields
    if isinstance(part, Enum):
        return part.value
    if _library(part) == "numpy" and hasattr(part, "dtype") and part.dtype.kind in "biufUSO" and part.dtype.char != "g":
        return part.tolist()
    if isinstance(part, bytes | bytearray | memoryview):
        return bytes(part)
    if isinstance(part, str | int | float | Decimal | date | time):
        return codec.decode(codec.encode(part))
    if isinstance(part, Sequence | Iterator | KeysView | ValuesView | ItemsView):
        return list(part)
    if isinstance(part, PathLike):
        return fspath(part)
    if _library(part) == "uuid":
        return str(part)
    hint = "sorted() makes it a list" if isinstance(part, set | frozenset) else _VALUES
    raise Failure(f"{_place(trail)} is a Python {type(part).__name__}, which cannot be kept; {hint}")


def _fields(part: Any) -> dict[Any, Any] | None:
    """Of anything that is a record."""
    if isinstance(part, type):
        return None
    if isinstance(part, Mapping):
        return dict(part)
    if dataclasses.is_dataclass(part):
        return {field.name: getattr(part, field.name) for field in dataclasses.fields(part)}
    if isinstance(part, msgspec.Struct):
        return msgspec.structs.asdict(part)
    method = getattr(type(part), "_asdict", None) or getattr(type(part), "model_dump", None)
    return method(part) if method else None


def _from_arrow(part: Any) -> Any:
    import pyarrow as pa

    from levada.data.cells import to_values

    if isinstance(part, pa.Scalar):
        return to_values(pa.array([part], part.type))[0]
    return to_values(part.combine_chunks() if isinstance(part, pa.ChunkedArray) else part)


def _library(part: Any) -> str:
    return type(part).__module__.partition(".")[0]


def _is_tabular(part: Any) -> bool:
    if hasattr(type(part), "__arrow_c_stream__"):
        return not _is_a(part, "pyarrow", "ChunkedArray")
    return _is_a(part, "polars", "LazyFrame")


def _is_a(part: Any, library: str, *names: str) -> bool:
    return library in sys.modules and isinstance(part, tuple(getattr(sys.modules[library], name) for name in names))


def _rows(part: Any, given: Any) -> Any:
    from levada.data.table import Table

    if _is_a(part, "pandas", "DataFrame", "Series"):
        from levada.data.frames import from_result

        return from_result(part, given)
    if _is_a(part, "polars", "LazyFrame"):
        part = part.collect()
    if _is_a(part, "polars", "Series"):
        part = part.to_frame()
    return Table.from_arrow(part.to_arrow() if _is_a(part, "polars", "DataFrame") else part)


def _place(trail: _Trail) -> str:
    steps = ""
    while len(trail) > 1:
        trail, key = trail
        steps = f"[{key!r}]{steps}"
    return f"{trail[0]}{steps}"
