"""Arrow's own format. Files (Feather) and streams are read; files are written."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from levada.data.disk import Stamp
from levada.data.formats.options import ReadOptions, WriteOptions
from levada.data.formats.rows import typed_table
from levada.data.formats.typed_files import reading, scan_files
from levada.data.table import Table
from levada.data.values import Record


def read_arrow(paths: Sequence[Path], options: ReadOptions) -> Table:
    stamps, schemas = [Stamp.of(path) for path in paths], {}
    for path in paths:
        with _opened(path) as reader:
            schemas[path] = reader.schema
    return scan_files(stamps, schemas, _batches)


@contextmanager
def _opened(path: Path, opener: Callable[[str], Any] = pa.OSFile) -> Iterator[Any]:
    with reading(path, "an Arrow"), opener(str(path)) as file:
        is_file = file.read(6) == b"ARROW1"
        file.seek(0)
        yield pa.ipc.open_file(file) if is_file else pa.ipc.open_stream(file)


def _each_batch(reader: Any) -> Iterable[pa.RecordBatch]:
    is_file = isinstance(reader, pa.ipc.RecordBatchFileReader)
    return map(reader.get_batch, range(reader.num_record_batches)) if is_file else reader


def _batches(path: Path) -> Iterator[pa.RecordBatch]:
    with _opened(path) as reader:
        for batch in _each_batch(reader):
            # The buffers come straight from the file, and DuckDB trusts their offsets.
            batch.validate(full=True)
            yield batch


def count_arrow(path: Path, options: ReadOptions) -> int:
    """The file is mapped, so only the headers of its batches are read, unless they are compressed."""
    with _opened(path, pa.memory_map) as reader:
        return sum(batch.num_rows for batch in _each_batch(reader))


def write_arrow(rows: list[Record] | Table, path: Path, options: WriteOptions) -> int:
    count = 0
    with typed_table(rows, "Arrow").batches() as reader, pa.ipc.new_file(str(path), reader.schema) as writer:
        for batch in reader:
            writer.write_batch(batch)
            count += batch.num_rows
    return count
