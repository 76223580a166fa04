"""How many short, durable runs one process gets through."""

from collections.abc import Iterator

from benchmarks import engines
from benchmarks.programs.workloads import RUN_STEPS, RUNS_AT_ONCE
from benchmarks.race import Race, Rate
from benchmarks.targets import Faster


def races() -> Iterator[Race]:
    levadas = engines.levada_writes("concurrent")
    with engines.peers("concurrent") as peers:
        yield Race(
            f"Runs of {RUN_STEPS} write steps, {RUNS_AT_ONCE} at a time.",
            [*levadas, *peers],
            [Faster(levada, peers, times=15, clock="work") for levada in levadas],
            rate=Rate(1, "runs"),
        )
