"""Rows as Arrow batches, on their way from and to a database."""

from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa

from levada.data.arrow import outbound
from levada.data.records import to_arrow
from levada.data.values import to_json
from levada.data.work import current_work
from levada.node import Failure, Record, Rows, Table


def spooled(schema: pa.Schema, batches: Iterable[pa.RecordBatch], limit: int | None = None) -> Table:
    """A table of the batches, which go to disk as they come. None is asked for once there are `limit` rows."""

    def limited() -> Iterator[pa.RecordBatch]:
        length = 0
        for batch in batches:
            yield batch if limit is None else batch.slice(0, limit - length)
            length += batch.num_rows
            if limit is not None and length >= limit:
                return

    return Table.from_arrow(pa.RecordBatchReader.from_batches(schema, limited()))


def batches_of(rows: Rows) -> pa.RecordBatchReader:
    """A list's objects become JSON as they are: as structs, each would gain the keys of the others."""
    if isinstance(rows, Table):
        return rows.batches()
    columns, table = to_arrow(rows)
    for position, column in enumerate(columns):
        if column.type.startswith("STRUCT"):
            table = table.set_column(position, f"c{position}", _as_json(rows, column.name))
            columns = (*columns[:position], type(column)(column.name, "JSON"), *columns[position + 1 :])
    return outbound(columns, table.to_reader())


def _as_json(records: list[Record], name: str) -> Any:
    return pa.array([None if (value := record.get(name)) is None else to_json(value) for record in records], pa.json_())


class Load:
    """The batches for one table: under its names for the columns, counted, and with no null in `key`."""

    def __init__(self, batches: pa.RecordBatchReader, names: list[str], key: list[str]) -> None:
        self.length = 0
        schema = pa.schema(field.with_name(name) for field, name in zip(batches.schema, names, strict=True))
        self.reader = pa.RecordBatchReader.from_batches(schema, self._checked(batches, schema, key))

    def _checked(self, batches: pa.RecordBatchReader, schema: pa.Schema, key: list[str]) -> Iterator[pa.RecordBatch]:
        for given in batches:
            current_work().checkpoint()
            batch = pa.record_batch(given.columns, schema=schema)
            for name in key:
                if batch[name].null_count:
                    row = self.length + batch[name].is_null().to_pylist().index(True) + 1
                    raise Failure(f'row {row:,} has no value for the key "{name}", so it would match no row')
            self.length += batch.num_rows
            yield batch
