"""The entrants of the races between durable engines."""

from collections.abc import Iterator
from contextlib import contextmanager

from benchmarks import postgresql
from benchmarks.entrant import Entrant, program


def levada_pure(workload: str) -> Entrant:
    return Entrant("Levada (pure steps)", program("levada_steps", workload, "set"))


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
