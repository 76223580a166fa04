"""Names in a module's source that were likely meant to be those of its event functions."""

import re
from collections import Counter
from difflib import SequenceMatcher

from levada.packages.module import Event

_NAME = re.compile(r"\b[A-Za-z_]\w{2,15}\b", re.ASCII)
_PREFIX = re.compile(r"^on_?")
_LIKENESS = 0.8


def near_misses(source: str) -> dict[str, str]:
    """The event that each is close to. Only a name that is written once counts, as nothing can be calling it."""
    events = [event.name.lower() for event in Event]
    unused = [name for name, count in Counter(_NAME.findall(source)).items() if count == 1 and name not in events]
    return {name: event for name in unused for event in events if _is_near(_PREFIX.sub("", name.lower()), event)}


def _is_near(name: str, event: str) -> bool:
    """By the first letter too, which keeps `send` from `end` and `match` from `batch`."""
    if name[:1] != event[0]:
        return False
    return sorted(name) == sorted(event) or SequenceMatcher(None, name, event).ratio() >= _LIKENESS
