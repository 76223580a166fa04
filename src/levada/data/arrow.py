"""Arrow's types and ours. A table has few: one for integers, one for text, and so on."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa

from levada.data._pandas_probe import defer_pandas
from levada.data.columns import MAX_DECIMAL_DIGITS, Column, identifier
from levada.problems import Failure

defer_pandas()

_TYPES: dict[pa.DataType, str] = {
    pa.null(): '"NULL"',
    pa.bool_(): "BOOLEAN",
    pa.bool8(): "BOOLEAN",
    **dict.fromkeys((pa.int8(), pa.int16(), pa.int32(), pa.int64(), pa.uint8(), pa.uint16(), pa.uint32()), "BIGINT"),
    pa.uint64(): "DECIMAL(38,0)",
    **dict.fromkeys((pa.float16(), pa.float32()), "FLOAT"),
    pa.float64(): "DOUBLE",
    **dict.fromkeys((pa.string(), pa.large_string(), pa.string_view(), pa.uuid()), "VARCHAR"),
    **dict.fromkeys((pa.binary(), pa.large_binary(), pa.binary_view()), "BLOB"),
    **dict.fromkeys((pa.date32(), pa.date64()), "DATE"),
    **dict.fromkeys((pa.time32("s"), pa.time32("ms"), pa.time64("us")), "TIME"),
    pa.time64("ns"): "TIME_NS",
}


def is_list(kind: pa.DataType) -> bool:
    lists = (pa.ListType, pa.LargeListType, pa.FixedSizeListType, pa.ListViewType, pa.LargeListViewType)
    return isinstance(kind, lists)


def _type_of(kind: Any, column: str) -> str:
    if isinstance(kind, pa.JsonType):
        return "JSON"
    if known := next((name for other, name in _TYPES.items() if other.id == kind.id and other == kind), None):
        return known
    if isinstance(kind, pa.BaseExtensionType):
        return _type_of(kind.storage_type, column)
    if pa.types.is_dictionary(kind) or pa.types.is_run_end_encoded(kind):
        return _type_of(kind.value_type, column)
    if pa.types.is_timestamp(kind):
        return ("TIMESTAMPTZ" if kind.tz else "TIMESTAMP") + ("_NS" if kind.unit == "ns" else "")
    if pa.types.is_decimal(kind) and 0 <= kind.scale <= kind.precision <= MAX_DECIMAL_DIGITS:
        return f"DECIMAL({kind.precision},{kind.scale})"
    if pa.types.is_fixed_size_binary(kind):
        return "BLOB"
    if pa.types.is_duration(kind) or pa.types.is_interval(kind):
        return "INTERVAL"
    if pa.types.is_map(kind):
        return f"MAP({_type_of(kind.key_type, column)}, {_type_of(kind.item_type, column)})"
    if is_list(kind):
        return f"{_type_of(kind.value_type, column)}[]"
    if pa.types.is_struct(kind) and 0 < len({name.lower() for name in kind.names if name}) == kind.num_fields:
        return f"STRUCT({', '.join(f'{identifier(part.name)} {_type_of(part.type, column)}' for part in kind)})"
    raise Failure(f'the column "{column}" is of the Arrow type {kind}, which a table cannot hold; make it text first')


def scannable(kind: Any) -> Any:
    """The type in which DuckDB takes all of a value. A decimal past 38 digits is JSON, as it is in a list's table."""
    if pa.types.is_decimal(kind):
        return pa.decimal128(kind.precision, kind.scale) if kind.precision <= MAX_DECIMAL_DIGITS else pa.json_()
    return {"halffloat": pa.float32(), "duration[ns]": pa.duration("us")}.get(str(kind), kind)


def conformed(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    """The batch with those columns and types, and no value changed. A column that it lacks is null."""
    if batch.schema == schema:
        return batch
    return pa.record_batch([_conformed_column(batch, field) for field in schema], schema=schema)


def _conformed_column(batch: pa.RecordBatch, field: "pa.Field[Any]") -> Any:
    position = batch.schema.get_field_index(field.name)
    if position < 0:
        return pa.nulls(batch.num_rows, field.type)
    array = batch.column(position)
    if array.type == field.type:
        return array
    try:
        return (array.cast(pa.string()) if isinstance(field.type, pa.JsonType) else array).cast(field.type)
    except pa.ArrowException as error:
        raise Failure(f'a value in the column "{field.name}" does not fit {field.type}: {error}') from None


def column_of(field: "pa.Field[Any]") -> Column:
    kind = _type_of(field.type, field.name)
    zone = getattr(field.type, "tz", None)
    metadata = {
        key.decode(errors="backslashreplace"): value.decode(errors="backslashreplace")
        for key, value in (field.metadata or {}).items()
        if not key.startswith((b"ARROW:", b"PARQUET:"))
    }
    return Column(field.name, "NULL" if kind == '"NULL"' else kind, None if zone == "UTC" else zone, metadata)


def check_names(names: Sequence[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise Failure(f'{count} columns are called "{name}"; give each a name of its own')


def inbound(schema: pa.Schema) -> list[tuple[Column, str]]:
    """Each column as a table has it, and the SQL over `c0`, `c1`, ... that makes it so."""
    check_names(schema.names)
    return [_normalised(column_of(field), f"c{position}") for position, field in enumerate(schema)]


def _normalised(column: Column, sql: str) -> tuple[Column, str]:
    if column.type == "FLOAT":
        # By way of text, 0.1 stays 0.1 and does not become 0.10000000149011612.
        return Column(column.name, "DOUBLE", None, column.metadata), f"{sql}::VARCHAR::DOUBLE"
    return column, "NULL" if column.type == "NULL" else f"{sql}::{column.type}"


def by_position(schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> pa.RecordBatchReader:
    """The batches with their columns called `c0`, `c1`, ..."""
    names = [f"c{position}" for position in range(len(schema))]
    renamed = pa.schema(list(zip(names, schema.types, strict=True)))
    return pa.RecordBatchReader.from_batches(renamed, (b.rename_columns(names) if names else b for b in batches))


def in_zone(kind: Any, zone: str | None) -> Any:
    return pa.timestamp(kind.unit, zone) if zone and getattr(kind, "tz", None) else kind


def outbound(columns: Sequence[Column], reader: pa.RecordBatchReader) -> pa.RecordBatchReader:
    """A query's batches under their real names, zones and metadata."""
    schema = pa.schema(
        pa.field(column.name, _outer_type(column, kind), metadata=column.metadata or None)
        for column, kind in zip(columns, reader.schema.types, strict=False)
    )

    def batches() -> Iterator[pa.RecordBatch]:
        for batch in reader:
            arrays = [_as_type(array, kind) for array, kind in zip(batch.columns, schema.types, strict=False)]
            yield pa.record_batch(arrays, schema=schema) if arrays else batch.select([])

    return pa.RecordBatchReader.from_batches(schema, batches())


def _outer_type(column: Column, kind: pa.DataType) -> Any:
    if column.type == "JSON" and not isinstance(kind, pa.JsonType):
        return pa.json_(kind)
    return pa.null() if column.type == "NULL" else in_zone(kind, column.zone)


def _as_type(array: Any, kind: pa.DataType) -> Any:
    if array.type == kind:
        return array
    if isinstance(kind, pa.JsonType):
        return pa.ExtensionArray.from_storage(kind, array)
    return pa.nulls(len(array)) if kind == pa.null() else array.view(kind)
