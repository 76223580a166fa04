"""A large value that step after step passes on is journaled once.

After an entry that holds one, writer and reader both put its values in the next of a ring of slots. A later output
that is one of those very objects is written as the number of its slot.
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
        return {
            port: codec.Extension(REPEAT, bytes([self._slots[id(value)]])) if id(value) in self._slots else value
            for port, value in outputs.items()
        }

    def recall(self, data: bytes) -> Any:
        return self._values[data[0]]
