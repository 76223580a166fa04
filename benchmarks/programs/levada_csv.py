"""A flow file through Levada's Python API."""

import sys

# Levada imports these on first use, which would be after the clock has started.
import duckdb  # noqa: F401
import pyarrow  # noqa: F401

import levada
from benchmarks.programs.stopwatch import stopwatch

if __name__ == "__main__":
    flow = levada.load(sys.argv[1])
    with stopwatch():
        flow.run().raise_for_status()
