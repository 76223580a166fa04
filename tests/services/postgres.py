"""A real PostgreSQL for the tests, on loopback and a free port."""

import os
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest
from services.running import needs


class PostgresServer:
    def __init__(self, url, programs, user):
        self._url, self._programs, self._user = url, programs, user
        [(self._data,)] = self.execute("SHOW data_directory")
        self.is_running = True

    def execute(self, sql, url=None):
        with psycopg.connect(url or self._url, autocommit=True) as connection:
            cursor = connection.execute(sql)
            return cursor.fetchall() if cursor.description else None

    @contextmanager
    def database(self, options=""):
        """The URL of an empty database, whose default is to lose commits."""
        name = f"test_{os.urandom(6).hex()}"
        self.execute(f"CREATE DATABASE {name} {options}")
        self.execute(f"ALTER DATABASE {name} SET synchronous_commit = off")
        try:
            yield f"{self._url.rpartition('/')[0]}/{name}"
        finally:
            self.start()
            self.execute(f"DROP DATABASE {name} WITH (FORCE)")

    def stop(self):
        """As abruptly as a crash."""
        self._control("stop", "--mode=immediate")
        self.is_running = False

    def start(self):
        if not self.is_running:
            self._control("restart", "--log=log")
            self.is_running = True

    def _control(self, *arguments):
        command = [self._programs / "pg_ctl", "--pgdata=data", *arguments]
        subprocess.run(command, cwd=Path(self._data).parent, user=self._user, capture_output=True, check=True)


@contextmanager
def running_postgres():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).parents[2])
        from benchmarks import postgresql
    programs = needs(postgresql.programs(), "PostgreSQL")
    # The server's own user may have no way into the checkout.
    postgresql.WORK = Path(tempfile.gettempdir())
    with postgresql.server(programs) as url:
        yield PostgresServer(url, programs, postgresql.OWNER)
