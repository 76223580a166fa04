"""One figure of an aggregator: its settings, and how it is computed from records and in SQL."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

from msgspec.structs import replace

from levada.data.columns import Column, Relation, Term, identifier, quote
from levada.data.values import Record, as_text
from levada.expressions import NoSql
from levada.node import Settings
from levada.nodes.data._fields import as_keys, on_paper, require_numbers, require_one_kind, values_of
from levada.nodes.data._grouping import Grouping
from levada.nodes.data._sql import column_term, exact_digits, key_term
from levada.nodes.data._totals import FloatTotal, average, exact_average, total

_TAKE_WHOLE_ROWS = ("count", "first", "last", "collect")
_ADDING = {"sum": "sum", "avg": "average"}
_COMPARING = {"count_distinct": "count the distinct values of", "min": "find the least", "max": "find the greatest"}
_SAME_TEXT_IN_SQL = ("VARCHAR", "BIGINT", "BOOLEAN", "DATE", "DOUBLE")


class Aggregation(Settings):
    """One figure for each group."""

    function: Literal["count", "count_distinct", "sum", "avg", "min", "max", "first", "last", "collect", "concat"]
    """All ignore nulls. Over no values `count`, `count_distinct` and `sum` are 0, `collect` is `[]`, the rest null."""
    field: str | None = None
    """The field to read. Without one, `count`, `first`, `last` and `collect` take whole rows."""
    alias: str | None = None
    """The name of the figure. By default the function and the field: `sum_amount`, or `count` without a field."""
    separator: str = ", "
    """What `concat` puts between values."""

    def __post_init__(self) -> None:
        if self.field is None and self.function not in _TAKE_WHOLE_ROWS:
            raise ValueError(f'needs a "field" for the function "{self.function}"')

    @property
    def name(self) -> str:
        return self.alias or (self.function if self.field is None else f"{self.function}_{self.field}")

    @property
    def holds_values(self) -> bool:
        return self.function in ("count_distinct", "collect", "concat")

    def check(self, rows: Sequence[Record]) -> None:
        if self.field is not None and self.function in _ADDING:
            require_numbers(rows, self.field, _ADDING[self.function])
        elif self.field is not None and self.function in _COMPARING:
            require_one_kind(rows, self.field, _COMPARING[self.function])

    def over(self, rows: list[Record]) -> Callable[[list[int]], Any]:
        """A function from the positions of a group's rows to its figure."""
        values: list[Any] = rows if self.field is None else values_of(rows, self.field)
        if self.function in _ADDING:
            values = on_paper(values)
        keys = as_keys(values) if self.function in _COMPARING else values

        def figure(group: list[int]) -> Any:
            present = [position for position in group if values[position] is not None]
            if self.function == "count_distinct":
                return len({keys[position] for position in present})
            if self.function in ("min", "max"):
                extreme = min if self.function == "min" else max
                return values[extreme(present, key=keys.__getitem__)] if present else None
            return self._reduce([values[position] for position in present])

        return figure

    def _reduce(self, values: list[Any]) -> Any:
        match self.function:
            case "count":
                return len(values)
            case "sum":
                return total(values)
            case "avg":
                return average(values)
            case "collect":
                return values
            case "concat":
                return self.separator.join(map(as_text, values)) if values else None
        return values[0 if self.function == "first" else -1] if values else None

    def select(self, grouping: Grouping, fail: Callable[[str], str]) -> tuple[Column, str]:
        relation = grouping.relation
        if self.field is None and self.function == "count":
            return Column(self.name, "BIGINT"), grouping.count("*")
        read = key_term if self.function in _COMPARING else column_term
        value = _whole_row(relation) if self.field is None else read(relation, self.field)
        if value.type == "NULL":
            value = Term("NULL::BIGINT", "BIGINT")
        figure = self._added(value, grouping, fail) if self.function in _ADDING else self._picked(value, grouping)
        if self.field is not None and self.function in ("min", "max", "first", "last"):
            column = relation.columns[relation.position(self.field)]
            return replace(column, name=self.name, type=figure.type), figure.sql
        return Column(self.name, figure.type), figure.sql

    def _added(self, value: Term, grouping: Grouping, fail: Callable[[str], str]) -> Term:
        count = grouping.count(value.sql)
        if value.type == "DOUBLE":
            exact = FloatTotal(value.sql, grouping)
            return Term(exact.total() if self.function == "sum" else exact.average(count), "DOUBLE")
        digits = exact_digits(value.type)
        if digits is None:
            raise NoSql("the values may not be numbers")
        added = f"coalesce({grouping.fold('sum', value.sql)}, 0)"
        if self.function == "avg":
            return Term(exact_average(added, digits[1], count), "DOUBLE")
        if value.type != "BIGINT" or not grouping.keys:
            kind = f"DECIMAL(38,{digits[1]})"
            return Term(f"{added}::{kind}", kind)
        refusal = fail(quote(f'a sum of "{self.field}" does not fit in 64 bits; read the column as decimal(38,0)'))
        return Term(f"CASE WHEN try_cast({added} AS BIGINT) IS NULL THEN {refusal} ELSE {added}::BIGINT END", "BIGINT")

    def _picked(self, value: Term, grouping: Grouping) -> Term:
        match self.function:
            case "count":
                return Term(grouping.count(value.sql), "BIGINT")
            case "count_distinct":
                return Term(grouping.count_distinct(value.sql), "BIGINT")
            case "min" | "max":
                return Term(grouping.fold(self.function, value.sql), value.type)
            case "first" | "last":
                return Term(grouping.at_end("min" if self.function == "first" else "max", value.sql), value.type)
            case "concat":
                texts = grouping.in_order(_as_text(value))
                return Term(f"list_aggregate({texts}, 'string_agg', {quote(self.separator)})", "VARCHAR")
        if value.type == "JSON":
            raise NoSql("a list in a table has one type")
        return Term(f"coalesce({grouping.in_order(value.sql)}, [])", f"{value.type}[]")


def _as_text(value: Term) -> str:
    digits = exact_digits(value.type)
    # SQL leaves out the 0 before the point of a decimal that has no room for it.
    if value.type not in _SAME_TEXT_IN_SQL and not (digits and digits[0]):
        raise NoSql(f"SQL writes {value.type} in another way")
    return f"{value.sql}::VARCHAR"


def _whole_row(relation: Relation) -> Term:
    names = {column.name.lower() for column in relation.columns if column.name and column.type != "JSON"}
    if not names or len(names) < len(relation.columns):
        raise NoSql("a struct's fields have one type each, and names that differ by more than case")
    fields = [(identifier(column.name), column.type, sql) for column, sql in relation.fields()]
    kind = ", ".join(f"{name} {identifier(kind) if kind == 'NULL' else kind}" for name, kind, _ in fields)
    return Term(f"struct_pack({', '.join(f'{name} := {sql}' for name, _, sql in fields)})", f"STRUCT({kind})")
