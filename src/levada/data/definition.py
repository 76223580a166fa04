"""What one table's `build` says: its SQL, what that needs, and what it takes from its inputs."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from levada.data.columns import Column, Relation, Select, Term, quote
from levada.data.disk import Stamp
from levada.data.source import Source
from levada.problems import Failure

if TYPE_CHECKING:
    import pyarrow as pa

    from levada.data.table import Table

ArrowRows: TypeAlias = "pa.Table | Callable[[], pa.RecordBatchReader]"
Cell: TypeAlias = tuple[int, int]
"""A column of an input: the input's place among the inputs, and the column's position."""

BATCH_BYTES = 16 * 2**20
"""Large rows move in batches of about this size, however few rows that is."""

# Both are random, so that no text in a user's data or expression can pass for them.
_MARK = os.urandom(6).hex()
_ALIAS = f"r{os.urandom(3).hex()}_"
MENTION = re.compile(rf"(?<!AS )\b(?:{_ALIAS}(\d+)\.)?c(\d+)\b")
"""An input's column in SQL: the input's place, if it has its alias, and the column's position."""
_RAISED = re.compile(rf"[\w ]+: {_MARK}(\w+) (\w+) (.*){_MARK}", re.DOTALL)
_serials = count()


def fresh(prefix: str) -> str:
    return f"{prefix}_{next(_serials)}"


@dataclass(frozen=True)
class Kept:
    """Batches in an open Arrow stream file: a maker of readers that knows how large its rows are."""

    file: "pa.NativeFile"
    size: int
    row_bytes: int

    def __call__(self) -> "pa.RecordBatchReader":
        import pyarrow as pa

        return pa.ipc.open_stream(self.file.get_stream(0, self.size))


class Recipe(NamedTuple):
    """How a table gets its rows now. It is replaced whole when the table is spooled, settled or stood in for."""

    build: "Callable[..., Select | Table] | Source"
    inputs: "tuple[Table, ...]" = ()
    files: tuple[Stamp, ...] = ()


class Builder:
    """What a `build` may ask of the query that it becomes part of."""

    def __init__(self, name: str) -> None:
        self._name = name
        self.arrows: dict[str, ArrowRows] = {}
        self.holds: list[object] = []
        """What keeps the files that the SQL names in the cache."""

    def fail(self, message_sql: str, code: str = "invalid_data") -> str:
        """SQL that fails the table's step with that text, if a row reaches it."""
        return f"error(concat({quote(f'{_MARK}{self._name} {code} ')}, {message_sql}, '{_MARK}'))"

    def arrow(self, rows: ArrowRows) -> str:
        """The name, for FROM, of an Arrow table or of a maker of readers. Its columns are called `c0`, `c1`, ..."""
        name = fresh("arrow")
        self.arrows[name] = rows
        return name

    def fresh(self, prefix: str) -> str:
        """An alias that nothing else has."""
        return fresh(prefix)


def raised(error: str) -> tuple[str, Failure] | None:
    """The name of the table and its failure, if DuckDB's error came from `Builder.fail`."""
    found = _RAISED.match(error)
    return (found[1], Failure(found[3], found[2])) if found else None


class _Watched(Relation):
    """Notes the terms that a build asks for: their types may decide SQL in which they never appear."""

    asked: list[tuple[int, Term]]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {column.name: position for position, column in reversed(list(enumerate(self.columns)))}

    def position(self, name: str) -> int:
        """A build may ask for every column, and a search for each would grow with the square of their number."""
        return self._positions[name] if name in self._positions else super().position(name)

    def term(self, name: str) -> Term:
        term = super().term(name)
        self.asked.append((int(term.sql.rpartition(".c")[2]), term))
        return term


def relations(names: Sequence[str], given: Sequence[tuple[Column, ...]]) -> list[_Watched]:
    watched = []
    for place, (name, columns) in enumerate(zip(names, given, strict=True)):
        watched.append(_Watched(f"{_ALIAS}{place}", f"{name} AS {_ALIAS}{place}", columns))
        watched[-1].asked = []
    return watched


def select_sql(select: Select) -> str:
    """A table with no columns gets one here, as SQL has no other way to keep its rows."""
    fields = ", ".join(f"{sql} AS c{position}" for position, (_, sql) in enumerate(select.fields))
    return f"SELECT {fields or 'true AS present'} {select.clauses}"


class Definition:
    """A recipe's SQL. It holds for as long as the inputs' columns are those that it was `given`."""

    def __init__(self, recipe: Recipe, select: Select, builder: Builder, inputs: Sequence[_Watched]) -> None:
        self.recipe = recipe
        self.select = select
        self.arrows = builder.arrows
        self._holds = builder.holds
        self.columns = tuple(column for column, _ in select.fields)
        self.given = [relation.columns for relation in inputs]
        self._inputs = inputs

    @cached_property
    def sql(self) -> str:
        return select_sql(self.select)

    @cached_property
    def scans(self) -> list[int]:
        """How many times the SQL reads each input."""
        return [self.sql.count(relation.sql) for relation in self._inputs]

    @cached_property
    def origins(self) -> list[list[Cell]]:
        """For each column, every mention of an input's column in its SQL."""
        return [list(self._mentions(sql)) for _, sql in self.select.fields]

    def used(self, wanted: set[int]) -> set[Cell]:
        """The inputs' columns that the `wanted` columns, the choice of rows or the build itself depend on."""
        # By identity: a term that became a field as it is was only passed on, and any other was looked at.
        passed_on = {id(sql) for _, sql in self.select.fields}
        used = {
            (place, position)
            for place, relation in enumerate(self._inputs)
            for position, term in relation.asked
            if id(term.sql) not in passed_on
        }
        return used.union(self._mentions(self.select.clauses), *(self.origins[position] for position in wanted))

    def _mentions(self, sql: str) -> Iterator[Cell]:
        for alias, position in MENTION.findall(sql):
            for place in [int(alias)] if alias else range(len(self.given)):
                if int(position) < len(self.given[place]):
                    yield place, int(position)
