from collections.abc import Iterator, Sequence
from functools import partial
from typing import Annotated, Literal

from msgspec import Meta
from msgspec.structs import replace

from levada.data.columns import Column, Relation, Select, Term, literal
from levada.data.table import Builder
from levada.node import Example, NameList, Node, Record, Rows, Table
from levada.nodes.data._fallback import sql_or_lists
from levada.nodes.data._fields import as_list, field_names, require_fields, unused_name
from levada.nodes.data._matching import Keys, check_keys, equal_sql, matches
from levada.nodes.data._sql import cast, common_type, key_term

LEFT, RIGHT = 0, 1
Sources = list[tuple[int, str]]
"""Where a column comes from: a side and a field, and perhaps another for the rows that lack that side."""

_OPTIONAL_SIDES = {"left": (RIGHT,), "right": (LEFT,), "outer": (LEFT, RIGHT)}
_SQL_JOINS = {"inner": "INNER", "left": "LEFT", "right": "RIGHT", "outer": "FULL", "semi": "SEMI", "anti": "ANTI"}


class DataJoin(Node, type="data_join", effect="pure", quick=True):
    """Pair each row of `left` with every row of `right` that has the same key.

    A null key matches nothing, 1 matches 1.0, and keys of different types, such as text and numbers, are an error.
    A key with the same name on both sides appears once. The order of the result is not promised.
    """

    left_key: Annotated[NameList, Meta(min_length=1)]
    """The field of `left` to match on, or several."""
    right_key: Annotated[NameList, Meta(min_length=1)]
    """The fields of `right` that must equal them, in the same order."""
    join_type: Literal["inner", "left", "right", "outer", "semi", "anti"] = "inner"
    """`inner` gives the pairs; `left`, `right` and `outer` add the unpaired rows of that side or of both, filled out
    with null. `semi` gives the left rows that have a match and `anti` those that have none, unchanged."""
    conflict_resolution: Literal["suffix", "prefer_left", "prefer_right"] = "suffix"
    """For another column that both sides have. `suffix` keeps both, the right one as `name_right`. The others keep
    one column, with the preferred side's value wherever the row has that side."""

    ports = {"out": "The joined rows: the columns of `left`, then those of `right`. A table if either input is one."}

    def __post_init__(self) -> None:
        if len(self.left_key) != len(self.right_key):
            raise ValueError('needs as many names in "right_key" as in "left_key"')

    def run(self, *, left: Rows, right: Rows) -> Rows:
        if isinstance(left, list) and isinstance(right, list):
            return self._join(left, right)
        tables = [Table.from_records(rows) if isinstance(rows, list) else rows for rows in (left, right)]
        return sql_or_lists(partial(self._select, tables), self._join, partial(self._columns, tables), *tables)

    def _keys(self) -> Keys:
        return list(zip(self.left_key, self.right_key, strict=True))

    def _optional(self, side: int) -> bool:
        """Whether a row of the result may lack this side."""
        return side in _OPTIONAL_SIDES.get(self.join_type, ())

    def _layout(self, left: Sequence[str], right: Sequence[str]) -> dict[str, Sources]:
        layout = {name: [(LEFT, name)] for name in left}
        for name in () if self.join_type in ("semi", "anti") else right:
            if name not in layout:
                layout[name] = [(RIGHT, name)]
            elif (name, name) in self._keys():
                layout[name] = self._preferring(RIGHT if self.join_type == "right" else LEFT, name)
            elif self.conflict_resolution == "suffix":
                layout[unused_name(name, {*layout, *right}, "_right")] = [(RIGHT, name)]
            else:
                layout[name] = self._preferring(LEFT if self.conflict_resolution == "prefer_left" else RIGHT, name)
        return layout

    def _preferring(self, side: int, name: str) -> Sources:
        return [(side, name), (1 - side, name)] if self._optional(side) else [(side, name)]

    def _join(self, given_left: Sequence[Record], given_right: Sequence[Record]) -> list[Record]:
        check_keys(given_left, given_right, self._keys())
        left, right = as_list(given_left), as_list(given_right)
        if self.join_type in ("semi", "anti"):
            found = zip(left, matches(left, right, self._keys()), strict=True)
            return [row for row, partners in found if bool(partners) == (self.join_type == "semi")]
        layout = self._layout(_names(given_left), _names(given_right))
        return [_joined(pair, layout) for pair in self._pairs(left, right)]

    def _pairs(self, left: list[Record], right: list[Record]) -> Iterator[tuple[Record | None, Record | None]]:
        paired: set[int] = set()
        for row, partners in zip(left, matches(left, right, self._keys()), strict=True):
            paired.update(partners)
            for position in partners:
                yield row, right[position]
            if not partners and self._optional(RIGHT):
                yield row, None
        if self._optional(LEFT):
            yield from ((None, row) for position, row in enumerate(right) if position not in paired)

    def _select(self, tables: list[Table], builder: Builder, *sides: Relation) -> Select:
        keys = zip(*map(_key_terms, tables, sides, (self.left_key, self.right_key)), strict=True)
        condition = " AND ".join(equal_sql(*pair) for pair in keys)
        layout = self._layout(*([column.name for column in side.columns] for side in sides))
        left, right = (f"(SELECT *, true AS given FROM {side.sql}) AS {side.alias}" for side in sides)
        return Select(
            [_field(name, sources, sides) for name, sources in layout.items()],
            f"FROM {left} {_SQL_JOINS[self.join_type]} JOIN {right} ON {condition}",
            heavy=True,
        )

    def _columns(self, tables: list[Table]) -> list[Column]:
        sides = [{column.name: column for column in table.columns} for table in tables]
        columns = []
        for name, ((side, field), *others) in self._layout(*map(list, sides)).items():
            column = sides[side][field]
            columns.append(replace(column, name=name, type="JSON" if others else column.type))
        return columns

    examples = [
        Example(
            {"left_key": "customer", "right_key": "id", "join_type": "left"},
            inputs={
                "left": [{"id": 1, "customer": 7}, {"id": 2, "customer": 9}],
                "right": [{"id": 7, "name": "Ana"}],
            },
            out=[
                {"id": 1, "customer": 7, "id_right": 7, "name": "Ana"},
                {"id": 2, "customer": 9, "id_right": None, "name": None},
            ],
        ),
        Example(
            {"left_key": "email", "right_key": "email", "join_type": "anti"},
            inputs={
                "left": [{"email": "ana@example.com"}, {"email": "rui@example.com"}],
                "right": [{"email": "ana@example.com", "reason": "unsubscribed"}],
            },
            out=[{"email": "rui@example.com"}],
        ),
    ]


def _names(rows: Sequence[Record]) -> list[str]:
    return [column.name for column in rows.columns] if isinstance(rows, Table) else field_names(rows)


def _joined(pair: tuple[Record | None, Record | None], layout: dict[str, Sources]) -> Record:
    joined: Record = dict.fromkeys(layout)
    for name, sources in layout.items():
        for side, field in sources:
            if (row := pair[side]) is not None:
                joined[name] = row.get(field)
                break
    return joined


def _key_terms(table: Table, relation: Relation, names: list[str]) -> list[Term]:
    if relation.columns:
        return [key_term(relation, name) for name in names]
    require_fields(table, names)
    return [literal(None)] * len(names)


def _field(name: str, sources: Sources, sides: Sequence[Relation]) -> tuple[Column, str]:
    (side, field), *others = sources
    column, term = sides[side].columns[sides[side].position(field)], sides[side].term(field)
    if others:
        other = sides[1 - side].term(field)
        kind = common_type(term.type, other.type)
        term = Term(f"CASE WHEN {sides[side].alias}.given THEN {cast(term, kind)} ELSE {cast(other, kind)} END", kind)
    return replace(column, name=name, type=term.type), term.sql
