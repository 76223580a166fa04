"""SQLite, set up so that a commit is on the disk and any number of processes can share it."""

import fcntl
import sqlite3
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from levada.problems import Failure
from levada.store.migrations import MIGRATIONS

T = TypeVar("T")
Connection = sqlite3.Connection

PATIENCE_SECONDS = 60


class Busy(Exception):
    """Another writer has the database, and the caller would not wait."""


class Database:
    """Safe to use from any thread."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            # Processes that open a new database at the same moment fail, whatever their busy timeout.
            with open(path.with_suffix(".lock"), "w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                self._reader = self._connect(PATIENCE_SECONDS)
                self._writers = {True: self._connect(PATIENCE_SECONDS), False: self._connect(0)}
                self._reading, self._writing = threading.Lock(), threading.Lock()
                if self._version(self._reader) != len(MIGRATIONS):
                    self.write(self._migrate)
        except (sqlite3.Error, OSError) as error:
            raise self._failure(error) from None

    def read(self, sql: str, *parameters: Any) -> Sequence[Any]:
        try:
            with self._reading:
                return self._reader.execute(sql, parameters).fetchall()
        except sqlite3.Error as error:
            raise self._failure(error) from None

    def write(self, work: Callable[[Connection], T], patient: bool = True) -> T:
        """Do `work` in one transaction, and fsync it. Unless `patient`, raise `Busy` rather than wait."""
        if not self._writing.acquire(blocking=patient):
            raise Busy
        connection = self._writers[patient]
        try:
            with connection:
                # A transaction that reads first cannot wait for its turn to write.
                connection.execute("BEGIN IMMEDIATE")
                return work(connection)
        except sqlite3.Error as error:
            if not patient and getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY"):
                raise Busy from None
            raise self._failure(error) from None
        finally:
            self._writing.release()

    def close(self) -> None:
        with self._reading, self._writing:
            for connection in (self._reader, *self._writers.values()):
                connection.close()

    def _connect(self, timeout: float) -> Connection:
        connection = sqlite3.connect(self.path, timeout=PATIENCE_SECONDS, isolation_level=None, check_same_thread=False)
        for setting in ("journal_mode=WAL", "synchronous=FULL", "fullfsync=ON", f"busy_timeout={timeout * 1000}"):
            connection.execute(f"PRAGMA {setting}")
        return connection

    def _version(self, connection: Connection) -> int:
        version: int = connection.execute("PRAGMA user_version").fetchone()[0]
        if version > len(MIGRATIONS):
            raise Failure(f"{self.path} was written by a newer Levada; upgrade this one", "store_error")
        return version

    def _migrate(self, connection: Connection) -> None:
        for statements in MIGRATIONS[self._version(connection) :]:
            for statement in statements:
                connection.execute(statement)
        connection.execute(f"PRAGMA user_version={len(MIGRATIONS)}")

    def _failure(self, error: Exception) -> Failure:
        full = getattr(error, "sqlite_errorname", "") == "SQLITE_FULL"
        advice = "free some space" if full else "check its disk and permissions"
        message = f"the store {self.path} cannot be used: {error}; {advice}, or point LEVADA_HOME elsewhere"
        return Failure(message, "disk_full" if full else "store_error")
