"""Arrow's own format. Files (Feather) and streams are read; files are written."""

from collections.abc import Iterator, Sequence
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
def _opened(path: Path) -> Iterator[Any]:
    with reading(path, "an Arrow"), pa.OSFile(str(path)) as file:
        is_file = file.read(6) == b"ARROW1"
        file.seek(0)
        yield pa.ipc.open_file(file) if is_file else pa.ipc.open_stream(file)


def _batches(path: Path) -> Iterator[pa.RecordBatch]:
    with _opened(path) as reader:
        is_file = isinstance(reader, pa.ipc.RecordBatchFileReader)
        for batch in map(reader.get_batch, range(reader.num_record_batches)) if is_file else reader:
            # The buffers come straight from the file, and DuckDB trusts their offsets.
            batch.validate(full=True)
            yield batch


def write_arrow(rows: list[Record] | Table, path: Path, options: WriteOptions) -> int:
    count = 0
    with typed_table(rows, "Arrow").batches() as reader, pa.ipc.new_file(str(path), reader.schema) as writer:
        for batch in reader:
            writer.write_batch(batch)
            count += batch.num_rows
    return count
