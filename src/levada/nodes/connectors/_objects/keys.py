"""The names of objects, and the sets of them that a reader asks for."""

import glob
import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Self

from levada.data.values import as_text
from levada.node import Assembled, Filled

_LITERAL = re.compile(r"(?:[^*?[]|\[[*?[]\])*")
_ESCAPED = re.compile(r"\[(.)\]")
_CLIMBS = re.compile(r"^[/\\]|(^|[/\\])\.\.($|[/\\])")
"""A server on Windows takes a backslash for a slash."""
_URL = re.compile(r"[A-Za-z][A-Za-z0-9+]+://")


@dataclass(frozen=True, slots=True)
class Key(Assembled):
    """A remote name, or its start. Data in it is no wildcard, and cannot leave the folder written before it."""

    text: str
    pattern: str
    """The same as a glob, in which only written characters are wildcards."""

    @classmethod
    def assemble(cls, pieces: Sequence[str | Filled], folder: Path) -> Self:
        text = pattern = ""
        fence = None
        for piece in pieces:
            part = piece if isinstance(piece, str) else as_text(piece.value)
            if not isinstance(piece, str) and not piece.trusted and fence is None:
                fence = text.rfind("/") + 1
            text += part
            pattern += part if isinstance(piece, str) else glob.escape(part)
        if re.search(r"[\x00-\x1f\x7f]", text):
            raise ValueError("must not hold a line break or another control character")
        if _URL.match(text):
            raise ValueError('must be a name such as "orders/today.csv", not a URL')
        if fence is not None and _CLIMBS.search(text[fence:]):
            raise ValueError(f'must stay within the folder "{text[:fence]}", but the run\'s data made it "{text}"')
        return cls(text, pattern)

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, slots=True)
class Selection:
    """With `is_prefix`, all that starts with the key. Otherwise the file of that name, or all that it matches."""

    key: Key
    is_prefix: bool = False

    @property
    def is_many(self) -> bool:
        return self.is_prefix or self.start != self.key.text

    @property
    def start(self) -> str:
        """What every key in it begins with."""
        if self.is_prefix:
            return self.key.text
        return _ESCAPED.sub(r"\1", next(_LITERAL.finditer(self.key.pattern))[0])

    @property
    def depth(self) -> int | None:
        """The most slashes that a key in it has after `start`."""
        if self.is_prefix or "**" in self.key.pattern.split("/"):
            return None
        return self.key.text.count("/") - self.start.count("/")

    def holds(self, key: str) -> bool:
        if self.is_prefix:
            return key.startswith(self.key.text)
        return key == self.key.text or _matches(self.key.pattern.split("/"), key.split("/"))

    def hides(self, key: str) -> bool:
        """Whether it is what tools leave beside their data, such as `_SUCCESS`, and was not asked for as such."""
        asked = () if self.is_prefix else tuple(name[0] for name in self.key.text.split("/") if _is_hidden(name))
        names = key[self.start.rfind("/") + 1 :].split("/")
        if self.is_prefix and self.start.rpartition("/")[2]:
            del names[0]
        return any(_is_hidden(name) and not name.startswith(asked) for name in names)


def _is_hidden(name: str) -> bool:
    """Not `_day=1`, which is a partition."""
    return name.startswith((".", "~$")) or (name.startswith("_") and "=" not in name)


def _matches(patterns: Sequence[str], names: Sequence[str]) -> bool:
    """As a local glob does: `*` stays within one name, and `**` stands for any number of them."""
    reached = {0}
    for pattern in patterns:
        if pattern == "**":
            reached = set(range(min(reached), len(names) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(names) and fnmatchcase(names[at], pattern)}
        if not reached:
            return False
    return len(names) in reached
