"""Rows in COPY's binary format, which the server loads without parsing. It serves where every column is plain."""

import struct
import sys
from array import array as numbers
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from levada.node import Failure
from levada.nodes.connectors._sql.postgres_text import Slot

HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)
TRAILER = b"\xff\xff"

Encoder = Callable[[Any], Any]
"""Gives the bytes of each value of a column. What it gives for a null is not used."""

_WIDTHS: dict[str, pa.DataType] = {"int2": pa.int16(), "int4": pa.int32(), "int8": pa.int64()}
_CODES = {2: "h", 4: "i", 8: "q"}
_DAYS_TO_2000 = 10_957
_MICROSECONDS_TO_2000 = _DAYS_TO_2000 * 86_400 * 10**6
_NARROW_DIGITS = 18
_MINUS = 0x4000


def encoder(kind: Any, slot: Slot) -> Encoder | None:
    """None unless each value would be stored just as it is."""
    if slot.is_array:
        return None
    if slot.type in _WIDTHS and kind == pa.int64():
        return lambda array: _big_endian(array.cast(_WIDTHS[slot.type]))
    if (slot.type, kind) in (("text", pa.string()), ("varchar", pa.string()), ("bytea", pa.binary())):
        return lambda array: array.view(pa.binary())
    if (slot.type, kind) == ("float8", pa.float64()):
        return _big_endian
    if (slot.type, kind) == ("bool", pa.bool_()):
        return lambda array: array.cast(pa.int8()).view(pa.binary(1)).cast(pa.binary())
    if (slot.type, kind) == ("date", pa.date32()):
        return partial(_since_2000, pa.scalar(_DAYS_TO_2000, pa.int32()))
    if (
        slot.type in ("timestamp", "timestamptz")
        and pa.types.is_timestamp(kind)
        and (kind.unit, slot.scale) == ("us", 6)
    ):
        return partial(_since_2000, _integer(_MICROSECONDS_TO_2000))
    if slot.type == "numeric" and pa.types.is_decimal128(kind) and kind.precision <= _NARROW_DIGITS:
        return _numeric if slot.scale is None or slot.scale >= kind.scale else None
    return None


def encode(encoders: Sequence[Encoder], batch: pa.RecordBatch) -> memoryview:
    """Each row is its number of fields, then each field's length and bytes. A null has the length -1."""
    pieces = [_constant("h", len(encoders))]
    for name, array, to_bytes in zip(batch.schema.names, batch.columns, encoders, strict=True):
        try:
            values = to_bytes(array)
        except pa.ArrowInvalid as error:
            raise Failure(f'a value does not fit the column "{name}": {error}') from None
        if array.null_count:
            values = pc.if_else(array.is_valid(), values, pa.scalar(None, pa.binary()))
        lengths: Any = pc.binary_length(values)
        pieces += [_big_endian(lengths.fill_null(pa.scalar(-1, pa.int32()))), values]
    rows = _joined(pieces)
    return memoryview(rows.buffers()[2])[: rows.total_values_length]


def _since_2000(start: Any, array: Any) -> Any:
    return _big_endian(pc.subtract_checked(array.view(start.type), start))


def _numeric(array: Any) -> Any:
    """Digits in base 10,000, after their count, the first one's power, the sign and the scale."""
    precision, scale = array.type.precision, array.type.scale
    whole = array.view(pa.decimal128(precision, 0)).cast(pa.int64())
    rest: Any = pc.abs(whole)
    padding = -scale % 4
    digits: list[Any] = []
    for at in range((precision + padding + 3) // 4):
        filler = 10 ** (0 if at else padding)
        base = _integer(10_000 // filler)
        higher: Any = pc.divide(rest, base)
        digits.insert(0, pc.multiply(pc.subtract(rest, pc.multiply(higher, base)), _integer(filler)))
        rest = higher
    sign: Any = pc.if_else(pc.less(whole, _integer(0)), _integer(_MINUS), _integer(0))
    sign, *digits = (_big_endian(each.cast(pa.int16())) for each in (sign, *digits))
    power = len(digits) - (scale + padding) // 4 - 1
    return _joined([_constant("hh", len(digits), power), sign, _constant("h", scale), *digits])


def _big_endian(array: Any) -> Any:
    width = array.type.byte_width
    swapped = numbers(_CODES[width])
    swapped.frombytes(array.buffers()[1].slice(array.offset * width, len(array) * width))
    if sys.byteorder == "little":
        swapped.byteswap()
    buffers: Any = [None, pa.py_buffer(swapped)]
    return pa.Array.from_buffers(pa.binary(width), len(array), buffers).cast(pa.binary())


def _joined(pieces: list[Any]) -> Any:
    return pc.binary_join_element_wise(*pieces, _constant(""), null_handling="replace")


def _constant(layout: str, *values: int) -> Any:
    return pa.scalar(struct.pack(f"!{layout}", *values), pa.binary())


def _integer(value: int) -> Any:
    """Arrow imports pandas to work out the type of a plain number."""
    return pa.scalar(value, pa.int64())
