"""Snowflake's types and ours."""

from collections.abc import Sequence
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

import pyarrow as pa
from snowflake.connector.constants import FIELD_ID_TO_NAME
from snowflake.connector.cursor import ResultMetadata

from levada.data.arrow import check_names
from levada.data.columns import MAX_DECIMAL_DIGITS
from levada.data.values import as_text, to_json
from levada.node import Failure
from levada.nodes.connectors._sql.warehouse import unreadable

_INTEGER_DIGITS = 18
_TYPES: dict[str, pa.DataType] = {
    "BOOLEAN": pa.bool_(),
    "REAL": pa.float64(),
    "BINARY": pa.binary(),
    "DATE": pa.date32(),
    "TIME": pa.time64("us"),
    # Nanoseconds are the default there, but 64 bits of them would not reach 9999-12-31, which tables are full of.
    "TIMESTAMP_NTZ": pa.timestamp("us"),
    **dict.fromkeys(("TIMESTAMP_LTZ", "TIMESTAMP_TZ"), pa.timestamp("us", "UTC")),
    **dict.fromkeys(("TEXT", "GEOGRAPHY", "GEOMETRY"), pa.string()),
    **dict.fromkeys(("VARIANT", "OBJECT", "ARRAY"), pa.json_()),
}


def schema_of(columns: Sequence[ResultMetadata]) -> pa.Schema:
    """By what the columns are declared as: each part of a result comes in the narrowest types that hold it."""
    check_names([column.name for column in columns])
    return pa.schema((column.name, _type_of(column)) for column in columns)


def _type_of(column: ResultMetadata) -> pa.DataType:
    kind = FIELD_ID_TO_NAME[column.type_code]
    if kind == "FIXED" and column.precision and column.scale is not None:
        is_integer = column.scale == 0 and column.precision <= _INTEGER_DIGITS
        return pa.int64() if is_integer else pa.decimal128(column.precision, column.scale)
    if kind not in _TYPES:
        raise unreadable(column.name, "DECFLOAT" if kind == "FIXED" else kind)
    return _TYPES[kind]


def in_microseconds(part: pa.RecordBatch) -> pa.RecordBatch:
    for position, (name, array) in enumerate(zip(part.schema.names, part.columns, strict=True)):
        if getattr(array.type, "unit", None) == "ns":
            kind = pa.time64("us") if pa.types.is_time(array.type) else pa.timestamp("us", array.type.tz)
            try:
                part = part.set_column(position, name, array.cast(kind))
            except pa.ArrowInvalid:
                raise too_fine(f'in the column "{name}"') from None
    return part


def too_fine(where: str) -> Failure:
    return Failure(f"a time {where} has nanoseconds, which would be lost; select it as text, or with a precision of 6")


def placeholder(number: int, value: Any) -> str:
    """What makes the value again from its `parameter`."""
    match value:
        case list() | dict():
            return f"PARSE_JSON(:{number})"
        case Decimal() if value.is_finite():
            kind = f"NUMBER({MAX_DECIMAL_DIGITS}, {max(0, -int(value.as_tuple().exponent))})"
        case float() | Decimal():
            kind = "DOUBLE"
        case datetime():
            kind = "TIMESTAMP_TZ" if value.tzinfo else "TIMESTAMP_NTZ"
        case date():
            kind = "DATE"
        case time():
            kind = "TIME"
        case _:
            return f":{number}"
    return f"CAST(:{number} AS {kind})"


def parameter(value: Any) -> Any:
    """Most go as text: the connector would drop a time's zone, and round it through a float."""
    match value:
        case None | int() | str() | bytes():
            return value
        case list() | dict():
            return to_json(value)
        case float():
            return repr(value)
        case Decimal():
            return f"{value:f}"
    return as_text(value)
