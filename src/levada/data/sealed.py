"""Encrypted spools. DuckDB can neither write these nor read them, so their rows go by way of Arrow."""

from collections.abc import Iterator
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow.parquet import encryption

from levada.data.work import current_work


def write_sealed(path: Path, key: str, rows: pa.RecordBatchReader) -> int:
    """A row group for each batch. Gives the number of rows."""
    length = 0
    properties = encryption.create_encryption_properties(bytes.fromhex(key))
    with pq.ParquetWriter(path, rows.schema, encryption_properties=properties) as writer:
        for batch in _computed(rows):
            current_work().checkpoint()
            writer.write_batch(batch)
            length += batch.num_rows
    return length


def _computed(rows: pa.RecordBatchReader) -> Iterator[pa.RecordBatch]:
    """Arrow passes a query's error on as its own. It is DuckDB's again, so that it is mended or blamed as any is."""
    try:
        yield from rows
    except (OSError, pa.ArrowException) as error:
        raise duckdb.Error(str(error)) from None


def read_sealed(path: Path, key: str, start: int, stop: int) -> pa.RecordBatchReader:
    properties = encryption.create_decryption_properties(bytes.fromhex(key))
    file = pq.ParquetFile(path, decryption_properties=properties)

    def batches() -> Iterator[pa.RecordBatch]:
        end = 0
        for group in range(file.num_row_groups):
            first, end = end, end + file.metadata.row_group(group).num_rows
            if first < stop and end > start:
                yield from file.read_row_group(group).slice(0, stop - first).slice(max(start - first, 0)).to_batches()

    return pa.RecordBatchReader.from_batches(file.schema_arrow, batches())
