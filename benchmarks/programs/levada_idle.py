"""Start so many runs that wait, restart the server, time its first answer, and leave it idle for a while."""

import os
import shutil
import sqlite3
import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path

from benchmarks.programs import traffic
from benchmarks.programs.stopwatch import stopwatch

IDLE_SECONDS = 3


def start_runs(port: int, runs: int) -> None:
    traffic.send(port, iter(range(runs)), lambda id, status, body: status == 202)


if __name__ == "__main__":
    runs, home = int(sys.argv[1]), Path(os.environ["LEVADA_HOME"])
    shutil.rmtree(home, ignore_errors=True)
    with traffic.serving(traffic.LEVADA) as port:
        start_runs(port, runs)
    with ExitStack() as stack:
        with stopwatch():
            start_runs(stack.enter_context(traffic.serving(traffic.LEVADA)), 1)
        time.sleep(IDLE_SECONDS)
    with closing(sqlite3.connect(home / "levada.db")) as store:
        statuses = store.execute("SELECT status, count(*) FROM runs GROUP BY status").fetchall()
    if statuses != [("waiting", runs + 1)]:
        sys.exit(f"the runs are {statuses}")
