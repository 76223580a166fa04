"""Bounds on what one evaluation may read, do and make. They count, so they do not depend on the machine."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from levada.data.lazy import Lazy, loaded
from levada.data.work import current_work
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

_FIXED_SIZE = frozenset({float, bool, type(None)})
_WORD_BITS = 64
_WORTH_REMEMBERING = 1_000
_CHECKPOINT_ITEMS = 500
_CHECKPOINT_WORK = _CHECKPOINT_ITEMS * TURN_COST


def check_size(size: int) -> None:
    if size > MAX_SIZE:
        raise TooLarge(f"the result would take more than {MAX_SIZE // 10**6} MB")


def check_count(count: int) -> None:
    if count > MAX_GENERATED:
        raise TooLarge(f"the result would have more than {MAX_GENERATED:,} items or characters")


def check_digits(digits: float) -> None:
    if digits > MAX_DIGITS:
        raise TooLarge(f"the number would have more than {MAX_DIGITS:,} digits")


def paced(items: Iterable[Any]) -> Iterable[Any]:
    """The items, for a loop that must stop when its step is cancelled."""
    if type(items) is list and len(items) <= _CHECKPOINT_ITEMS:
        return items
    return chain.from_iterable(_stretches(iter(items)))


def _stretches(items: Iterator[Any]) -> Iterator[list[Any]]:
    while stretch := list(islice(items, _CHECKPOINT_ITEMS)):
        yield stretch
        current_work().checkpoint()


def size_of(value: Any) -> int:
    return Meter().size(value)


class Meter:
    """Counts the work of one evaluation that loops, where bounding each operation is not enough."""

    __slots__ = ("_kept", "_met_table", "_next_checkpoint", "_sizes", "_work")

    def __init__(self) -> None:
        self._work = 0
        self._next_checkpoint = _CHECKPOINT_WORK
        self._kept = 0
        self._met_table = False
        self._sizes: dict[int, tuple[int, Any]] = {}
        """By `id`, with the value to keep that id taken."""

    def size(self, value: Any) -> int:
        """About how many bytes the value takes written out. A shared part counts each time but is walked once."""
        kind = type(value)
        if kind is str or kind is bytes:
            return len(value)
        if kind is int:
            return bits // 3 if (bits := value.bit_length()) > _WORD_BITS else 0
        if kind is list or kind is dict:
            return self._sizes[id(value)][0] if id(value) in self._sizes else self._walk(value)
        if Lazy not in kind.__mro__:
            return 0
        self._met_table = True
        return len(value) * TURN_COST

    def _walk(self, value: Any) -> int:
        size = ITEM_SIZE * len(value)
        for part in paced(value) if type(value) is list else value.values():
            if type(part) is str:
                size += len(part)
            elif type(part) is not int and type(part) not in _FIXED_SIZE:
                size += self.size(part)
        if size > _WORTH_REMEMBERING:
            self._sizes[id(value)] = size, value
        return size

    def turns(self, items: Sequence[Any], cost: int) -> Iterable[Any]:
        """Pay for a whole loop before it starts."""
        self._spend(len(items) * cost)
        return paced(items)

    def scan(self, value: Any, cost: int) -> Any:
        """Pay for reading or making a value."""
        if type(value) not in _FIXED_SIZE and (size := self.size(value)):
            self._spend(size * cost)
        return value

    def search(self, whole: Any) -> Any:
        """Pay for `in`, which does not read through an object."""
        return whole if type(whole) is dict else self.scan(whole, 1)

    def keep(self, value: Any) -> Any:
        """Pay for putting a value into a list or an object, which may hold no table."""
        if type(value) not in _FIXED_SIZE and (size := self.size(value)):
            self._kept += size
            check_size(self._kept)
        return loaded(value) if self._met_table else value

    def _spend(self, work: int) -> None:
        self._work += work
        if self._work > MAX_WORK:
            raise TooLarge("this is too much work for one expression; use table steps, such as data_join or aggregator")
        if self._work >= self._next_checkpoint:
            self._next_checkpoint = self._work + _CHECKPOINT_WORK
            current_work().checkpoint()
