"""What every test server has in common: it is found or its tests skip, and it listens on a free loopback port."""

import os
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from processes import eventually

INSTALLED = Path(__file__).parents[2] / ".services"
"""`make services` runs each script in `install/`, in a folder here of the same name."""


def needs(found, what):
    """Gives `found`. Without it the test skips, except in CI, where every server must be there."""
    if not found:
        refuse = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        refuse(f"{what} is not installed; `make services` installs it, as root on Debian")
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running(command, port, seconds=90, **options):
    """The process of a server, once it listens. It is killed after the block, with all that it started."""
    with tempfile.TemporaryFile() as log:
        streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        with subprocess.Popen(list(map(str, command)), start_new_session=True, **streams, **options) as process:
            try:
                eventually(lambda: listens(port) or process.poll() is not None, seconds)
                if not listens(port):
                    log.seek(0)
                    pytest.fail(f"{command[0]} did not start:\n{log.read()[-4000:].decode(errors='replace')}")
                yield process
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
