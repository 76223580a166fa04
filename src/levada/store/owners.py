"""Who owns a run. An owner holds a lock on a file of its name, which the system releases however the process dies.

Another machine cannot see that lock, and a frozen process keeps it. So while an owner is connected to a database
server, its lease there decides.
"""

import fcntl
import os
import threading
from functools import cached_property
from pathlib import Path

from levada.store.database import Database


def new_owner_name() -> str:
    return f"{os.getpid()}-{os.urandom(6).hex()}"


class Owners:
    def __init__(self, folder: Path, database: Database, name: str) -> None:
        self._database = database
        self._name = name
        self._folder = folder
        self._descriptor: int | None = None
        self._taking = threading.Lock()

    @cached_property
    def me(self) -> str:
        # Two threads may get here at once, and the second would wait for ever for the lock that the first holds.
        with self._taking:
            if self._descriptor is None:
                self._folder.mkdir(exist_ok=True)
                self._descriptor = os.open(self._folder / self._name, os.O_CREAT | os.O_RDWR, 0o600)
                fcntl.flock(self._descriptor, fcntl.LOCK_EX)
        return self._name

    def is_alive(self, name: str | None) -> bool:
        if name is None or name == self._name:
            return name is not None
        holds_file, holds_lease = self.shares_home(name), self._database.holds_lease(name)
        return holds_file if holds_lease is None else holds_lease

    def shares_home(self, name: str) -> bool:
        """Whether it holds its lock in this home. The file of one that has died is removed."""
        try:
            with open(self._folder / name) as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except FileNotFoundError:
            return False
        (self._folder / name).unlink(missing_ok=True)
        return False

    def close(self) -> None:
        if self._descriptor is not None:
            (self._folder / self.me).unlink(missing_ok=True)
            os.close(self._descriptor)
            self._descriptor = None
