"""How many rows a file has, without the cost of a query for each of many small files."""

from pathlib import Path

from levada.data.formats.csv_file import CsvFile
from levada.data.formats.options import ReadOptions


def count_csv(path: Path, options: ReadOptions) -> int:
    file = CsvFile.open(path, options)
    return sum(1 for _ in file.rows()) if file.layout.names else 0


def count_parquet(path: Path, options: ReadOptions) -> int:
    import pyarrow.parquet as pq

    return pq.read_metadata(path).num_rows
