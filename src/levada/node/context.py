"""`Context`: what the engine offers to a running node."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal, TypeVar

from levada.data.work import current_work
from levada.expressions import Environment

T = TypeVar("T")
Level = Literal["debug", "info", "warning", "error"]


class Context(Environment):
    """A step's view of its run. It is also the environment in which the step's expressions are evaluated."""

    __slots__ = ()

    @property
    def folder(self) -> Path:
        """The flow's folder."""
        raise NotImplementedError

    @property
    def key(self) -> str:
        """An idempotency key: the same over retries and resumes, and no other step's or iteration's."""
        raise NotImplementedError

    def log(self, message: str, level: Level = "info") -> None:
        """Add a line to the run's log."""
        raise NotImplementedError

    def wants(self, port: str) -> bool:
        """Whether anything reads this port. One that nothing reads need not be filled."""
        raise NotImplementedError

    def checkpoint(self) -> None:
        """In a plain `def`: stop here if the step was cancelled or has timed out."""
        current_work().checkpoint()

    async def in_thread(self, function: Callable[[], T]) -> T:
        """In an `async def`: do blocking work, such as reading a table, off the event loop."""
        raise NotImplementedError

    def release_file(self, path: Path) -> None:
        """Call before changing a local file, off the event loop. The run's tables that scan it are spooled."""
        raise NotImplementedError
