"""A throw-away PostgreSQL server on loopback, with its default, durable settings."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.environments import WORK

OWNER = "postgres" if os.geteuid() == 0 else None
"""PostgreSQL refuses to run as root."""


def programs() -> Path | None:
    """The folder of the server's programs, which Debian keeps off the path. None if it is not installed."""
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return Path(initdb).parent if initdb else None


@contextmanager
def server(programs: Path) -> Iterator[str]:
    """Its URL. Its files are on the same disk as the other entrants' stores."""
    WORK.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="postgresql-", dir=WORK) as folder:

        def call(program: str, *arguments: str) -> None:
            command = [str(programs / program), "--pgdata=data", *arguments]
            subprocess.run(command, cwd=folder, user=OWNER, stdout=subprocess.DEVNULL, check=True)

        password, port = secrets.token_hex(), _free_port()
        Path(folder, "password").write_text(password)
        if OWNER:
            shutil.chown(folder, OWNER)
        call("initdb", "--username=levada", "--pwfile=password", "--auth=scram-sha-256", "--no-locale", "-EUTF8")
        call("pg_ctl", "start", "--log=log", f"--options=-h 127.0.0.1 -p {port} -k ''")
        try:
            yield f"postgresql://levada:{password}@127.0.0.1:{port}/postgres"
        finally:
            call("pg_ctl", "stop", "--mode=immediate")


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])
