from itertools import count
from typing import Annotated

from msgspec import Meta

from levada.data.columns import Column, Relation, Select
from levada.data.table import Builder
from levada.node import Example, Failure, Node, Rows, Table
from levada.nodes.data._fields import checkpointed
from levada.nodes.data._sql import numbered


class GenerateId(Node, type="generate_id", effect="pure", quick=True):
    """Number the rows, in their order, in a new last column. Every run counts from `start` again."""

    column: Annotated[str, Meta(min_length=1)] = "ID"
    """The new column's name, which the rows must not have."""
    start: Annotated[int, Meta(ge=-(10**18), le=10**18)] = 0
    """The first row's number."""
    increment: Annotated[int, Meta(ge=-(10**9), le=10**9)] = 1
    """What is added from one row to the next."""

    ports = {"out": "The rows, numbered."}

    def __post_init__(self) -> None:
        if not self.increment:
            raise ValueError('needs an "increment" other than 0, which would give all rows the same id')

    def run(self, rows: Rows) -> Rows:
        if isinstance(rows, Table):
            return Table(self._select, rows)
        if any(self.column in row for row in rows):
            raise self._clash()
        ids = count(self.start, self.increment)
        return [{**row, self.column: next(ids)} for row in checkpointed(rows)]

    def _select(self, builder: Builder, relation: Relation) -> Select:
        if any(column.name == self.column for column in relation.columns):
            raise self._clash()
        ids = Column(self.column, "BIGINT"), f"({self.start} + (place - 1) * {self.increment})"
        return Select([*relation.fields(), ids], f"FROM {numbered(relation)}")

    def _clash(self) -> Failure:
        return Failure(f'the rows already have a column "{self.column}"; set "column" to another name')

    examples = [
        Example({}, given=[{"n": "a"}, {"n": "b"}], out=[{"n": "a", "ID": 0}, {"n": "b", "ID": 1}]),
        Example({"column": "line", "start": 10, "increment": 10}, given=[{}, {}], out=[{"line": 10}, {"line": 20}]),
    ]
