"""What a server costs while nothing happens."""

from collections.abc import Iterator

from benchmarks.entrant import Entrant, program
from benchmarks.race import Race
from benchmarks.targets import PeakUnder, SecondsUnder

WAITING = 100_000


def races() -> Iterator[Race]:
    idle = Entrant("An idle server", program("levada_idle", "0"), flows=["waiting.yaml"])
    full = Entrant(f"{WAITING:,} runs waiting", program("levada_idle", str(WAITING)), flows=["waiting.yaml"])
    yield Race(
        "A server is filled and restarted. In process is from the restart to the first webhook taken.",
        [idle, full],
        [PeakUnder(idle, megabytes=100), PeakUnder(full, megabytes=200), SecondsUnder(full, seconds=2)],
    )
