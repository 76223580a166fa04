"""The types of a MySQL result. It comes in the binary protocol, as the text one cuts a FLOAT to six digits."""

import struct
from collections.abc import Callable, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import partial
from typing import Any

import pyarrow as pa
from asyncmy.constants import FIELD_TYPE as TYPE
from asyncmy.constants import FLAG

from levada.data.columns import MAX_DECIMAL_DIGITS
from levada.node import Failure
from levada.nodes.connectors._sql.forms import BOOLEAN, BYTES, INTEGER, NOTHING, NUMBER, TEXT, Form, form

_BINARY = 63
"""The character set of bytes."""
_AS_BYTES, _AS_TEXT = 0, 1
_DAY = timedelta(days=1)
_INTEGERS = (TYPE.TINY, TYPE.SHORT, TYPE.INT24, TYPE.LONG, TYPE.LONGLONG, TYPE.YEAR)
_DECIMALS = (TYPE.DECIMAL, TYPE.NEWDECIMAL)
_DATES = (TYPE.DATE, TYPE.DATETIME, TYPE.TIMESTAMP)
_MOMENT = struct.Struct("<H5BI")


def decoder(fields: Sequence[Any]) -> Callable[[Any], tuple[Any, ...]]:
    """Makes a row of a packet."""
    quick = tuple(map(_spec, fields))
    careful = tuple(
        (TYPE.BLOB, False, _AS_BYTES, None, partial(_date, field.type_code)) if field.type_code in _DATES else spec
        for field, spec in zip(fields, quick, strict=True)
    )
    dates = [position for position, field in enumerate(fields) if field.type_code in _DATES]

    def decode(packet: Any) -> tuple[Any, ...]:
        row: tuple[Any, ...] = packet.read_binary_row(quick)
        for position in dates:
            # The client gives None for a date such as 0000-00-00 too.
            if row[position] is None:
                row = packet.read_binary_row(careful)
                break
        return row

    return decode


def _spec(field: Any) -> tuple[Any, ...]:
    code = _AS_TEXT if _is_text(field) or field.type_code in _DECIMALS else _AS_BYTES
    return field.type_code, bool(field.flags & FLAG.UNSIGNED), code, "utf8", None


def _is_text(field: Any) -> bool:
    return bool(field.charsetnr != _BINARY or field.type_code == TYPE.JSON)


def _date(kind: int, packed: bytes) -> date | str:
    """One that no calendar has is text."""
    year, month, day, hour, minute, second, micro = parts = _MOMENT.unpack(packed.ljust(_MOMENT.size, b"\0"))
    try:
        return date(year, month, day) if kind == TYPE.DATE else datetime(*parts)
    except ValueError:
        clock = "" if kind == TYPE.DATE else f" {time(hour, minute, second, micro)}"
        return f"{year:04}-{month:02}-{day:02}{clock}"


def forms_of(field: Any) -> list[Form]:
    kind = field.type_code
    if kind == TYPE.TINY and field.length == 1 and field.org_name:
        return [BOOLEAN, INTEGER]
    if kind in _INTEGERS:
        return [_UNSIGNED if kind == TYPE.LONGLONG and field.flags & FLAG.UNSIGNED else INTEGER]
    if kind == TYPE.BIT:
        # MariaDB sends some computed bits as bytes and others as digits, and does not say which.
        if field.flags & FLAG.BINARY:
            raise Failure(
                f'the column "{field.name}" is a computed BIT; add "+ 0" to it in the query', "invalid_config"
            )
        return [form(pa.uint64() if field.length == 64 else pa.int64(), bytes, convert=int.from_bytes)]
    if kind in _DECIMALS:
        return _decimal_forms(field)
    return _FORMS.get(kind) or [TEXT if _is_text(field) else BYTES]


def _decimal_forms(field: Any) -> list[Form]:
    """A sum is declared wider than a table's decimals are, but its values seldom need that."""
    digits = field.length - bool(field.scale) - (not field.flags & FLAG.UNSIGNED)
    scale = min(field.scale, MAX_DECIMAL_DIGITS)
    widths = (max(scale, 1, min(digits, MAX_DECIMAL_DIGITS)), MAX_DECIMAL_DIGITS)
    return [*(partial(_decimals, pa.decimal128(width, scale)) for width in widths), _WIDE]


def _decimals(kind: Any, texts: Sequence[str | None]) -> Any:
    # Parsed straight into 128 bits, a longer number would wrap round unnoticed.
    return TEXT(texts).cast(pa.decimal256(76, kind.scale)).cast(kind)


def _floats(values: Sequence[float | None]) -> Any:
    return pa.array(values, pa.float32())


def _time_of_day(length: timedelta) -> time:
    if not timedelta() <= length < _DAY:
        raise ValueError
    return (datetime.min + length).time()


def _length_of_time(length: timedelta) -> str:
    hours, rest = divmod(abs(length), timedelta(hours=1))
    return f"{'-' * (length < timedelta())}{hours:02}{_time_of_day(rest).isoformat()[2:]}"


_UNSIGNED = form(pa.uint64(), int)
_WIDE = form(pa.json_(), str, convert=lambda text: format(Decimal(text), "f"))
_SPELT = form(pa.string(), str, date, datetime, convert=str)
_FORMS: dict[int, list[Form]] = {
    TYPE.NULL: [NOTHING],
    TYPE.FLOAT: [_floats],
    TYPE.DOUBLE: [NUMBER],
    TYPE.DATE: [form(pa.date32(), date), _SPELT],
    TYPE.DATETIME: [form(pa.timestamp("us"), datetime), _SPELT],
    TYPE.TIMESTAMP: [form(pa.timestamp("us", "UTC"), datetime), _SPELT],
    TYPE.TIME: [
        form(pa.time64("us"), timedelta, convert=_time_of_day),
        form(pa.string(), timedelta, convert=_length_of_time),
    ],
    TYPE.JSON: [form(pa.json_(), str)],
}
