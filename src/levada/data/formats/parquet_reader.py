"""Read Parquet in place. DuckDB scans it, and skips what a query does not need, wherever it reads it right."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from levada.data.arrow import inbound
from levada.data.columns import MAX_DECIMAL_DIGITS, Scan, Select, quote_path
from levada.data.disk import Stamp
from levada.data.formats.options import ReadOptions
from levada.data.formats.typed_files import reading, scan_files
from levada.data.table import Builder, Table


def read_parquet(paths: Sequence[Path], options: ReadOptions) -> Table:
    stamps, schemas, plain = [Stamp.of(path) for path in paths], {}, True
    for path in paths:
        with reading(path, "a Parquet"), pq.ParquetFile(path) as file:
            schemas[path] = _schema(file)
            plain = plain and _is_plain(file) and schemas[path] == schemas[paths[0]]
    if not plain:
        return scan_files(stamps, schemas, _batches)
    fields = inbound(schemas[paths[0]])
    names = ", ".join(f"c{position}" for position in range(len(fields)))

    def select(_: Builder, part: slice = slice(None)) -> Select:
        files = ", ".join(map(quote_path, paths[part]))
        clauses = f"FROM read_parquet([{files}], hive_partitioning = false) AS parquet({names})"
        return Select(fields, clauses, scan=Scan(paths, select))

    return Table(select, files=stamps)


def _schema(file: pq.ParquetFile) -> pa.Schema:
    """pyarrow takes Parquet's intervals for bytes."""
    intervals = {leaf.path for leaf in _leaves(file) if leaf.converted_type == "INTERVAL"}
    return pa.schema(
        field.with_type(pa.month_day_nano_interval()) if field.name in intervals else field
        for field in file.schema_arrow
    )


def _leaves(file: pq.ParquetFile) -> list[pq.ColumnSchema]:
    return [file.schema.column(position) for position in range(len(file.schema))]


def _is_plain(file: pq.ParquetFile) -> bool:
    """DuckDB would round long decimals and the nanoseconds of INT96 times, and take durations for integers."""
    leaves = _leaves(file)
    rounded = any(leaf.physical_type == "INT96" or (leaf.precision or 0) > MAX_DECIMAL_DIGITS for leaf in leaves)
    return bool(leaves) and not rounded and not any("duration[" in str(kind) for kind in file.schema_arrow.types)


def _batches(path: Path) -> Iterator[pa.RecordBatch]:
    with reading(path, "a Parquet"), pq.ParquetFile(path, pre_buffer=False, buffer_size=2**20) as file:
        yield from file.iter_batches()
