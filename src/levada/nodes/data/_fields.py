"""The fields of records, read as a table would read its columns, so that lists and tables agree."""

from collections.abc import Container, Iterable, Iterator, Sequence
from datetime import UTC, datetime, time
from decimal import Decimal
from itertools import chain, islice
from typing import Any, cast

from levada.data.columns import NoSuchColumn
from levada.data.lazy import MAX_LOADED_ITEMS, Lazy
from levada.data.values import Record, describe, kind_of, parse_number
from levada.data.work import current_work
from levada.problems import Failure

NUMBER = kind_of(0)
_MAX_EXACT_FLOAT = 2**53
_CHECKPOINT_ROWS = 1000


class _NotANumber:
    """NaN as a key: as in SQL, it equals itself and comes after every number."""

    def __lt__(self, other: object) -> bool:
        return False

    def __gt__(self, other: object) -> bool:
        return other is not self


_NAN = _NotANumber()


def field_names(rows: Iterable[Record]) -> list[str]:
    return list(dict.fromkeys(chain.from_iterable(rows)))


def unused_name(name: str, taken: Container[str], suffix: str = "_") -> str:
    while name in taken:
        name += suffix
    return name


def require_fields(rows: Sequence[Record], names: Iterable[str]) -> None:
    """Refuse a name that no record has. Without records there is no telling, so any name will do."""
    for name in names:
        if not any(name in row for row in rows) and rows:
            raise NoSuchColumn(name, field_names(rows))


def key_kind(value: Any) -> str:
    """Values of one kind can be compared."""
    if isinstance(value, datetime | time):
        return f"{kind_of(value)} {'with' if value.tzinfo else 'without'} a zone"
    return kind_of(value)


def require_one_kind(rows: Iterable[Record], name: str, purpose: str) -> None:
    """Refuse a field whose values cannot all be compared. `purpose` goes on from "cannot": "sort by"."""
    accepted: set[type] = {type(None)}
    first: tuple[int, Any] | None = None
    for number, row in enumerate(rows, 1):
        value = row.get(name)
        if type(value) in accepted:
            continue
        if isinstance(value, dict | list | tuple):
            raise Failure(
                f'cannot {purpose} "{name}": row {number} has {kind_of(value)}; '
                "compute a single value from it first, with column_mapper"
            )
        first = first or (number, value)
        if key_kind(value) != key_kind(first[1]):
            raise Failure(
                f'cannot {purpose} "{name}": row {number} has {_shown(value)}, but row {first[0]} has '
                f"{_shown(first[1])}; give the field one type first, with column_mapper"
            )
        if not isinstance(value, datetime | time):
            accepted.add(type(value))


def _shown(value: Any) -> str:
    return key_kind(value) if isinstance(value, datetime | time) else describe(value)


def require_numbers(rows: Iterable[Record], name: str, purpose: str) -> None:
    others = (
        (number, value)
        for number, row in enumerate(rows, 1)
        if type(value := row.get(name)) not in (int, float) and value is not None and kind_of(value) != NUMBER
    )
    if first := next(others, None):
        # One stray word makes a whole column of a file text. That word is the one to show.
        suspects = chain([first], islice(others, MAX_LOADED_ITEMS))
        words = (found for found in suspects if not isinstance(found[1], str) or parse_number(found[1]) is None)
        number, value = next(words, first)
        raise Failure(
            f'cannot {purpose} "{name}": row {number} has {describe(value)}, not a number; '
            "filter such rows out, or convert them with column_mapper"
        )


def on_paper(values: list[Any]) -> list[Any]:
    """Beside numbers that no float can hold, each float becomes the decimal that it is written as."""
    types = set(map(type, values))
    if float in types and (
        Decimal in types or (int in types and any(type(v) is int and abs(v) > _MAX_EXACT_FLOAT for v in values))
    ):
        return [Decimal(repr(value)) if type(value) is float else value for value in values]
    return values


def as_keys(values: list[Any]) -> list[Any]:
    """Values of one kind, in a form that Python orders and hashes as SQL does."""
    if isinstance(next((value for value in values if value is not None), None), datetime):
        # Within one zone Python compares clock faces, which repeat when the clocks go back.
        return [value.astimezone(UTC) if value and value.tzinfo else value for value in values]
    return [value if value == value else _NAN for value in on_paper(values)]


def values_of(rows: Iterable[Record], name: str) -> list[Any]:
    return [row.get(name) for row in rows]


def as_list(rows: Sequence[Record]) -> list[Record]:
    """Load a table. This comes after the checks, which stream, so that they speak before the size limit does."""
    return rows.load() if isinstance(rows, Lazy) else cast(list[Record], rows)


def checkpointed(rows: Sequence[Record]) -> Iterator[Record]:
    """The rows, for a loop that must stop when its step is cancelled."""
    if isinstance(rows, Lazy):
        # Reading a table stops by itself.
        yield from rows
        return
    for start in range(0, len(rows), _CHECKPOINT_ROWS):
        if start:
            current_work().checkpoint()
        yield from rows[start : start + _CHECKPOINT_ROWS]
