"""Watching the processes that a flow starts."""

import subprocess
import sys
import time
from contextlib import contextmanager


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()) and time.monotonic() < deadline:
        time.sleep(0.02)
    return result


def is_gone(pid):
    """Waits a while for it. A zombie that nobody has reaped counts."""

    def has_ended():
        try:
            with open(f"/proc/{pid}/stat") as status:
                return status.read().rpartition(") ")[2].startswith("Z")
        except OSError:
            return True

    return eventually(has_ended, 10)


def written(path):
    """The words of a file, once it has a whole line."""
    assert eventually(lambda: path.exists() and path.read_text().endswith("\n"))
    return path.read_text().split()


@contextmanager
def engine_to_kill(flow):
    """`levada run`, which gets SIGKILL at the end of the block."""
    command = [sys.executable, "-m", "levada", "run", str(flow)]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as engine:
        try:
            yield
        finally:
            engine.kill()
