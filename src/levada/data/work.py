"""What blocking code knows of the step that it works for: whom to blame, where to put files, when to stop."""

import atexit
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from levada.data.artifacts import Artifacts

T = TypeVar("T")


class Cancelled(BaseException):
    """The step was cancelled or timed out. Not an `Exception`, so that no handler on the way swallows it."""


class Work:
    """One stretch of blocking work, in one thread."""

    def __init__(
        self,
        step: str | None = None,
        folder: Path | None = None,
        log: Callable[[str], None] = lambda line: None,
        spool_key: Callable[[], str | None] = lambda: None,
    ) -> None:
        self.step = step
        self.log = log
        """Adds a line to the run's log."""
        self.spool_key = spool_key
        """Gives the key to encrypt a spool with, if its rows may hold a secret."""
        self.cancelled = False
        self._folder = folder
        self._interrupts: list[Callable[[], None]] = []
        self._lock = threading.Lock()

    def run(self, function: Callable[[], T]) -> T:
        token = _current.set(self)
        try:
            return function()
        finally:
            _current.reset(token)

    @property
    def folder(self) -> Path:
        return self._folder or _scratch()

    @property
    def artifacts(self) -> "Artifacts":
        """What a worker on another machine needs to share the run's files."""
        from levada.data.artifacts import Artifacts

        return Artifacts(self.folder, self.spool_key())

    def new_file(self, suffix: str) -> Path:
        """A fresh name among the run's files, which are kept as long as the run is."""
        self.folder.mkdir(parents=True, exist_ok=True)
        return self.folder / f"{os.urandom(8).hex()}{suffix}"

    def checkpoint(self) -> None:
        if self.cancelled:
            raise Cancelled

    def cancel(self) -> None:
        """Stop the work. The engine calls this again and again, as an interrupt that comes too early is lost."""
        with self._lock:
            self.cancelled = True
            for interrupt in self._interrupts:
                interrupt()

    @contextmanager
    def interruptible(self, interrupt: Callable[[], None]) -> Iterator[None]:
        """Within the block, cancelling calls `interrupt`, from another thread."""
        with self._lock:
            self.checkpoint()
            self._interrupts.append(interrupt)
        try:
            yield
        finally:
            with self._lock:
                self._interrupts.remove(interrupt)
            self.checkpoint()


_current: ContextVar[Work] = ContextVar("work")


def current_work() -> Work:
    """The work of this thread. Outside a run it has no step, and its files last until the process ends."""
    return _current.get(None) or Work()


@cache
def _scratch() -> Path:
    import shutil
    import tempfile

    folder = tempfile.mkdtemp(prefix="levada-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)
