"""Time a server's webhook. The arguments are `levada` and the runs to have in its history, or another's command."""

import json
import os
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

from benchmarks.programs import traffic

WARM_SECONDS, TIMED_SECONDS = 2, 3
"""Node.js compiles its hot code during the first seconds."""


def add_history(runs: int) -> None:
    """Copies of a real run and its journal, under older ids."""
    with closing(sqlite3.connect(Path(os.environ["LEVADA_HOME"], "levada.db"))) as store, store:
        [(model, stored)] = store.execute("SELECT max(id), count(*) FROM runs")
        if stored >= runs:
            return
        for table, key in (("runs", "id"), ("journal", "run")):
            columns = [column[1] for column in store.execute(f"PRAGMA table_info({table})")]
            values = ", ".join("printf('%023x', n)" if column == key else column for column in columns)
            numbers = "WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < ?)"
            copy = f"{numbers} INSERT INTO {table} SELECT {values} FROM {table}, numbers WHERE {key} = ?"
            store.execute(copy, (runs, model))


if __name__ == "__main__":
    is_levada = sys.argv[1] == "levada"
    with traffic.serving(traffic.LEVADA if is_levada else sys.argv[1:]) as port:
        traffic.seconds_a_request(port, WARM_SECONDS)
        print(json.dumps({"seconds": traffic.seconds_a_request(port, TIMED_SECONDS)}))
    # The first round, which is not timed, leaves the history for the others.
    if is_levada:
        add_history(int(sys.argv[2]))
