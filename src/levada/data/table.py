"""Tables: lazy relations that fuse into one query."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from levada.data.columns import Column, Select
from levada.data.disk import Stamp
from levada.data.lazy import Lazy
from levada.data.values import Record
from levada.data.work import current_work

if TYPE_CHECKING:
    import pyarrow as pa


class Spool(NamedTuple):
    """A table's rows in a file of the run's own, already on the disk."""

    path: Path
    columns: tuple[Column, ...]
    length: int


Build = Callable[..., "Select | Table"]
"""Given a `Builder` and a `Relation` per input, says how a table is made; or gives a table to stand in for it."""


class Table(Lazy):
    """Rows that are computed when something reads them, in one query with all the lazy tables before them.

    `build` is called again for each query, as the types of its inputs may have widened. Every method may block.
    """

    def __init__(self, build: Build, *inputs: "Table", files: Iterable[Stamp] = ()) -> None:
        self.build = build
        self.inputs = inputs
        self.files = tuple(files)
        """The local files that it scans in place."""
        self.step = current_work().step
        """The step that made it, and so the one at fault if its rows cannot be computed."""
        self.computed = False
        """A query over it has run to the end."""
        self.spooled: Spool | None = None

    @classmethod
    def from_spool(cls, spool: Spool) -> "Table":
        """Does not block, and loads no library."""
        raise NotImplementedError

    @classmethod
    def from_records(cls, records: Iterable[Record]) -> "Table":
        """A table with every key that any record has. What is not a list is spooled as it comes."""
        raise NotImplementedError

    @classmethod
    def from_arrow(cls, source: Any) -> "Table":
        """From anything that speaks the Arrow C stream interface. What cannot be read twice is spooled."""
        raise NotImplementedError

    @property
    def columns(self) -> tuple[Column, ...]:
        """Runs no query. Names are final; types guessed from a sample may widen once the rows are read."""
        raise NotImplementedError

    def lineage(self) -> list["Table"]:
        """This table and those that a query over it would compute, each once, inputs first. Does not block."""
        raise NotImplementedError

    def compute(self) -> None:
        """Compute every row and column, and keep none: for the failures, when nothing else reads the table."""
        raise NotImplementedError

    def spool(self) -> Spool:
        """Compute the rows into a file, once. From then on this table, and all made from it, read that file."""
        raise NotImplementedError

    def copy_to(self, path: Path, fields: Callable[..., list[tuple[str, str]]], options: str) -> int:
        """Run COPY with `options`, and count the rows. `fields(relation)` gives each name and its SQL."""
        raise NotImplementedError

    def batches(self) -> "pa.RecordBatchReader":
        """The rows under their real names, zones and metadata. No batch leaves before the types are sure."""
        raise NotImplementedError

    def load(self) -> list[Record]:
        raise NotImplementedError

    def __len__(self) -> int:
        raise NotImplementedError

    def __getitem__(self, index: Any) -> Any:
        raise NotImplementedError

    def __iter__(self) -> Iterator[Record]:
        raise NotImplementedError
