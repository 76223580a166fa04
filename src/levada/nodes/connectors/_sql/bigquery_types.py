"""BigQuery's types and ours."""

from collections.abc import Sequence
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

import pyarrow as pa
from google.cloud.bigquery import ArrayQueryParameter, ScalarQueryParameter, SchemaField

from levada.data.values import as_text, kind_of
from levada.node import Failure
from levada.nodes.connectors._sql.warehouse import unreadable

_NUMERIC_WHOLE_DIGITS, _NUMERIC_SCALE = 29, 9
_TYPES: dict[str, pa.DataType] = {
    "BOOLEAN": pa.bool_(),
    "INTEGER": pa.int64(),
    "FLOAT": pa.float64(),
    "NUMERIC": pa.decimal128(_NUMERIC_WHOLE_DIGITS + _NUMERIC_SCALE, _NUMERIC_SCALE),
    "BIGNUMERIC": pa.json_(),  # as a table holds any number of more than 38 digits
    "STRING": pa.string(),
    "GEOGRAPHY": pa.string(),
    "BYTES": pa.binary(),
    "DATE": pa.date32(),
    "TIME": pa.time64("us"),
    "DATETIME": pa.timestamp("us"),
    "TIMESTAMP": pa.timestamp("us", "UTC"),
    "JSON": pa.json_(),
}
_PARAMETER_TYPES = {bool: "BOOL", float: "FLOAT64", str: "STRING", bytes: "BYTES", date: "DATE", time: "TIME"}
_WIDENING = ["INT64", "NUMERIC", "BIGNUMERIC", "FLOAT64"]


def schema_of(columns: Sequence[SchemaField]) -> pa.Schema:
    return pa.schema((column.name, _type_of(column, column.name)) for column in columns)


def _type_of(column: SchemaField, path: str) -> pa.DataType:
    kind: pa.DataType
    if column.field_type == "RECORD":
        kind = pa.struct([(part.name, _type_of(part, f"{path}.{part.name}")) for part in column.fields])
    elif column.field_type == "RANGE":
        kind = pa.struct([(end, _TYPES[column.range_element_type.element_type]) for end in ("start", "end")])
    elif column.field_type == "TIMESTAMP" and column.timestamp_precision.value:
        raise unreadable(path, "TIMESTAMP(12)")
    elif column.field_type in _TYPES:
        kind = _TYPES[column.field_type]
    else:
        raise unreadable(path, column.field_type)
    return pa.list_(kind) if column.mode == "REPEATED" else kind


def placeholder(number: int, value: Any) -> str:
    """A parameter must have a type even when it is null, and would then be comparable with that type alone."""
    return "NULL" if value is None else f"@p{number}"


def parameter(number: int, value: Any) -> ScalarQueryParameter | ArrayQueryParameter:
    if not isinstance(value, list):
        kind = _parameter_type(value)
        return ScalarQueryParameter(f"p{number}", kind, _sent(value, kind))
    kinds = {_parameter_type(item) for item in value if item is not None} or {"STRING"}
    if len(kinds) > 1 and not kinds.issubset(_WIDENING):
        given = " and ".join(sorted({kind_of(item) for item in value if item is not None}))
        raise Failure(f"parameter {number} is a list of {given}, but the items of an array must be of one type")
    kind = max(kinds, key=_WIDENING.index) if len(kinds) > 1 else kinds.pop()
    return ArrayQueryParameter(f"p{number}", kind, [_sent(item, kind) for item in value])


def _parameter_type(value: Any) -> str:
    if type(value) in _PARAMETER_TYPES:
        return _PARAMETER_TYPES[type(value)]
    match value:
        case datetime():
            return "TIMESTAMP" if value.tzinfo else "DATETIME"
        case int() if -(2**63) <= value < 2**63:
            return "INT64"
        case Decimal() if not value.is_finite():
            return "FLOAT64"
        case int() | Decimal():
            number = Decimal(value)
            fits = number.adjusted() < _NUMERIC_WHOLE_DIGITS and int(number.as_tuple().exponent) >= -_NUMERIC_SCALE
            return "NUMERIC" if fits else "BIGNUMERIC"
    return "STRING"


def _sent(value: Any, kind: str) -> Any:
    if value is None:
        return None
    if kind.endswith("NUMERIC"):
        return f"{Decimal(value):f}"
    return as_text(value) if kind == "STRING" else value
