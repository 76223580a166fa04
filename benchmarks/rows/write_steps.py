"""What a step costs when its result must be on disk before the next starts."""

from collections.abc import Iterator

from benchmarks import engines
from benchmarks.programs.workloads import CHAIN_STEPS
from benchmarks.race import Race, Rate


def races() -> Iterator[Race]:
    title = f"One run of {CHAIN_STEPS} write steps, each on disk before the next starts."
    return engines.write_race(title, "chain", Rate(CHAIN_STEPS, "steps"), times=3)
