"""The entrants of the races between durable engines."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks import postgresql
from benchmarks.entrant import Entrant, program
from benchmarks.race import Race, Rate
from benchmarks.targets import Faster


def levada_writes(workload: str) -> list[Entrant]:
    return [
        Entrant("Levada (async def writes)", program("levada_steps", workload, "add_one")),
        Entrant("Levada (plain def writes)", program("levada_steps", workload, "add_one_in_thread")),
    ]


@contextmanager
def peers(workload: str) -> Iterator[list[Entrant]]:
    with dbos_on_each_store(program("dbos_steps", workload, peer="dbos")) as dbos:
        yield [Entrant("LangGraph", program("langgraph_steps", workload, peer="langgraph")), *dbos]


@contextmanager
def dbos_on_each_store(command: list[str | Path]) -> Iterator[list[Entrant]]:
    """PostgreSQL is among them wherever it is installed."""
    on_sqlite = Entrant("DBOS (SQLite)", command, {"DATABASE_URL": "sqlite:///dbos.sqlite"})
    if programs := postgresql.programs():
        with postgresql.server(programs) as url:
            yield [on_sqlite, Entrant("DBOS (PostgreSQL)", command, {"DATABASE_URL": url})]
    else:
        print("\nPostgreSQL is not installed, so DBOS runs on SQLite alone, where it may be slower.")
        yield [on_sqlite]


def write_race(title: str, workload: str, rate: Rate, times: float) -> Iterator[Race]:
    """Both kinds of write step are to be `times` as fast as the best peer."""
    levadas = levada_writes(workload)
    with peers(workload) as rivals:
        targets = [Faster(levada, rivals, times, clock="work") for levada in levadas]
        yield Race(title, [*levadas, *rivals], targets, rate)
