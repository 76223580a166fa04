"""Lists that stay on disk."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, Self
from weakref import WeakValueDictionary

from levada.problems import Failure

MAX_LOADED_ITEMS = 1_000_000
"""The most rows or items that may be loaded as one value."""

_COMMON = frozenset({str, int, float, bool, type(None)})
_living: "WeakValueDictionary[int, Lazy]" = WeakValueDictionary()
"""While there is no lazy list at all, no value has to be searched for one."""


class Lazy(Sequence[Any]):
    """A list that may be larger than memory. `len`, indexing and iteration do not load it, but they may block."""

    def __new__(cls, *_: Any, **__: Any) -> Self:
        made = super().__new__(cls)
        _living[id(made)] = made
        return made

    @abstractmethod
    def load(self) -> list[Any]:
        """All of it as a value; a `limit_exceeded` failure past `MAX_LOADED_ITEMS`."""

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, list | Lazy):
            return NotImplemented
        return self is other or (len(self) == len(other) and all(a == b for a, b in zip(self, other, strict=True)))

    __hash__ = object.__hash__


def loaded(value: Any) -> Any:
    """The value with every lazy list in it loaded. What holds none is returned as it is."""
    if not holds_lazy(value):
        return value
    if isinstance(value, Lazy):
        return value.load()
    try:
        if isinstance(value, dict):
            return {key: loaded(part) for key, part in value.items()}
        return [loaded(part) for part in value]
    except RecursionError:
        raise Failure("the value is nested too deeply, or holds itself", "limit_exceeded") from None


def holds_lazy(value: Any) -> bool:
    """A part that is shared is searched once, and depth takes no stack."""
    kind = type(value)
    if kind is not dict and kind is not list:
        return Lazy in kind.__mro__
    if not _living:
        return False
    pending, seen = [value], set()
    for whole in pending:
        for part in whole.values() if type(whole) is dict else whole:
            if (kind := type(part)) in _COMMON:
                continue
            if kind is not dict and kind is not list:
                if Lazy in kind.__mro__:
                    return True
            elif id(part) not in seen:
                seen.add(id(part))
                pending.append(part)
    return False
