"""How many short, durable runs one process gets through."""

from collections.abc import Iterator

from benchmarks import engines
from benchmarks.programs.workloads import RUN_STEPS, RUNS_AT_ONCE
from benchmarks.race import Race, Rate


def races() -> Iterator[Race]:
    title = f"Runs of {RUN_STEPS} write steps, {RUNS_AT_ONCE} at a time."
    return engines.write_race(title, "concurrent", Rate(1, "runs"), times=15)
