"""What a step costs when its result must be on disk before the next starts."""

from collections.abc import Iterator

from benchmarks import engines
from benchmarks.programs.workloads import CHAIN_STEPS
from benchmarks.race import Race, Rate
from benchmarks.targets import Faster


def races() -> Iterator[Race]:
    levadas = engines.levada_writes("chain")
    with engines.peers("chain") as peers:
        yield Race(
            f"One run of {CHAIN_STEPS} write steps, each on disk before the next starts.",
            [*levadas, *peers],
            [Faster(levada, peers, times=3, clock="work") for levada in levadas],
            rate=Rate(CHAIN_STEPS, "steps"),
        )
