"""The query behind an aggregator: over all the rows, or over stretches of them whose results are then merged."""

from typing import Literal

from levada.data.columns import Relation
from levada.nodes.data._sql import numbered

_STRETCH_ROWS = 2**48
"""More than any stretch has, so that all the places of one come before those of the next."""


class Grouping:
    """Gathers what is computed for each row, over each group, and from each group's results.

    Each method gives the name that the next level knows the SQL by. The same SQL is computed once.
    """

    def __init__(self, relation: Relation, keys: list[str]) -> None:
        self.relation = relation
        self._ordered = False
        self._rows: dict[str, str] = {}
        self._groups: dict[str, str] = {}
        self._results: dict[str, str] = {}
        self._partials: dict[str, str] = {}
        self._partial_keys: list[str] = []
        self._merges: dict[str, str] = {}
        """For each name of the groups' level, its SQL over the partial results."""
        self.keys = [self._per_group(name, self._partial_key(name)) for name in map(self.per_row, keys)]

    def per_row(self, sql: str) -> str:
        return self._rows.setdefault(sql, f"row_{len(self._rows)}")

    def per_result(self, sql: str) -> str:
        return self._results.setdefault(sql, f"result_{len(self._results)}")

    def fold(self, function: Literal["sum", "min", "max"], value: str) -> str:
        sql = f"{function}({value})"
        return self._per_group(sql, f"{function}({self._partial(sql)})")

    def count(self, value: str) -> str:
        sql = f"count({value})"
        return self._per_group(sql, f"coalesce(sum({self._partial(sql)}), 0)::BIGINT")

    def count_distinct(self, value: str) -> str:
        """Partial results are grouped by the value too: as rows they can spill, which one list could not."""
        return self._per_group(f"count(DISTINCT {value})", f"count(DISTINCT {self._partial_key(value)})")

    def at_end(self, end: Literal["min", "max"], value: str) -> str:
        """The value at the least or the greatest place that has one."""
        self._ordered = True
        sql, place = f"arg_{end}({value}, place)", f"{end}(place) FILTER ({value} IS NOT NULL)"
        return self._per_group(sql, f"arg_{end}({self._partial(sql)}, {self._partial(place)})")

    def in_order(self, value: str) -> str:
        """A group's values as a list. It is sorted afterwards, as `list(... ORDER BY ...)` needs far more memory."""
        self._ordered = True
        sql = f"list({{'place': place, 'item': {value}}}) FILTER ({value} IS NOT NULL)"
        lists = self._partial(sql)
        placed = self._per_group(sql, f"flatten(list({lists}) FILTER ({lists} IS NOT NULL))")
        return f"list_transform(list_sort({placed}), lambda entry: entry.item)"

    def clauses(self) -> str:
        return self._finished(_select(self._groups), self._source(0))

    def partial(self, number: int) -> str:
        source = self._source(number * _STRETCH_ROWS)
        return f"SELECT {_select(self._partials)} FROM {source}{_grouped(self._partial_keys)}"

    def merged(self, partials: str) -> str:
        return self._finished(", ".join(f"{sql} AS {name}" for name, sql in self._merges.items()), partials)

    def _per_group(self, sql: str, merge: str) -> str:
        name = self._groups.setdefault(sql, f"group_{len(self._groups)}")
        self._merges[name] = merge
        return name

    def _partial(self, sql: str) -> str:
        return self._partials.setdefault(sql, f"c{len(self._partials)}")

    def _partial_key(self, sql: str) -> str:
        self._partial_keys.append(sql)
        return self._partial(sql)

    def _source(self, before: int) -> str:
        """Numbering the rows takes one thread, so it is done only for a figure that needs their places."""
        source = numbered(self.relation, before) if self._ordered else self.relation.sql
        return f"(SELECT {_select(self._rows, '*')} FROM {source}) AS {self.relation.alias}"

    def _finished(self, figures: str, source: str) -> str:
        ordered = " ORDER BY " + ", ".join(f"{key} NULLS LAST" for key in self.keys) if self.keys else ""
        groups = f"(SELECT {figures} FROM {source}{_grouped(self.keys)})"
        return f"FROM (SELECT {_select(self._results, '*')} FROM {groups}){ordered}"


def _grouped(keys: list[str]) -> str:
    return f" GROUP BY {', '.join(keys)}" if keys else ""


def _select(named: dict[str, str], *others: str) -> str:
    return ", ".join([*others, *(f"{sql} AS {name}" for sql, name in named.items())])
