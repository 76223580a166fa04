"""Records to Arrow and back. Arrow's columns go by position, as they do in a query."""

from array import array as integers
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, groupby, islice, repeat
from tempfile import TemporaryFile
from typing import IO, Any, TypeVar

import pyarrow as pa

from levada.data import codec
from levada.data.arrow import by_position, column_of, in_zone
from levada.data.cells import as_records, to_values
from levada.data.columns import MAX_COLUMNS, Column
from levada.data.definition import BATCH_BYTES, Kept
from levada.data.inference import Evidence, keys_of
from levada.data.values import Record, describe, from_json
from levada.data.work import current_work
from levada.problems import Failure

BATCH_ROWS = 8192
_WEIGHED_EVERY = 16
_SPARSE = 16
"""Records with fewer than one in so many of their keys are gone through by value, and not once for each key."""

T = TypeVar("T")
Scan = Callable[[], pa.RecordBatchReader]
"""Gives the same batches each time."""


class Survey:
    """Converts records, in types that widen to hold all that it has been given."""

    def __init__(self) -> None:
        self._evidence: dict[str, Evidence] = {}
        self.schema = pa.schema([])

    def convert(self, records: list[Record]) -> pa.RecordBatch:
        keys = keys_of(records)
        if len({*self._evidence, *keys}) > MAX_COLUMNS:
            raise Failure(f"the rows have more than {MAX_COLUMNS:,} different keys; nest them", "limit_exceeded")
        for key in keys:
            if not isinstance(key, str):
                raise Failure(f"a row has {describe(key)} as a key, but keys must be text")
            self._evidence.setdefault(key, Evidence())
        arrays, present = {}, set(keys)
        places = _places(records) if len(keys) * len(records) > _SPARSE * sum(map(len, records)) else None
        for name, evidence in self._evidence.items():
            current_work().checkpoint()
            with _in_field(name):
                if name not in present:
                    arrays[name] = pa.nulls(len(records), evidence.arrow_type())
                elif places:
                    values = [records[place][name] for place in places[name]]
                    arrays[name] = _spread(_array(evidence, [None, *values]), places[name], len(records))
                else:
                    arrays[name] = _array(evidence, [record.get(name) for record in records])
        batch = pa.record_batch(arrays) if arrays else _without_columns(len(records))
        self.schema = batch.schema
        return batch


def _array(evidence: Evidence, values: list[Any]) -> Any:
    evidence.add(values)
    return evidence.array(values)


def _places(records: list[Record]) -> dict[str, list[int]]:
    """For each key, the positions of the records that have it."""
    places = defaultdict(list)
    for place, record in enumerate(records):
        for key in record:
            places[key].append(place)
    return places


def _spread(values: Any, places: list[int], length: int) -> Any:
    """An array with the second and later values at those places, and the first everywhere else."""
    picks = integers("i", [0]) * length
    for pick, place in enumerate(places, 1):
        picks[place] = pick
    buffers: Any = [None, pa.py_buffer(picks)]
    return values.take(pa.Array.from_buffers(pa.int32(), length, buffers))


def settle(
    attempt: Callable[[], Iterable[pa.RecordBatch]], store: Callable[[pa.RecordBatchReader], T]
) -> tuple[tuple[Column, ...], T]:
    """Store the batches of a `Survey`, starting again if their types widened on the way. Most data needs one pass."""
    while True:
        runs = groupby(attempt(), lambda batch: batch.schema)
        schema, batches = next(runs, (pa.schema([]), iter(())))
        stored = store(by_position(schema, batches))
        if not sum(1 for _ in runs):
            return tuple(map(column_of, schema)), stored


def _without_columns(rows: int) -> pa.RecordBatch:
    return pa.record_batch([pa.nulls(rows)], ["c0"]).select([])


@contextmanager
def _in_field(name: str) -> Iterator[None]:
    try:
        yield
    except Failure as failure:
        raise Failure(f'in the field "{name}", {failure.message}', failure.code) from None
    except (ValueError, OverflowError) as error:
        raise Failure(f'the field "{name}" has a value that is out of range or malformed: {error}') from None


def _batched(records: Iterable[Record]) -> Iterator[list[Record]]:
    rest, start = iter(records), 0
    while batch := _next_batch(rest):
        current_work().checkpoint()
        check_records(batch, start)
        yield batch
        start += len(batch)


def _next_batch(records: Iterator[Record]) -> list[Record]:
    """So many rows or so many bytes, as judged by one record in every few."""
    batch: list[Record] = []
    size = 0
    while len(batch) < BATCH_ROWS and size < BATCH_BYTES and (few := list(islice(records, _WEIGHED_EVERY))):
        batch += few
        size += _weight(few[0]) * len(few)
    return batch


def _weight(record: Record) -> int:
    """Roughly its bytes. The count stops at a batch's, so a value that holds itself has one too."""
    size = 0
    pending: list[Any] = [record]
    for value in pending:
        if isinstance(value, str | bytes):
            size += len(value)
        elif isinstance(value, dict | list):
            size += 8 * len(value)
            if size >= BATCH_BYTES:
                break
            pending.extend(value.values() if isinstance(value, dict) else value)
    return size


def check_records(items: list[Any], start: int) -> None:
    """Refuse items that are not objects. `start` is the position of the first."""
    if set(map(type, items)) - {dict}:
        for position, item in enumerate(items, start):
            if not isinstance(item, dict):
                raise Failure(f"rows are needed, but item {position} is {describe(item)}, not an object")


def to_arrow(records: list[Record]) -> tuple[tuple[Column, ...], pa.Table]:
    """A column for every key that any record has, in the order first seen."""
    survey = Survey()
    return settle(lambda: map(survey.convert, _batched(records)), pa.RecordBatchReader.read_all)


def spill(records: Iterable[Record]) -> tuple[tuple[Column, ...], Scan]:
    """As `to_arrow`, for records that come once and may not fit in memory."""
    survey, work = Survey(), current_work()
    work.folder.mkdir(parents=True, exist_ok=True)
    with TemporaryFile(dir=work.folder) as held:
        passes = chain([_holding(_batched(records), held)], map(_replay, repeat(held)))
        return settle(lambda: map(survey.convert, next(passes)), keep)


def keep(reader: pa.RecordBatchReader) -> Scan:
    """Put the batches in a file, to be read any number of times. It has no name, so it ends with its table."""
    path = current_work().new_file(".arrows")
    with pa.OSFile(str(path), "wb") as sink:
        file, row_bytes = pa.OSFile(str(path)), 0
        path.unlink()
        with pa.ipc.new_stream(sink, reader.schema) as writer:
            for batch in reader:
                current_work().checkpoint()
                writer.write_batch(batch)
                row_bytes = max(row_bytes, batch.nbytes // max(batch.num_rows, 1))
        return Kept(file, sink.tell(), row_bytes)


def _holding(batches: Iterable[list[Record]], file: IO[bytes]) -> Iterator[list[Record]]:
    for records in batches:
        yield records
        encoded = codec.encode(records)
        file.writelines((len(encoded).to_bytes(8), encoded))


def _replay(file: IO[bytes]) -> Iterator[list[Record]]:
    file.seek(0)
    while size := file.read(8):
        current_work().checkpoint()
        yield codec.decode(file.read(int.from_bytes(size)))


def to_records(columns: Sequence[Column], batch: pa.RecordBatch | pa.Table) -> list[Record]:
    if not columns:
        return [{} for _ in range(batch.num_rows)]
    return as_records([column.name for column in columns], to_columns(columns, batch))


def to_columns(columns: Sequence[Column], batch: pa.RecordBatch | pa.Table) -> list[list[Any]]:
    """The values of each column."""
    return list(map(_values, columns, batch.columns))


def _values(column: Column, array: Any) -> list[Any]:
    if isinstance(array, pa.ChunkedArray):
        return [value for chunk in array.chunks for value in _values(column, chunk)]
    with _in_field(column.name):
        if column.type == "JSON" and not isinstance(array.type, pa.JsonType):
            return [None if text is None else from_json(text) for text in array.to_pylist()]
        return to_values(array.view(in_zone(array.type, column.zone)) if column.zone else array)
