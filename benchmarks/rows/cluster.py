"""What a second worker of a cluster gains."""

from collections.abc import Iterator

from benchmarks.entrant import Entrant, program
from benchmarks.programs.levada_cluster import EXPECTED, ITEMS
from benchmarks.race import Race, Rate
from benchmarks.targets import Faster


def races() -> Iterator[Race]:
    one = Entrant("Levada, one worker", program("levada_cluster", "1"), flows=["grind.yaml"])
    two = Entrant("Levada, two workers", program("levada_cluster", "2"), flows=["grind.yaml"])
    yield Race(
        f"A loop of {ITEMS:,} CPU-bound items on Dask. The time in process is with the workers started and warm.",
        [two, one],
        [Faster(two, [one], times=1.7, clock="work")],
        rate=Rate(ITEMS, "items"),
        output=EXPECTED,
    )
