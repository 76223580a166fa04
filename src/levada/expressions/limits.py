"""Bounds on what one evaluation may read, do and make. They count, so they do not depend on the machine."""

from collections.abc import Sequence
from typing import Any

from levada.data.lazy import Lazy, loaded
from levada.expressions.errors import TooLarge

MAX_SOURCE = 100_000
MAX_DEPTH = 90
MAX_DIGITS = 4_000
MAX_GENERATED = 10_000_000
"""The most characters or items that a count may ask for: repetition, padding, `range`."""
MAX_SIZE = 256_000_000
MAX_WORK = 2_000_000_000
ITEM_SIZE = 8
TURN_COST = 200
CALL_COST = 8
"""A function is slower over a value than an operator is, by about this much."""

_FIXED_SIZE = frozenset({int, float, bool, type(None)})
_WORTH_REMEMBERING = 1_000

Sizes = dict[int, tuple[int, Any]]
"""By `id`, with the value to keep that id taken."""


def size_of(value: Any, known: Sizes) -> int:
    """About how many bytes the value takes when written out. A shared part counts each time but is walked once."""
    kind = type(value)
    if kind is str or kind is bytes:
        return len(value)
    if kind is not list and kind is not dict:
        return 0 if kind in _FIXED_SIZE or Lazy not in kind.__mro__ else len(value) * TURN_COST
    if id(value) in known:
        return known[id(value)][0]
    size = ITEM_SIZE * len(value)
    for part in value if kind is list else value.values():
        if type(part) is str:
            size += len(part)
        elif type(part) not in _FIXED_SIZE:
            size += size_of(part, known)
    if size > _WORTH_REMEMBERING:
        known[id(value)] = size, value
    return size


def check_size(size: int) -> None:
    if size > MAX_SIZE:
        raise TooLarge(f"the result would take more than {MAX_SIZE // 10**6} MB")


def check_count(count: int) -> None:
    if count > MAX_GENERATED:
        raise TooLarge(f"the result would have more than {MAX_GENERATED:,} items or characters")


def check_digits(digits: float) -> None:
    if digits > MAX_DIGITS:
        raise TooLarge(f"the number would have more than {MAX_DIGITS:,} digits")


class Meter:
    """Counts the work of one evaluation that loops, where bounding each operation is not enough."""

    __slots__ = ("_kept", "_known", "_work")

    def __init__(self) -> None:
        self._work = 0
        self._kept = 0
        self._known: Sizes = {}

    def turns(self, items: Sequence[Any], cost: int) -> Sequence[Any]:
        """Pay for a whole loop before it starts."""
        self._spend(len(items) * cost)
        return items

    def scan(self, value: Any, cost: int) -> Any:
        """Pay for reading or making a value."""
        if type(value) not in _FIXED_SIZE:
            self._spend(size_of(value, self._known) * cost)
        return value

    def keep(self, value: Any) -> Any:
        """Pay for putting a value into a list or an object."""
        if type(value) not in _FIXED_SIZE:
            if type(value) is not str:
                value = loaded(self.scan(value, 1))
            self._kept += size_of(value, self._known)
            check_size(self._kept)
        return value

    def _spend(self, work: int) -> None:
        self._work += work
        if self._work > MAX_WORK:
            raise TooLarge("this is too much work for one expression; use table steps, such as data_join or aggregator")
