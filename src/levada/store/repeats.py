"""A large value that step after step passes on is journaled once.

After an entry that holds one, writer and reader both put its values in the next of a ring of slots. A later output
that is one of those very objects, or a field of an output that is, is written as the number of its slot.
"""

from itertools import islice
from typing import Any

from levada.data import codec

LARGE_BYTES = 8192
SLOTS = 32
REPEAT = codec.FIRST_FREE_EXTENSION - 1
_MOST_FIELDS = 6


class Repeats:
    def __init__(self) -> None:
        self.next = 0
        self._values: dict[int, Any] = {}
        self._slots: dict[int, int] = {}

    def remember(self, first: int, values: list[Any]) -> None:
        """The fields of an object count too, as in `from: "{{ trigger.body }}"`."""
        fields = (field for value in values if type(value) is dict for field in islice(value.values(), _MOST_FIELDS))
        self.next = first
        for value in (*values, *fields):
            if type(value) in (dict, list, str, bytes):
                self._values[self.next] = value
                self.next = (self.next + 1) % SLOTS
        self._slots = {id(value): slot for slot, value in self._values.items()}

    def shorten(self, outputs: dict[str, Any]) -> dict[str, Any]:
        return {port: self._shortened(value) for port, value in outputs.items()}

    def _shortened(self, value: Any) -> Any:
        """A step may also pass a large value on as a field of a new object."""
        slots = self._slots
        if type(value) is dict and id(value) not in slots and not slots.keys().isdisjoint(map(id, value.values())):
            return {key: self._slot_or(field) for key, field in value.items()}
        return self._slot_or(value)

    def _slot_or(self, value: Any) -> Any:
        return codec.Extension(REPEAT, bytes([self._slots[id(value)]])) if id(value) in self._slots else value

    def recall(self, data: bytes) -> Any:
        return self._values[data[0]]
