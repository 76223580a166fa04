"""Write Parquet: by DuckDB's COPY, unless the columns have something that it would drop."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from levada.data.columns import Column, Relation
from levada.data.formats.options import WriteOptions
from levada.data.formats.rows import typed_table
from levada.data.spool import GROUP_BYTES
from levada.data.table import Table
from levada.data.values import Record
from levada.problems import Failure

_ROUNDED = re.compile(r"\b(U?HUGEINT|INTERVAL)\b")
"""COPY writes the first as floats, and cuts the second to milliseconds."""


def write_parquet(rows: list[Record] | Table, path: Path, options: WriteOptions) -> int:
    table = typed_table(rows, "Parquet")
    if _survive_copy(table.columns):
        return table.copy_to(path, _named, f"FORMAT parquet, {GROUP_BYTES}")
    return _write_batches(table, path)


def _survive_copy(columns: Sequence[Column]) -> bool:
    names = {column.name.lower() for column in columns if column.name and "\0" not in column.name}
    special = any(column.zone or column.metadata or _ROUNDED.search(column.type) for column in columns)
    return 0 < len(names) == len(columns) and not special


def _named(relation: Relation) -> list[tuple[str, str]]:
    return [(column.name, sql) for column, sql in relation.fields()]


def _write_batches(table: Table, path: Path) -> int:
    import pyarrow as pa
    import pyarrow.parquet as pq

    from levada.data.cells import to_values

    def stored(array: Any) -> Any:
        return pa.array(to_values(array), pa.string()) if pa.types.is_interval(array.type) else array

    count = 0
    with table.batches() as reader:
        # Parquet has no exact interval, so one is written as the ISO 8601 text that it is as a value.
        schema = pa.schema(f.with_type(pa.string()) if pa.types.is_interval(f.type) else f for f in reader.schema)
        try:
            writer = pq.ParquetWriter(path, schema)
        except pa.ArrowNotImplementedError as error:
            raise Failure(f"Parquet cannot hold these rows ({error}); write them as Arrow or JSON") from None
        with writer:
            for batch in reader:
                writer.write_batch(pa.record_batch(list(map(stored, batch.columns)), schema=schema))
                count += batch.num_rows
    return count
