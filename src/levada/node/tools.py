"""What a language model is told of a tool."""

import re
from collections.abc import Callable
from hashlib import sha256
from typing import Any, NamedTuple

from levada.data.values import json_pieces

LARGEST_RESULT = 1_000_000


class FlowTool(NamedTuple):
    name: str
    description: str
    schema: dict[str, Any]
    admit: Callable[[dict[str, Any]], Any]
    """Gives the flow's input for a call's arguments, or raises `Failure`."""
    waits: bool
    """A run of it may wait for long."""


def name_for_models(name: str) -> str:
    """Models take few characters in a name. A hash keeps two names apart that differ only in others."""
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64]
    return plain if plain == name else f"{plain[:55]}_{sha256(name.encode()).hexdigest()[:8]}"


def result_as_json(value: Any) -> str | None:
    """None if it is too large, which is found without reading all of a table."""
    text = bytearray()
    for piece in json_pieces(value):
        text += piece
        if len(text) > LARGEST_RESULT:
            return None
    return text.decode()
