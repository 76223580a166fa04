"""A flow file that reads or writes PostgreSQL, through Levada's Python API."""

import runpy

# Levada imports these on first use, which would be after the clock has started.
import psycopg  # noqa: F401
import pyarrow.compute
import pyarrow.csv
import pyarrow.parquet  # noqa: F401

if __name__ == "__main__":
    runpy.run_module("benchmarks.programs.levada_csv", run_name="__main__")
