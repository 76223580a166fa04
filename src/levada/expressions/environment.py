"""All that an expression can see of the world."""

import os
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from levada.expressions.errors import Missing
from levada.problems import Failure, suggest


class Environment:
    """Names, the clock, randomness and secrets. By itself it has no names and no secrets."""

    __slots__ = ()

    def lookup(self, name: str) -> Any:
        """The value of a name; `Missing` when it has none."""
        raise Missing(f'"{name}" has no value')

    def now(self) -> datetime:
        """The time in UTC. A step sees one instant throughout, so that a repeated write sees the same."""
        return datetime.now(UTC)

    def entropy(self, size: int) -> bytes:
        """The only source of randomness, so that the engine can replay it."""
        return os.urandom(size)

    def secret(self, name: str) -> str:
        raise Failure(f'there is no secret "{name}" outside a run', "missing_secret")


class Names(Environment):
    """The names of a mapping, with the real clock."""

    __slots__ = ("_values",)

    def __init__(self, mapping: Mapping[str, Any]) -> None:
        self._values = mapping

    def lookup(self, name: str) -> Any:
        try:
            return self._values[name]
        except KeyError:
            raise Missing(f'"{name}" has no value; {suggest(name, self._values, "names")}') from None
