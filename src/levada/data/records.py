"""Records to Arrow and back. Arrow's columns go by position, as they do in a query."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice, repeat
from pathlib import Path
from typing import Any

import pyarrow as pa

from levada.data import codec
from levada.data.arrow import column_of, in_zone
from levada.data.cells import to_values
from levada.data.columns import Column
from levada.data.shapes import Shape, keys_of
from levada.data.values import Record, describe, from_json
from levada.data.work import current_work
from levada.problems import Failure

MAX_COLUMNS = 10_000
BATCH_ROWS = 8192

Batches = Callable[[], Iterable[list[Record]]]
"""Gives the same records each time, a list at a time."""
Scan = Callable[[], pa.RecordBatchReader]


class _Survey:
    """The fields of all the records seen so far."""

    def __init__(self) -> None:
        self.shapes: dict[str, Shape] = {}
        self.rows = 0

    def add(self, records: list[Record]) -> None:
        current_work().checkpoint()
        if set(map(type, records)) - {dict}:
            for position, record in enumerate(records, self.rows):
                if not isinstance(record, dict):
                    raise Failure(f"rows are needed, but item {position} is {describe(record)}, not an object")
        keys = keys_of(records)
        if len({*self.shapes, *keys}) > MAX_COLUMNS:
            raise Failure(f"the rows have more than {MAX_COLUMNS:,} different keys; nest them", "limit_exceeded")
        for key in keys:
            if not isinstance(key, str):
                raise Failure(f"a row has {describe(key)} as a key, but keys must be text")
            with _in_field(key):
                self.shapes.setdefault(key, Shape()).add([record.get(key) for record in records])
        self.rows += len(records)

    def finish(self, batches: Batches) -> tuple[tuple[Column, ...], pa.Schema]:
        if any(shape.needs_second_look() for shape in self.shapes.values()):
            for records in batches():
                self.add(records)
        fields = [pa.field(name, shape.arrow_type()) for name, shape in self.shapes.items()]
        schema = pa.schema([field.with_name(f"c{position}") for position, field in enumerate(fields)])
        return tuple(map(column_of, fields)), schema

    def convert(self, batches: Batches, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        for records in batches():
            arrays = []
            for name, shape in self.shapes.items():
                with _in_field(name):
                    arrays.append(shape.array([record.get(name) for record in records]))
            yield pa.record_batch(arrays, schema) if arrays else _without_columns(len(records))


def _without_columns(rows: int) -> pa.RecordBatch:
    return pa.record_batch([pa.nulls(rows)], ["c0"]).select([])


@contextmanager
def _in_field(name: str) -> Iterator[None]:
    try:
        yield
    except Failure as failure:
        raise Failure(f'in the field "{name}", {failure.message}', failure.code) from None
    except (UnicodeError, OverflowError, pa.ArrowInvalid) as error:
        raise Failure(f'the field "{name}" has a value that a table cannot hold: {error}') from None


def batched(records: Iterable[Record]) -> Iterator[list[Record]]:
    rest = iter(records)
    while batch := list(islice(rest, BATCH_ROWS)):
        yield batch


def scan(batches: Batches, first_pass: Iterable[list[Record]]) -> tuple[tuple[Column, ...], pa.RecordBatchReader]:
    """Type the records of `first_pass`, then convert them as `batches` gives them again."""
    survey = _Survey()
    for records in first_pass:
        survey.add(records)
    columns, schema = survey.finish(batches)
    return columns, pa.RecordBatchReader.from_batches(schema, survey.convert(batches, schema))


def to_arrow(records: list[Record]) -> tuple[tuple[Column, ...], pa.Table]:
    """A column for every key that any record has, in the order first seen."""
    columns, reader = scan(lambda: batched(records), batched(records))
    return columns, reader.read_all()


def spill(records: Iterable[Record]) -> tuple[tuple[Column, ...], Scan]:
    """As `to_arrow`, for records that come once and may not fit in memory."""
    held = current_work().new_file(".records")
    try:
        columns, reader = scan(lambda: _replay(held), _holding(batched(records), held))
        return columns, keep(reader)
    finally:
        held.unlink(missing_ok=True)


def keep(reader: pa.RecordBatchReader) -> Scan:
    """Put the batches in a file of the run's own, to be read any number of times."""
    path = str(current_work().new_file(".arrows"))
    with pa.ipc.new_stream(path, reader.schema) as writer:
        for batch in reader:
            current_work().checkpoint()
            writer.write_batch(batch)
    return lambda: pa.ipc.open_stream(pa.OSFile(path))


def _holding(batches: Iterable[list[Record]], path: Path) -> Iterator[list[Record]]:
    with path.open("wb") as file:
        for records in batches:
            yield records
            encoded = codec.encode(records)
            file.writelines((len(encoded).to_bytes(8), encoded))


def _replay(path: Path) -> Iterator[list[Record]]:
    with path.open("rb") as file:
        while size := file.read(8):
            yield codec.decode(file.read(int.from_bytes(size)))


def to_columns(columns: Sequence[Column], batch: pa.RecordBatch | pa.Table) -> list[list[Any]]:
    """The values of each column."""
    return [_values(column, array) for column, array in zip(columns, batch.columns, strict=False)]


def to_records(columns: Sequence[Column], batch: pa.RecordBatch | pa.Table) -> list[Record]:
    if not columns:
        return [{} for _ in range(batch.num_rows)]
    names = [column.name for column in columns]
    return list(map(dict, map(zip, repeat(names), zip(*to_columns(columns, batch), strict=True))))


def _values(column: Column, array: Any) -> list[Any]:
    if isinstance(array, pa.ChunkedArray):
        return [value for chunk in array.chunks for value in _values(column, chunk)]
    with _in_field(column.name):
        if column.type == "JSON":
            return [None if text is None else from_json(text) for text in array.to_pylist()]
        return to_values(array.view(in_zone(array.type, column.zone)) if column.zone else array)
