"""What one kind of database must give to the SQL reader and writer. Every method may block."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from levada.data.columns import identifier
from levada.node import Failure, Filled, Rows
from levada.nodes._sql_text import Sql

if TYPE_CHECKING:
    import pyarrow as pa

CONNECT_SECONDS = 30

Name = tuple[str, ...]
"""A table's name, after that of its schema if one was given."""


class Database(ABC):
    """Where a database is and how to log in. Make it a frozen dataclass: equal ones share a pool of connections."""

    placeholder: ClassVar[str] = r"\?|%s"
    """A pattern for what stands for the next of `params`. `$1` and `:name` work everywhere."""

    @abstractmethod
    def connect(self) -> "Connection":
        """Give up after `CONNECT_SECONDS`. A reader's database gives a `Source`, and a writer's a `Destination`."""

    @abstractmethod
    def failure(self, error: Exception) -> Failure | None:
        """What an error of the client means, with no secret in it. None for any other error."""

    def quote(self, name: str) -> str:
        return identifier(name)

    def rank(self, value: Any) -> Any:
        """What `incremental` orders a value of its column by."""
        return value

    def at_least(self, column: str, rank: Any) -> list[str | Filled]:
        """The condition that the quoted column's value has that rank or a greater one."""
        return [f"{column} >= ", Filled(rank, False)]


class Connection(ABC):
    """One step at a time has it, in any thread. After an error it is closed, and never used again."""

    @abstractmethod
    def interrupt(self) -> None:
        """Stop the statement that is running. Called from the event loop, again and again, so it must not block."""

    @abstractmethod
    def is_alive(self) -> bool:
        """Asked before an idle connection is used again."""

    @abstractmethod
    def close(self) -> None:
        """Never raises."""


class Source(Connection):
    @abstractmethod
    def read(self, query: Sql, limit: int | None) -> Rows:
        """All the query's rows or the first `limit`, read to the end by now, as `batches.spooled` does.

        `query.bind` gives the text and the parameters. The query must be unable to change anything.
        """


class Layout(NamedTuple):
    """A table that exists."""

    columns: list[str]
    key: list[str]
    """Its primary key, if it has one."""


class Destination(Connection):
    """The writer calls `begin`, `layout`, perhaps `create` or `clear`, `insert` or `upsert`, `receipt` and `commit`.

    Batches have the table's own spelling of each name, and `data.arrow.column_of` names their types.
    """

    ignores_case: ClassVar[bool] = False
    """In the names of columns."""

    @abstractmethod
    def begin(self) -> None: ...

    @abstractmethod
    def layout(self, table: Name) -> Layout | None:
        """None if there is no such table."""

    @abstractmethod
    def create(self, table: Name, schema: "pa.Schema", key: list[str]) -> None:
        """`key` is the primary key, and may be empty."""

    @abstractmethod
    def clear(self, table: Name) -> None:
        """Remove every row, within the transaction."""

    @abstractmethod
    def insert(self, table: Name, rows: "pa.RecordBatchReader") -> None: ...

    @abstractmethod
    def upsert(self, table: Name, rows: "pa.RecordBatchReader", key: list[str]) -> None:
        """Of rows with the same key, the last wins. No key is null. Fail unless `key` is unique in the table."""

    @abstractmethod
    def receipt(self, key: str) -> Any:
        """A value by which `has_landed` can find this transaction. `key` is the step's, the same in each attempt."""

    @abstractmethod
    def commit(self) -> None: ...

    @abstractmethod
    def rollback(self) -> None:
        """Leave nothing behind, not a table from `create` either. The connection may be broken, or amid a statement."""

    @abstractmethod
    def has_landed(self, receipt: Any) -> bool | None:
        """Whether that transaction was committed; None if it can never be known. Wait for one that is still open."""
