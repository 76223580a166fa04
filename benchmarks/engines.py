"""The entrants of the races between durable engines."""

from collections.abc import Iterator
from contextlib import contextmanager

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
    """DBOS on PostgreSQL is among them wherever PostgreSQL is installed."""

    def dbos(store: str, url: str) -> Entrant:
        return Entrant(f"DBOS ({store})", program("dbos_steps", workload, peer="dbos"), {"DATABASE_URL": url})

    serverless = [
        Entrant("LangGraph", program("langgraph_steps", workload, peer="langgraph")),
        dbos("SQLite", "sqlite:///dbos.sqlite"),
    ]
    if programs := postgresql.programs():
        with postgresql.server(programs) as url:
            yield [*serverless, dbos("PostgreSQL", url)]
    else:
        print("\nPostgreSQL is not installed, so DBOS runs on SQLite alone, where it may be slower.")
        yield serverless


def write_race(title: str, workload: str, rate: Rate, times: float) -> Iterator[Race]:
    """Both kinds of write step are to be `times` as fast as the best peer."""
    levadas = levada_writes(workload)
    with peers(workload) as rivals:
        targets = [Faster(levada, rivals, times, clock="work") for levada in levadas]
        yield Race(title, [*levadas, *rivals], targets, rate)
