"""Who owns a run. An owner holds a lock on a file of its name, which the system releases however the process dies."""

import fcntl
import os
from functools import cached_property
from pathlib import Path


class Owners:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._descriptor: int | None = None

    @cached_property
    def me(self) -> str:
        self._folder.mkdir(exist_ok=True)
        name = f"{os.getpid()}-{os.urandom(6).hex()}"
        self._descriptor = os.open(self._folder / name, os.O_CREAT | os.O_RDWR, 0o600)
        fcntl.flock(self._descriptor, fcntl.LOCK_EX)
        return name

    def is_alive(self, name: str | None) -> bool:
        if name is None:
            return False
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
