"""Arrow batches as JavaScript has them, `{columns: [{name, type, metadata}], rows: [records]}`, and back.

A type is written as Arrow writes it. The first rows that a port is sent fix its columns.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec
import pyarrow as pa

from levada.data.arrow import check_names, column_of
from levada.data.inference import keys_of
from levada.data.records import BATCH_ROWS, Survey, check_records, to_records
from levada.data.values import Record, describe
from levada.packages.typed_arrays import MISFITS, typed_array
from levada.problems import Failure

_MOST_BYTES = 2**20
"""Of Arrow, at a time: as objects, rows take many times that."""
_DECIMAL = re.compile(r"decimal(?:128)?\((\d{1,2}), ?(\d{1,2})\)")
_ZONED = re.compile(r"timestamp\[(s|ms|us|ns), ?tz=(.+)\]")
_LIST = re.compile(r"list<(?:\w+: )?(.{1,200})>")


class _Column(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    type: str | None = None
    metadata: dict[str, str] = {}


class _Batch(msgspec.Struct, forbid_unknown_fields=True):
    rows: list[Any]
    columns: list[_Column] | None = None


def columns_of(schema: pa.Schema) -> list[Record]:
    return [{"name": each.name, "type": str(each.type), "metadata": column_of(each).metadata} for each in schema]


def pieces_of(batch: pa.RecordBatch) -> Iterator[Record]:
    columns, described = list(map(column_of, batch.schema)), columns_of(batch.schema)
    size = max(1, min(BATCH_ROWS, batch.num_rows * _MOST_BYTES // max(batch.nbytes, 1)))
    for start in range(0, batch.num_rows, size):
        yield {"columns": described, "rows": to_records(columns, batch.slice(start, size))}


class Outlet:
    """Makes Arrow of what one port is sent."""

    def __init__(self, inputs: list[pa.Schema]) -> None:
        self._inputs = inputs
        """Those that have arrived. A column takes the type of its namesake among them, if its values fit that."""
        self._schema: pa.Schema | None = None
        self.unsent: pa.RecordBatch | None = None
        """Columns that came with no rows to tell their types by. They stand only if no rows follow."""

    def convert(self, data: Any) -> pa.RecordBatch | None:
        given = _read(data)
        rows, columns = given.rows, given.columns
        keys = keys_of(rows)
        if columns is not None:
            check_names([column.name for column in columns])
            if unknown := set(keys) - {column.name for column in columns}:
                raise Failure(f'a row has "{min(unknown)}", which is not among the columns; add it to them')
        if self._schema is not None:
            return self._as_before(self._schema, rows, keys, columns or [])
        if columns is None:
            if not rows:
                return None
            columns = [_Column(name) for name in self._in_order(keys)]
        arrays = [self._array(column, [row.get(column.name) for row in rows]) for column in columns]
        fields = zip(columns, arrays, strict=True)
        schema = pa.schema(pa.field(each.name, array.type, metadata=each.metadata or None) for each, array in fields)
        batch = _batch(arrays, schema, len(rows))
        if not rows and not all(column.type for column in columns):
            self.unsent = batch
            return None
        self._schema, self.unsent = schema, None
        return batch

    def _as_before(
        self, schema: pa.Schema, rows: list[Record], keys: list[str], columns: list[_Column]
    ) -> pa.RecordBatch:
        if new := {*keys, *(column.name for column in columns)} - set(schema.names):
            raise Failure(f'"{min(new)}" was not a column of the first batch; send all the columns from the start')
        for column in columns:
            before = schema.field(column.name)
            if column.type and column.type != str(before.type) and self._type(column.type) != before.type:
                raise Failure(f'the column "{column.name}" was {before.type}, and cannot become {column.type}')
            if column.metadata and column.metadata != column_of(before).metadata:
                raise Failure(f'the metadata of the column "{column.name}" differs from that in the first batch')
        advice = "the first batch fixed that, so give it a type in `columns` that holds all its values"
        arrays = [_fitted(each.name, [row.get(each.name) for row in rows], each.type, advice) for each in schema]
        return _batch(arrays, schema, len(rows))

    def _in_order(self, keys: list[str]) -> list[str]:
        """An object puts keys such as "2027" first, so with those the input's order is the one that was meant."""
        if not any(key.isdecimal() for key in keys):
            return keys
        places = {name: place for schema in reversed(self._inputs) for place, name in enumerate(schema.names)}
        return sorted(keys, key=lambda key: places.get(key, len(places)))

    def _array(self, column: _Column, values: list[Any]) -> Any:
        if column.type:
            return _fitted(column.name, values, self._type(column.type), "change its type, or leave that out")
        for schema in self._inputs:
            if (position := schema.get_field_index(column.name)) >= 0:
                with suppress(*MISFITS):
                    return typed_array(values, schema.field(position).type)
        return Survey().convert([{column.name: value} for value in values or [None]]).column(0)[: len(values)]

    def _type(self, text: str) -> Any:
        with suppress(ValueError):
            return pa.type_for_alias(text)  # type: ignore[call-overload,unused-ignore]
        known = {str(kind): kind for schema in self._inputs for kind in set(schema.types)}
        if text in known:
            return known[text]
        if text in ("json", str(pa.json_())):
            return pa.json_()
        if found := _LIST.fullmatch(text):
            return pa.list_(self._type(found[1]))
        with suppress(ValueError):
            if found := _DECIMAL.fullmatch(text):
                return pa.decimal128(int(found[1]), int(found[2]))
        if zoned := _ZONED.fullmatch(text):
            unit: Any = zoned[1]
            return pa.timestamp(unit, zoned[2])
        raise Failure(
            f'"{text}" is not a type; use that of an input\'s column, or one such as bool, int64, double, string, '
            "binary, date32, decimal(18, 2), timestamp[us, tz=UTC], list<string> or json"
        )


def _read(data: Any) -> _Batch:
    if not isinstance(data, list | dict):
        raise Failure(f"the port takes a list of records or {{columns, rows}}, not {describe(data)}")
    try:
        batch = _Batch(data) if isinstance(data, list) else msgspec.convert(data, _Batch)
    except msgspec.ValidationError as error:
        raise Failure(f"the port takes a list of records or {{columns, rows}}: {error}") from None
    check_records(batch.rows, 0)
    return batch


def _fitted(name: str, values: list[Any], kind: Any, advice: str) -> Any:
    try:
        return typed_array(values, kind)
    except MISFITS as error:
        raise Failure(f'the column "{name}" is of the type {kind}, but {error}; {advice}') from None


def _batch(arrays: list[Any], schema: pa.Schema, rows: int) -> pa.RecordBatch:
    return pa.record_batch(arrays, schema=schema) if arrays else Survey().convert([{}] * rows)
