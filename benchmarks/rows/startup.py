"""How long a person at a terminal waits for a tiny flow."""

from collections.abc import Iterator

from benchmarks import engines
from benchmarks.entrant import Entrant, levada_run
from benchmarks.programs.workloads import STARTUP_STEPS
from benchmarks.race import Race
from benchmarks.targets import Faster


def races() -> Iterator[Race]:
    levada = Entrant("levada run", levada_run("startup.yaml", "--input", '{"x": 0}'), flows=["startup.yaml"])
    with engines.peers("startup") as peers:
        yield Race(
            f"A process that does one run of {STARTUP_STEPS} steps, on a store that exists.",
            [levada, *peers],
            [Faster(levada, peers, times=2, clock="process")],
            output=STARTUP_STEPS,
        )
