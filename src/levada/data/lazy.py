"""Lists that stay on disk."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

MAX_LOADED_ITEMS = 1_000_000
"""The most rows or items that may be loaded as one value."""


class Lazy(Sequence[Any]):
    """A list that may be larger than memory. `len`, indexing and iteration do not load it, but they may block."""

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
    if isinstance(value, Lazy):
        return value.load()
    if not holds_lazy(value):
        return value
    if isinstance(value, dict):
        return {key: loaded(part) for key, part in value.items()}
    return [loaded(part) for part in value]


def holds_lazy(value: Any) -> bool:
    kind = type(value)
    if kind is dict:
        return any(map(holds_lazy, value.values()))
    if kind is list:
        return any(map(holds_lazy, value))
    return Lazy in kind.__mro__
