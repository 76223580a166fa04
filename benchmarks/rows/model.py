"""What Levada adds to the time that a model takes."""

import json
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from benchmarks.entrant import Entrant, levada_run, program
from benchmarks.environments import HOME
from benchmarks.race import Race
from benchmarks.targets import SecondsUnder

FLOW = "model.yaml"
ROWS = 1000
AT_ONCE = 50
"""The flow's `concurrency`."""
CALL_SECONDS = 0.1


def races() -> Iterator[Race]:
    rows = [{"text": f"question {number}"} for number in range(ROWS)]
    given = json.dumps({"rows": rows})
    with _model_server() as url:
        entrant = partial(Entrant, variables={"OPENAI_BASE_URL": url}, flows=[FLOW])
        command = entrant("levada run", levada_run(FLOW, "--input", given))
        python = entrant("Levada from Python", program("levada_model", FLOW, given))
        yield Race(
            f"{ROWS:,} rows, {AT_ONCE} at a time, to a model that takes {CALL_SECONDS:g} s a call. "
            f"The floor is {ROWS / AT_ONCE * CALL_SECONDS:g} s.",
            [command, python, entrant("aiohttp alone", program("bare_model", str(AT_ONCE), given))],
            [SecondsUnder(command, seconds=3, clock="process"), SecondsUnder(python, seconds=3)],
            output=[row | {"answer": row["text"].upper()} for row in rows],
        )


@contextmanager
def _model_server() -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        # uvicorn takes an inherited socket for a Unix one, and would leave each reply 40 ms in Nagle's buffer.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        command = program("slow_model", str(listener.fileno()), str(CALL_SECONDS))
        server = subprocess.Popen(command, env={"PYTHONPATH": str(HOME.parent)}, pass_fds=[listener.fileno()])
    with server:
        try:
            yield url
        finally:
            server.terminate()
