"""Records and Arrow data as tables."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa

from levada.data.arrow import by_position, conformed, inbound, scannable
from levada.data.columns import Column, Select
from levada.data.definition import ArrowRows, Kept
from levada.data.records import keep, spill, to_arrow
from levada.data.table import Table
from levada.data.values import Record


def from_records(records: Iterable[Record]) -> Table:
    if isinstance(records, list):
        columns, rows = to_arrow(records)
        return _table(_typed(columns), rows, len(records))
    length = 0

    def counted() -> Iterator[Record]:
        nonlocal length
        for record in records:
            length += 1
            yield record

    columns, scan = spill(counted())
    return _table(_typed(columns), scan, length)


def from_arrow(source: Any) -> Table:
    # Through the C interface, whatever a reader raises would become an ArrowInvalid with a traceback for its text.
    reader = source if isinstance(source, pa.RecordBatchReader) else pa.RecordBatchReader.from_stream(source)
    schema = pa.schema(field.with_type(scannable(field.type)) for field in reader.schema)
    fields = inbound(schema)
    length = 0

    def counted() -> Iterator[pa.RecordBatch]:
        nonlocal length
        for batch in reader:
            length += batch.num_rows
            yield conformed(batch, schema)

    batches = by_position(schema, counted())
    rows = batches.read_all() if isinstance(source, pa.Table | pa.RecordBatch) else keep(batches)
    return _table(fields, rows, length)


def from_kept(schema: pa.Schema, rows: Kept, length: int) -> Table:
    """From batches that are in a file already, by position and in `scannable` types."""
    return _table(inbound(schema), rows, length)


def _typed(columns: Sequence[Column]) -> list[tuple[Column, str]]:
    return [(column, "NULL" if column.type == "NULL" else f"c{at}::{column.type}") for at, column in enumerate(columns)]


def _table(fields: Sequence[tuple[Column, str]], rows: ArrowRows, length: int) -> Table:
    table = Table(lambda builder: Select(fields, f"FROM {builder.arrow(rows) if fields else f'range({length})'}"))
    table.known_length = length
    return table
