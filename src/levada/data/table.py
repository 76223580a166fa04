"""Tables: lazy relations that fuse into one query."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from levada.data.budget import holding
from levada.data.clustered import cluster_work
from levada.data.columns import Column, Relation, Select, identifier, quote
from levada.data.definition import Builder, Definition, Recipe, fresh, relations
from levada.data.disk import Stamp
from levada.data.lazy import Lazy
from levada.data.plan import Plan
from levada.data.source import Source
from levada.data.spool import Spool, write
from levada.data.values import Record
from levada.data.work import current_work
from levada.problems import Failure

if TYPE_CHECKING:
    import pyarrow as pa

    from levada.data.database import Cursor
    from levada.data.reading import Reading

__all__ = ["Build", "Builder", "Source", "Spool", "Table"]

Build = Callable[..., "Select | Table"]
"""Given a `Builder` and a `Relation` per input, says how a table is made; or gives a table to stand in for it."""


class Table(Lazy):
    """Rows that are computed when something reads them, in one query with all the lazy tables before them.

    `build` is called again when the types of its inputs have widened. Every method may block, in any thread.
    """

    def __init__(self, build: Build | Source, *inputs: "Table", files: Iterable[Stamp] = ()) -> None:
        self.recipe = Recipe(build, inputs, tuple(files))
        self.name = fresh("table")
        """What queries call it."""
        self.step = current_work().step
        """The step that made it, and so the one at fault if its rows cannot be computed."""
        self.computed = False
        """A query over it has run to the end."""
        self.shared = False
        """It has, or will have, more than one reader. A join or a sort is then spooled, so all see the same rows."""
        self.spooled: Spool | None = None
        self.cluster = cluster_work()
        """None if its step may use no cluster, or the workers do not see its files."""
        self.known_length: int | None = None
        self._has_reader = False
        for each in inputs:
            each.shared, each._has_reader = each.shared or each._has_reader, True
        self._definition: Definition | None = None
        # A thread that holds one of these waits only for `_changing` or for tables upstream, so none deadlock.
        self._spooling = threading.RLock()
        self._changing = threading.RLock()

    @classmethod
    def from_spool(cls, spool: Spool) -> "Table":
        """Does not block, and loads no library."""
        table = cls(spool.select)
        table.spooled, table.known_length, table.computed = spool, spool.length, True
        return table

    @classmethod
    def from_records(cls, records: Iterable[Record]) -> "Table":
        """A table with every key that any record has. What is not a list is spooled as it comes."""
        from levada.data.intake import from_records

        return from_records(records)

    @classmethod
    def from_arrow(cls, source: Any) -> "Table":
        """From anything that speaks the Arrow C stream interface. What cannot be read twice is spooled."""
        from levada.data.intake import from_arrow

        return source if isinstance(source, Table) else from_arrow(source)

    @property
    def inputs(self) -> "tuple[Table, ...]":
        return self.recipe.inputs

    @property
    def files(self) -> tuple[Stamp, ...]:
        """The local files that it scans in place."""
        return self.recipe.files

    @property
    def columns(self) -> tuple[Column, ...]:
        """Runs no query. Names are final; types guessed from a sample may widen once the rows are read."""
        return Plan(self).columns

    def lineage(self) -> list["Table"]:
        """This table and those that a query over it would compute, each once, inputs first. Does not block."""
        found: dict[Table, None] = {}
        pending = [self]
        while pending:
            if missing := [each for each in pending[-1].inputs if each not in found]:
                pending.extend(reversed(missing))
            else:
                found[pending.pop()] = None
        return list(found)

    def compute(self) -> None:
        """Compute every row and column, and keep none: for the failures, when nothing else reads the table."""
        from levada.data.query import run, touch_all

        if not self.spooled:
            self.known_length = run(self, touch_all)

    def spool(self) -> Spool:
        """Compute the rows into a file, once. From then on this table, and all made from it, read that file."""
        from levada.data.query import run

        with holding(self._spooling):
            if self.spooled:
                return self.spooled
            path = current_work().new_file(".parquet")
            try:
                spool = run(self, partial(write, path))
            except BaseException:
                path.unlink(missing_ok=True)
                raise
            with holding(self._changing):
                self.recipe, self._definition = Recipe(spool.select), None
                self.spooled, self.known_length = spool, spool.length
            return spool

    def copy_to(self, path: Path, fields: Callable[..., list[tuple[str, str]]], options: str) -> int:
        """Run COPY with `options`, and count the rows. `fields(relation)` gives each name and its SQL."""
        from levada.data.query import run

        def build(_: Builder, rows: Relation) -> Select:
            return Select([(Column(name, ""), sql) for name, sql in fields(rows)], f"FROM {rows.sql}")

        def copy(cursor: "Cursor", plan: Plan) -> int:
            names = [identifier(column.name) for column in plan.columns]
            sql = plan.sql("SELECT " + ", ".join(f"c{at} AS {name}" for at, name in enumerate(names)))
            count: int = cursor.execute(f"COPY ({sql}) TO {quote(str(path.absolute()))} ({options})").fetchall()[0][0]
            return count

        self.known_length = run(self.view(build), copy)
        return self.known_length

    def batches(self) -> "pa.RecordBatchReader":
        """The rows under their real names, zones and metadata. No batch leaves before the types are sure."""
        from levada.data.arrow import outbound

        return outbound(*self._reading.stream())

    def by_column(self) -> Iterator[list[list[Any]]]:
        """The rows a part at a time, as the values of each column. It is quicker than making records."""
        from levada.data.records import to_columns

        return (to_columns(columns, part) for columns, part in self._reading.parts())

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        reader: Any = self.batches()
        return reader.__arrow_c_stream__(requested_schema)

    def to_arrow(self) -> "pa.Table":
        """All the rows, in memory."""
        return self.batches().read_all()

    def to_pandas(self) -> Any:
        """A DataFrame on the Arrow columns themselves, so no integer becomes a float and nothing is copied."""
        import pandas as pd

        return self.to_arrow().to_pandas(types_mapper=pd.ArrowDtype)

    def to_polars(self) -> Any:
        return import_module("polars").from_arrow(self.to_arrow(), rechunk=False)

    def load(self) -> list[Record]:
        return self._reading.load()

    def __len__(self) -> int:
        return self._reading.count() if self.known_length is None else self.known_length

    def __getitem__(self, index: Any) -> Any:
        return self._reading.part(index) if isinstance(index, slice) else self._reading.row(index)

    def __iter__(self) -> Iterator[Record]:
        return self._reading.records()

    def __repr__(self) -> str:
        rows = "" if self.known_length is None else f" of {self.known_length:,} rows"
        return f"<Table{rows}" + (f' from step "{self.step}">' if self.step else ">")

    @cached_property
    def _reading(self) -> "Reading":
        from levada.data.reading import Reading

        return Reading(self)

    def view(self, build: Build) -> "Table":
        """What a reader makes of the rows. Its faults are the reader's own, so it has no step."""
        view = Table(build, self)
        view.step = None
        return view

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """A failure in the block is this table's step's, unless it is already another's."""
        try:
            yield
        except Failure as failure:
            failure.step = failure.step or self.step
            raise

    def define(self, recipe: Recipe, given: Sequence[tuple[Column, ...]]) -> Definition | None:
        """For a plan: the recipe's SQL over inputs with those columns, or None if the table has another by now."""
        known = self._definition
        if known and known.recipe is recipe and known.given == given:
            return known
        with holding(self._changing), self.blamed():
            if self.recipe is not recipe:
                return None
            builder, inputs = Builder(self.name), relations([each.name for each in recipe.inputs], given)
            build = recipe.build
            made = build.select(frozenset()) if isinstance(build, Source) else build(builder, *inputs)
            if isinstance(made, Table):
                self.recipe = Recipe(lambda _, rows: Select(rows.fields(), f"FROM {rows.sql}", row_wise=True), (made,))
                return None
            self._definition = Definition(recipe, made, builder, inputs)
            return self._definition

    def settle(self, positions: frozenset[int]) -> None:
        """For a plan: make sure of those columns of the table's source."""
        with holding(self._changing), self.blamed():
            source, _, files = self.recipe
            if isinstance(source, Source) and (unsure := positions & source.unsure):
                try:
                    settled = source.settled(unsure)
                finally:
                    for stamp in files:
                        stamp.check()
                self.recipe = Recipe(settled, (), files)
