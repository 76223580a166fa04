"""The query behind an aggregator."""

from levada.data.columns import Relation
from levada.nodes.data._sql import numbered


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
        self.keys = [self.per_group(self.per_row(key)) for key in keys]

    def per_row(self, sql: str) -> str:
        return self._rows.setdefault(sql, f"row_{len(self._rows)}")

    def per_group(self, sql: str) -> str:
        return self._groups.setdefault(sql, f"group_{len(self._groups)}")

    def per_result(self, sql: str) -> str:
        return self._results.setdefault(sql, f"result_{len(self._results)}")

    def place(self) -> str:
        """A row's place in the input. Numbering takes one thread, so it is done only when asked for."""
        self._ordered = True
        return "place"

    def clauses(self) -> str:
        source = numbered(self.relation) if self._ordered else self.relation.sql
        rows = f"(SELECT {_select(self._rows, '*')} FROM {source}) AS {self.relation.alias}"
        grouped = f" GROUP BY {', '.join(self.keys)}" if self.keys else ""
        ordered = " ORDER BY " + ", ".join(f"{key} NULLS LAST" for key in self.keys) if self.keys else ""
        groups = f"(SELECT {_select(self._groups)} FROM {rows}{grouped})"
        return f"FROM (SELECT {_select(self._results, '*')} FROM {groups}){ordered}"


def _select(named: dict[str, str], *others: str) -> str:
    return ", ".join([*others, *(f"{sql} AS {name}" for sql, name in named.items())])
