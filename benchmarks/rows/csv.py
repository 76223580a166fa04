"""From CSV to Parquet, against the same jobs written by hand."""

from collections.abc import Iterator
from functools import partial

from benchmarks import tpch
from benchmarks.race import Race
from benchmarks.targets import Faster, Within

SCALE = 0.5


def races() -> Iterator[Race]:
    for job in ("total", "derive"):
        command = tpch.levada_command("levada run", job, SCALE)
        python = tpch.levada_python("Levada from Python", job, SCALE)
        duckdb = tpch.by_hand("DuckDB", "duckdb", job, SCALE)
        polars = tpch.by_hand("Polars", "polars", job, SCALE)
        pandas = tpch.by_hand("pandas", "pandas", job, SCALE)
        yield Race(
            f"{tpch.JOBS[job]}: TPC-H at scale {SCALE}, from CSV to Parquet.",
            [command, python, duckdb, polars, pandas],
            [
                Within(command, duckdb, times=1.2, clock="process"),
                Within(python, duckdb, times=1.2, clock="work"),
                Faster(command, [pandas], times=2, clock="process"),
                Faster(python, [pandas], times=2, clock="work"),
            ],
            check=partial(tpch.check, dict.fromkeys([command, python, polars, pandas], duckdb)),
        )
