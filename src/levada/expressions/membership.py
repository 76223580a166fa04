"""`in`: by going through a list that is searched once, and by hash in one that is searched again and again."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import cached_property
from typing import Any

from levada.data.lazy import MAX_LOADED_ITEMS, Lazy
from levada.data.values import describe
from levada.expressions.access import as_key
from levada.expressions.arithmetic import NUMBERS
from levada.expressions.comparison import equal
from levada.expressions.errors import Fault
from levada.expressions.limits import paced
from levada.expressions.moments import aware, read_clock, read_iso

_EQUALS_OF = {str: {date, datetime, time}, int: {float, Decimal}}
"""Python's own equality is right for text or an integer, as long as the list has none of these."""


class _Index:
    def __init__(self, items: Sequence[Any]) -> None:
        self._items = items
        types = set(map(type, items))
        self._plain_types = {kind for kind, others in _EQUALS_OF.items() if types.isdisjoint(others)}
        self._plain = {item for item in paced(items) if type(item) in self._plain_types}

    @cached_property
    def _alike(self) -> dict[Hashable, list[Any]]:
        alike = defaultdict(list)
        for item in paced(self._items):
            alike[_likeness(item)].append(item)
        return alike

    def has(self, part: Any) -> bool:
        if type(part) in self._plain_types:
            return part in self._plain
        return any(equal(part, item) for item in self._alike.get(_likeness(part), ()))


def _likeness(value: Any) -> Hashable:
    """The same for all equal values, and for few others. No key can be exact, as equality is not transitive."""
    if type(value) is str:
        value = read_iso(value) or read_clock(value) or value
    if type(value) in NUMBERS:
        return float(Decimal(value) if type(value) is int else value)
    if isinstance(value, date):
        return aware(value).timestamp()
    if isinstance(value, time):
        return value.replace(tzinfo=value.tzinfo or UTC)
    if isinstance(value, dict):
        return frozenset((key, _likeness(part)) for key, part in value.items())
    if isinstance(value, list | Lazy):
        return tuple(map(_likeness, value))
    return value if isinstance(value, str | bytes) else type(value).__name__


def indexed(whole: Any) -> Any:
    """`whole`, made ready for many searches."""
    if isinstance(whole, Lazy) and len(whole) <= MAX_LOADED_ITEMS:
        whole = list(whole)
    return _Index(whole) if isinstance(whole, list) else whole


def within(part: Any, whole: Any) -> bool:
    """`part in whole`. Nothing is in null, and null is in no text."""
    kind = type(whole)
    if kind is _Index:
        return whole.has(part)  # type: ignore[no-any-return]
    if kind is list and type(part) in (str, int) and {type(part)}.issuperset(map(type, whole)):
        return part in whole
    if whole is None or (part is None and kind in (str, bytes, dict)):
        return False
    if kind in (str, bytes) and type(part) is kind:
        return part in whole
    if isinstance(whole, dict):
        return as_key(part) in whole
    if isinstance(whole, list | Lazy):
        return any(equal(part, item) for item in paced(whole))
    raise Fault(f"cannot look for {describe(part)} in {describe(whole)}")


def outside(part: Any, whole: Any) -> bool:
    return not within(part, whole)
