"""Ten times the data in a small memory budget: memory must stay flat, and time grow with the data."""

from collections.abc import Iterator
from functools import partial

from benchmarks import tpch
from benchmarks.race import Race
from benchmarks.targets import PeakUnder, Within

SCALES = (0.5, 5)
LIMIT = "512MB"


def races() -> Iterator[Race]:
    for job, description in tpch.JOBS.items():
        small, large = (
            tpch.levada_command(f"levada run, scale {scale}", job, scale, LEVADA_MEMORY_LIMIT=LIMIT) for scale in SCALES
        )
        duckdbs = [tpch.by_hand(f"DuckDB, scale {scale}", "duckdb", job, scale, MEMORY_LIMIT=LIMIT) for scale in SCALES]
        yield Race(
            f"{description}: TPC-H from CSV to Parquet, with a memory limit of {LIMIT}.",
            [small, large, *duckdbs],
            [PeakUnder(large, megabytes=1000), Within(large, small, times=12, clock="process")],
            check=partial(tpch.check, dict(zip([small, large], duckdbs, strict=True))),
        )
