from levada.data.columns import Relation, Select
from levada.data.table import Builder
from levada.node import Example, Node, NonNegativeInt, Rows, Table

_MOST_ROWS = 2**61
"""More than any table has, and less than SQL refuses."""


class Limit(Node, type="limit", effect="pure", quick=True):
    """Keep the first rows, or a stretch further on. After `sort` it gives the top rows without sorting them all."""

    count: NonNegativeInt | None = None
    """The most rows to keep. By default all that follow the offset."""
    offset: NonNegativeInt = 0
    """How many rows to pass over first."""

    ports = {"out": "The rows that are kept, in their order."}

    def run(self, rows: Rows) -> Rows:
        if isinstance(rows, Table):
            return Table(self._select, rows)
        return rows[self.offset : None if self.count is None else self.offset + self.count]

    def _select(self, builder: Builder, relation: Relation) -> Select:
        limit = "" if self.count is None else f" LIMIT {min(self.count, _MOST_ROWS)}"
        clauses = f"FROM {relation.sql}{limit} OFFSET {min(self.offset, _MOST_ROWS)}"
        return Select(relation.fields(), clauses, stops_early=self.count is not None)

    examples = [
        Example({"count": 1}, given=[{"n": 1}, {"n": 2}, {"n": 3}], out=[{"n": 1}]),
        Example({"offset": 1, "count": 5}, given=[{"n": 1}, {"n": 2}, {"n": 3}], out=[{"n": 2}, {"n": 3}]),
    ]
