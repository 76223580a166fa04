"""A real PostgreSQL with pgvector for the tests."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest
from processes import eventually
from services.running import INSTALLED, free_port, needs, running

PASSWORD = "vectors-password"


class PgvectorServer:
    def __init__(self, port):
        self.port = port

    def url(self, database="postgres", login=f"levada:{PASSWORD}"):
        return f"postgresql://{login}@127.0.0.1:{self.port}/{database}?sslmode=disable&gssencmode=disable"

    def execute(self, sql, database="postgres"):
        with psycopg.connect(self.url(database), autocommit=True) as connection:
            cursor = connection.execute(sql)
            return cursor.fetchall() if cursor.description else None

    def is_ready(self):
        return psycopg.pq.PGconn.ping(self.url().encode()) == psycopg.pq.Ping.OK


@contextmanager
def running_pgvector():
    installed = INSTALLED / "pgvector/server"
    needs(installed.exists(), "pgvector")
    # PostgreSQL refuses to run as root, and its own user may have no way into the checkout.
    owner = "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="pgvector-") as folder:
        shutil.copytree(installed, folder, symlinks=True, dirs_exist_ok=True)
        Path(folder, "password").write_text(PASSWORD)
        if owner:
            shutil.chown(folder, owner)
        programs, server = Path(folder, "usr/lib/postgresql/17/bin"), PgvectorServer(free_port())
        place = {"cwd": folder, "user": owner, "env": {"PATH": os.defpath}}
        login = ["--username=levada", "--pwfile=password", "--auth=scram-sha-256"]
        create = [programs / "initdb", "data", *login, "--no-locale", "-EUTF8", "--no-sync"]
        subprocess.run(create, stdout=subprocess.DEVNULL, check=True, **place)
        serve = [programs / "postgres", "-Ddata", "-F", "-h127.0.0.1", f"-p{server.port}", "-k", "", "--jit=off"]
        with running(serve, server.port, **place) as process:
            try:
                assert eventually(server.is_ready, 60)
                server.execute("CREATE EXTENSION vector")
                yield server
            finally:
                # Its children have process groups of their own, and only it can end them.
                process.send_signal(signal.SIGQUIT)
                process.wait()


@pytest.fixture(scope="session")
def pgvector():
    with running_pgvector() as server:
        yield server
