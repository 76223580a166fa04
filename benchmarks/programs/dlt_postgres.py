"""Between PostgreSQL and Parquet with dlt, on Arrow all the way."""

import os
import sys
from pathlib import Path

import connectorx  # noqa: F401
import dlt
import pyarrow.parquet as pq
from dlt.sources.sql_database import sql_table

from benchmarks.programs.stopwatch import stopwatch

DATABASE = os.environ["DATABASE"]
BATCH_ROWS = 100_000


def export(backend: str) -> None:
    """`backend` is what ConnectorX gives: `arrow` for all rows at once, or `arrow_stream`."""
    table = sql_table(
        DATABASE.replace("postgresql:", "postgresql+psycopg2:"),
        "orders",
        backend="connectorx",
        chunk_size=BATCH_ROWS,
        backend_kwargs={"conn": DATABASE, "return_type": backend},
    )
    files = dlt.destinations.filesystem(Path("files").absolute().as_uri())
    dlt.pipeline("export", destination=files, dataset_name="saved").run(table, loader_file_format="parquet")
    [made] = Path("files/saved/orders").glob("*.parquet")
    made.replace("out.parquet")


def load(file_format: str) -> None:
    """dlt loads `csv` by COPY, and `parquet` by ADBC."""
    batches = pq.ParquetFile("orders.parquet").iter_batches(BATCH_ROWS)
    pipeline = dlt.pipeline("import", destination=dlt.destinations.postgres(DATABASE), dataset_name="loaded")
    pipeline.run(batches, table_name="orders", loader_file_format=file_format)


if __name__ == "__main__":
    with stopwatch():
        {"export": export, "import": load}[sys.argv[1]](sys.argv[2])
