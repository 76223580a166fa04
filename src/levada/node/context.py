"""`Context`: what the engine offers to a running node."""

from collections.abc import Callable, Coroutine, Hashable, Mapping
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Any, Literal, TypeVar

from levada.data.work import current_work
from levada.expressions import Environment
from levada.node.setting_types import Rate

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

    @property
    def notes(self) -> Mapping[str, Any]:
        """What this step has noted, in this attempt or an earlier one, before a crash too."""
        raise NotImplementedError

    def note(self, name: str, value: Any) -> None:
        """Journal a value, such as how far the work has come. It reaches the disk soon; `commit` waits for that."""
        raise NotImplementedError

    async def commit(self) -> None:
        """Wait until the journal is on the disk."""
        raise NotImplementedError

    async def throttle(self, rate: Rate) -> None:
        """Wait for a turn, under a rate that all iterations and runs of this step share."""
        raise NotImplementedError

    async def resource(self, key: Hashable, open: Callable[[], AbstractAsyncContextManager[T]]) -> T:
        """Something that runs share, such as a pool of connections: opened once for `key`, closed with the engine."""
        raise NotImplementedError

    def conceal(self, text: str) -> None:
        """Treat text as a secret from here on, such as a token that a secret was traded for."""
        raise NotImplementedError

    def block_on(self, work: Coroutine[Any, Any, T]) -> T:
        """In a plain `def`: wait for one of the async methods here."""
        raise NotImplementedError

    async def in_thread(self, function: Callable[[], T]) -> T:
        """In an `async def`: do blocking work, such as reading a table, off the event loop."""
        raise NotImplementedError

    def release_file(self, path: Path) -> None:
        """Call before changing a local file, off the event loop. The run's tables that scan it are spooled."""
        raise NotImplementedError
