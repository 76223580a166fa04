"""DBOS on the database at `DATABASE_URL`, which commits each step's result before the next starts."""

import os
import sqlite3
import sys
from contextlib import closing

from dbos import DBOS

from benchmarks.programs import workloads


@DBOS.step()
def add_one(x: int) -> int:
    return x + 1


@DBOS.workflow()
def chain(x: int, steps: int) -> int:
    for _ in range(steps):
        x = add_one(x)
    return x


@DBOS.workflow()
def loop(items: list[int]) -> list[int]:
    return [add_one(x) for x in items]


def launch(url: str) -> None:
    if url.startswith("sqlite:///"):
        # DBOS leaves SQLite on its rollback journal. WAL is as durable and faster, and stays set in the file.
        with closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as store:
            store.execute("PRAGMA journal_mode=WAL")
    DBOS(
        config={
            "name": "benchmark",
            "system_database_url": url,
            "sys_db_pool_size": workloads.RUNS_AT_ONCE,
            "enable_otlp": False,
            "log_level": "WARNING",
        }
    )
    DBOS.launch()


if __name__ == "__main__":
    launch(os.environ["DATABASE_URL"])
    match sys.argv[1]:
        case "chain":
            workloads.chain(lambda x: chain(x, workloads.CHAIN_STEPS))
        case "startup":
            workloads.startup(lambda x: chain(x, workloads.STARTUP_STEPS))
        case "concurrent":
            workloads.concurrent_threads(lambda x: chain(x, workloads.RUN_STEPS))
        case "loop":
            workloads.loop(loop)
