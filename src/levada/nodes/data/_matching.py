"""Which rows of a join match: the same rule for records and in SQL. A null key matches nothing."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from levada.data.columns import Term
from levada.data.values import Record
from levada.data.work import current_work
from levada.nodes.data._fields import as_keys, key_kind, require_fields, require_one_kind, values_of
from levada.nodes.data._sql import cast, common_type, exact_digits
from levada.problems import Failure

Keys = Sequence[tuple[str, str]]
"""Each left field, and the right one that must equal it."""


def check_keys(left: Sequence[Record], right: Sequence[Record], keys: Keys) -> None:
    for left_key, right_key in keys:
        require_fields(left, [left_key])
        require_fields(right, [right_key])
    for left_key, right_key in keys:
        left_kind, right_kind = _first_kind(left, left_key), _first_kind(right, right_key)
        if left_kind and right_kind and left_kind != right_kind:
            raise Failure(
                f'the left key "{left_key}" is {left_kind} and the right key "{right_key}" is {right_kind}, '
                "so they can never match; convert one of them first, with column_mapper"
            )
        require_one_kind(left, left_key, "join on the left key")
        require_one_kind(right, right_key, "join on the right key")


def _first_kind(rows: Sequence[Record], name: str) -> str | None:
    return next((key_kind(row[name]) for row in rows if row.get(name) is not None), None)


def matches(left: list[Record], right: list[Record], keys: Keys) -> Iterator[Sequence[int]]:
    """For each left row, the positions of the right rows that it matches."""
    parts = (as_keys(values_of(left, left_key) + values_of(right, right_key)) for left_key, right_key in keys)
    row_keys = list(zip(*parts, strict=True))
    index: dict[tuple[Any, ...], list[int]] = defaultdict(list)
    for position, key in enumerate(row_keys[len(left) :]):
        if None not in key:
            index[key].append(position)
    work = current_work()
    for key in row_keys[: len(left)]:
        work.checkpoint()
        yield index.get(key, ())


def equal_sql(one: Term, other: Term) -> str:
    """SQL would compare a float with another number by rounding that number, so the float is converted instead."""
    if other.type == "DOUBLE":
        one, other = other, one
    if one.type == "DOUBLE" and exact_digits(other.type):
        converted = f"try_cast({one.sql}::VARCHAR AS {other.type})"
        return f"CASE WHEN {converted}::VARCHAR::DOUBLE = {one.sql} THEN {converted} END = {other.sql}"
    kind = common_type(one.type, other.type)
    return f"{cast(one, kind)} = {cast(other, kind)}"
