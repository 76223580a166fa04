"""What is done to single items on their way: copied, looked into, taken apart, shown."""

import reprlib
from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from typing import Any

from levada.problems import Failure, suggest
from levada.workers.results import as_value

_ATOMS = frozenset({str, int, float, bool, bytes, type(None)})
_LONGEST_SHOWN = 200


class _Short(reprlib.Repr):
    """Keeps only the start of a long text: a secret that is cut short is still masked, but its end alone is not."""

    def repr_str(self, text: str, level: int) -> str:
        return self.repr_instance(text[: _LONGEST_SHOWN + 1], level)

    def repr_instance(self, item: Any, level: int) -> str:
        try:
            text = repr(item)
        except Exception:
            return f"<{type(item).__name__}>"
        return text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}..."


_SHORT = _Short()
_SHORT.maxdict, _SHORT.maxlevel = 8, 3


def shown(item: Any) -> str:
    return _SHORT.repr(item)


def copied(item: Any) -> Any:
    """A copy that shares nothing changeable with the item."""
    kind = type(item)
    if kind in _ATOMS:
        return item
    if kind is dict and _ATOMS.issuperset(map(type, item.values())):
        return item.copy()
    try:
        return deepcopy(item)
    except Exception as error:
        raise Failure(f"each branch needs a copy of it, which failed ({error}); give it a __deepcopy__") from None


def part_of(item: Any, key: str) -> Any:
    if type(item) is dict or isinstance(item, Mapping):
        try:
            return item[key]
        except KeyError:
            raise Failure(f'it has no key "{key}", which input_key names; {suggest(key, item, "keys")}') from None
    try:
        return getattr(item, key)
    except AttributeError:
        raise Failure(f'it has no attribute "{key}", which input_key names') from None


def members(collection: Any) -> Iterator[Any]:
    """Text and mappings are refused, as their characters or keys are seldom what was meant."""
    if type(collection) is list:
        return iter(collection)
    if hasattr(type(collection), "columns") and hasattr(type(collection), "shape"):
        # A frame would give its columns, or their names.
        collection = as_value(collection)
    if isinstance(collection, str | bytes | Mapping) or not isinstance(collection, Iterable):
        raise Failure(f"items must come from a list, a set, a generator or the like, not {type(collection).__name__}")
    return iter(collection)
