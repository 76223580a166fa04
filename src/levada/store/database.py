"""What the store asks of a database. Its SQL is written once: `?` for parameters, and nothing of one dialect only."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol, TypeVar

T = TypeVar("T")
Statement = tuple[str, Sequence[Any]]

PATIENCE_SECONDS = 60
"""How long a writer waits for its turn."""


class Busy(Exception):
    """The write would have to wait, and the caller would not."""


class Result(Protocol):
    @property
    def rowcount(self) -> int: ...

    def fetchall(self) -> list[Any]: ...


class Connection(Protocol):
    """Within a transaction."""

    def execute(self, sql: str, parameters: Sequence[Any] = (), /) -> Result: ...

    def executemany(self, sql: str, rows: Iterable[Sequence[Any]], /) -> object: ...

    def batch(self, statements: Iterable[Statement]) -> list[int]:
        """Execute statements in order, in one round trip. Gives the number of rows that each changed."""


class Database(Protocol):
    """Safe to use from any thread. What goes wrong is raised as a `Failure`."""

    lease_seconds: float | None
    """How long this process may be silent and keep its runs. None if it keeps them while it lives."""

    def read(self, sql: str, *parameters: Any) -> Sequence[Any]: ...

    def write(self, work: Callable[[Connection], T], patient: bool = True) -> T:
        """Do `work` in one transaction, and fsync it. Unless `patient`, raise `Busy` rather than wait.

        Writes take turns, across all processes, so what `work` reads holds until it has committed.
        """

    def holds_lease(self, owner: str) -> bool | None:
        """Whether a database server has heard from this owner in time. None if it is not connected to one."""

    def close(self) -> None: ...
