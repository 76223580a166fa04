"""What an iteration of a loop costs."""

from collections.abc import Iterator

from benchmarks import engines
from benchmarks.entrant import Entrant, program
from benchmarks.programs.workloads import LOOP_ITEMS
from benchmarks.race import Race, Rate
from benchmarks.targets import Faster


def races() -> Iterator[Race]:
    levada = Entrant("Levada", program("levada_steps", "loop", "loop.yaml"), flows=["loop.yaml"])
    with engines.peers("loop") as peers:
        yield Race(
            f"A loop of one pure step over {LOOP_ITEMS:,} items. "
            "Not like for like: the peers sync every item and Levada need not.",
            [levada, *peers],
            [Faster(levada, peers, times=10, clock="work")],
            rate=Rate(LOOP_ITEMS, "items"),
        )
