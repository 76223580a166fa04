"""What an item costs on its way through a stream, and what a second worker gains."""

from collections.abc import Iterator

from benchmarks.entrant import Entrant, program
from benchmarks.programs.stream_work import HEAVY_ITEMS, ITEMS, expected
from benchmarks.race import Race, Rate
from benchmarks.targets import Faster, Within


def races() -> Iterator[Race]:
    levada = Entrant("Levada", program("levada_stream"))
    default = Entrant("cupyd", program("cupyd_stream", peer="cupyd"))
    tuned = Entrant("cupyd, tuned", program("cupyd_stream", "10000", peer="cupyd"))
    bare = Entrant("A bare loop", program("bare_stream"))
    yield Race(
        f"{ITEMS:,} dicts through extract, transform, filter and load.",
        [levada, default, tuned, bare],
        [
            Faster(levada, [default], times=4, clock="work"),
            Faster(levada, [tuned], times=1, clock="work"),
            Within(levada, bare, times=1.3, clock="work"),
        ],
        rate=Rate(ITEMS, "items"),
        output=expected(ITEMS),
    )

    one = Entrant("Levada, one worker", program("levada_stream", "1"))
    two = Entrant("Levada, two workers", program("levada_stream", "2"))
    yield Race(
        f"{HEAVY_ITEMS:,} dicts through a CPU-bound transformer. The time includes starting the workers.",
        [two, one],
        [Faster(two, [one], times=1.7, clock="work")],
        rate=Rate(HEAVY_ITEMS, "items"),
        output=expected(HEAVY_ITEMS),
    )
