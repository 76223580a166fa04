from collections.abc import Sequence
from functools import partial
from typing import Annotated

from msgspec import Meta

from levada.data.columns import Relation, Select
from levada.data.table import Builder
from levada.node import Context, Example, NameList, Node, Record, Rows
from levada.nodes.data._fallback import sql_or_lists
from levada.nodes.data._fields import as_keys, as_list, require_fields, require_one_kind, values_of
from levada.nodes.data._sql import key_term, numbered


class Sort(Node, type="sort", effect="pure", quick=True):
    """Put rows in order. Rows that tie keep the order in which they came.

    Null comes last in both directions. Text is ordered by code point, so "Z" is before "a", and NaN counts as the
    greatest number. A field that mixes types, such as text and numbers, is an error.
    """

    by: Annotated[NameList, Meta(min_length=1)]
    """The fields to sort by, the most important first. A leading `-` means descending: `[country, -amount]`."""

    ports = {"out": "The same rows, sorted."}

    def run(self, rows: Rows, context: Context) -> Rows:
        if isinstance(rows, list):
            return self._sort(context, rows)
        return sql_or_lists(self._select, partial(self._sort, context), lambda: rows.columns, rows)

    def _keys(self) -> list[tuple[str, bool]]:
        """Each field, and whether it descends."""
        return [(key.removeprefix("-"), key.startswith("-")) for key in self.by]

    def _sort(self, context: Context, given: Sequence[Record]) -> list[Record]:
        keys = self._keys()
        require_fields(given, [name for name, _ in keys])
        for name, _ in keys:
            require_one_kind(given, name, "sort by")
        rows = as_list(given)
        order = list(range(len(rows)))
        for name, descending in reversed(keys):
            context.checkpoint()
            values = as_keys(values_of(rows, name))
            present = [position for position in order if values[position] is not None]
            present.sort(key=values.__getitem__, reverse=descending)
            order = present + [position for position in order if values[position] is None]
        return [rows[position] for position in order]

    def _select(self, builder: Builder, relation: Relation) -> Select:
        keys = [
            f"{key_term(relation, name).sql} {'DESC' if descending else 'ASC'} NULLS LAST"
            for name, descending in self._keys()
        ]
        clauses = f"FROM {numbered(relation)} ORDER BY {', '.join(keys)}, place"
        return Select(relation.fields(), clauses, heavy=True, reads_all=True)

    examples = [
        Example(
            {"by": ["team", "-score"]},
            given=[{"team": "b", "score": 1}, {"team": "a"}, {"team": "a", "score": 2}, {"team": "a", "score": 7}],
            out=[{"team": "a", "score": 7}, {"team": "a", "score": 2}, {"team": "a"}, {"team": "b", "score": 1}],
        )
    ]
