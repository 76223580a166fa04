"""What a step costs when it has no side effect."""

from collections.abc import Iterator

from benchmarks import engines
from benchmarks.entrant import Entrant, program
from benchmarks.programs.workloads import CHAIN_STEPS
from benchmarks.race import Race, Rate
from benchmarks.targets import Faster


def races() -> Iterator[Race]:
    levada = Entrant("Levada (pure steps)", program("levada_steps", "chain", "set"))
    with engines.peers("chain") as peers:
        yield Race(
            f"One run of {CHAIN_STEPS} pure steps. Not like for like: the peers sync every step and Levada need not, "
            "so its write steps are shown too.",
            [levada, *engines.levada_writes("chain"), *peers],
            [Faster(levada, peers, times=20, clock="work")],
            rate=Rate(CHAIN_STEPS, "steps"),
        )
