"""SQLite, set up so that a commit is on the disk and any number of processes can share it."""

import fcntl
import sqlite3
import threading
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from levada.problems import Failure
from levada.store.database import PATIENCE_SECONDS, Busy, Connection, Statement, T
from levada.store.migrations import MIGRATIONS, pending


class _Connection(sqlite3.Connection):
    def batch(self, statements: Iterable[Statement]) -> list[int]:
        return [self.execute(sql, parameters).rowcount for sql, parameters in statements]


class SQLite:
    lease_seconds: float | None = None

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            # Processes that open a new database at the same moment fail, whatever their busy timeout.
            with open(path.with_suffix(".lock"), "w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                self._reader = self._connect(PATIENCE_SECONDS)
                self._writers = {True: self._connect(PATIENCE_SECONDS), False: self._connect(0)}
                self._reading, self._writing = threading.Lock(), threading.Lock()
                if self._pending(self._reader):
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

    def holds_lease(self, owner: str) -> bool | None:
        return None

    def close(self) -> None:
        with self._reading, self._writing:
            for connection in (self._reader, *self._writers.values()):
                connection.close()

    def _connect(self, timeout: float) -> _Connection:
        connection = sqlite3.connect(
            self.path, timeout=PATIENCE_SECONDS, isolation_level=None, check_same_thread=False, factory=_Connection
        )
        for setting in ("journal_mode=WAL", "synchronous=FULL", "fullfsync=ON", f"busy_timeout={timeout * 1000}"):
            connection.execute(f"PRAGMA {setting}")
        return connection

    def _pending(self, connection: Connection) -> list[str]:
        [(version,)] = connection.execute("PRAGMA user_version").fetchall()
        return pending(version, str(self.path))

    def _migrate(self, connection: Connection) -> None:
        for statement in self._pending(connection):
            connection.execute(statement)
        connection.execute(f"PRAGMA user_version={len(MIGRATIONS)}")

    def _failure(self, error: Exception) -> Failure:
        full = getattr(error, "sqlite_errorname", "") == "SQLITE_FULL"
        advice = "free some space" if full else "check its disk and permissions"
        message = f"the store {self.path} cannot be used: {error}; {advice}, or point LEVADA_HOME elsewhere"
        return Failure(message, "disk_full" if full else "store_error")
