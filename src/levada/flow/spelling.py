"""How a value is written where a flow file has nothing yet to go by."""

import math
import re
from typing import Any, NamedTuple

import msgspec

from levada.data.values import to_json
from levada.data.yaml import is_text_when_bare

LONGEST_INLINE_LIST = 60
NOT_FINITE = {"inf": ".inf", "-inf": "-.inf", "nan": ".nan"}

# YAML refuses these as they are, or takes them for line ends.
_UNWRITABLE = re.compile("[\0-\b\v-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_NOT_BARE = re.compile(r"""^[-?:,\[\]{}#&*!|>'"%@`\s]|^\.\.\.|^<<$|:\s|\s#|[:\s]$|[\t\n]|\{\{""")
_NOT_BARE_IN_BRACKETS = re.compile(r"[,\[\]{}?:]")


class Style(NamedTuple):
    indent: int = 2
    list_indent: int = 2
    """Of a list's dashes, from its key."""
    is_json: bool = False
    has_literals: bool = True
    """Text of several lines is written after a `|`."""

    def document(self, value: dict[str, Any]) -> str:
        if self.is_json:
            return as_json(value, self.indent) + "\n"
        return "".join(self.entry(key, part, 0) + "\n" for key, part in value.items()) or "{}\n"

    def entry(self, key: str | int, value: Any, column: int) -> str:
        """Of a block mapping or, for a position, of a block list. Its first line is not indented."""
        marker = "-" if isinstance(key, int) else f"{self.inline(key)}:"
        return marker + "".join(self.after_marker(value, column, isinstance(key, int)))

    def after_marker(self, value: Any, column: int, is_item: bool, quote: str = "") -> tuple[str, str]:
        """What follows a colon or a dash: on its line, where a comment may come next, and below that."""
        if self.is_literal(value, quote):
            margin = " " * (column + (2 if is_item else self.indent))
            lines = value.removesuffix("\n").split("\n")
            return " |" if value.endswith("\n") else " |-", "".join(f"\n{line and margin}{line}" for line in lines)
        if not isinstance(value, dict | list) or not value or self._is_short_list(value):
            return f" {self.inline(value, quote)}", ""
        column += 2 if is_item else self.indent if isinstance(value, dict) else self.list_indent
        parts = value.items() if isinstance(value, dict) else enumerate(value)
        below = "".join(f"\n{' ' * column}{self.entry(key, part, column)}" for key, part in parts)
        return "", f" {below.lstrip()}" if is_item else below

    def is_literal(self, value: Any, quote: str = "") -> bool:
        if not (self.has_literals and isinstance(value, str) and ("\n" in value.rstrip("\n") or quote in ("|", ">"))):
            return False
        return bool(value[:1].strip()) and not value.endswith("\n\n") and not _UNWRITABLE.search(value)

    def inline(self, value: Any, quote: str = "", in_brackets: bool = False) -> str:
        """On one line. Text keeps `quote` if it can."""
        if self.is_json:
            return as_json(value, 0)
        if isinstance(value, dict):
            pairs = (f"{self.inline(key, '', True)}: {self.inline(part, '', True)}" for key, part in value.items())
            return f"{{{', '.join(pairs)}}}"
        if isinstance(value, list):
            return f"[{', '.join(self.inline(part, '', True) for part in value)}]"
        if isinstance(value, float) and not math.isfinite(value):
            return NOT_FINITE[repr(value)]
        if not isinstance(value, str) or quote == '"' or "\n" in value or _UNWRITABLE.search(value):
            return as_json(value, 0)
        is_bare = is_text_when_bare(value) and not _NOT_BARE.search(value)
        if quote != "'" and is_bare and not (in_brackets and _NOT_BARE_IN_BRACKETS.search(value)):
            return value
        if quote == "'" or ("'" not in value and ('"' in value or "\\" in value)):
            return "'" + value.replace("'", "''") + "'"
        return as_json(value, 0)

    def _is_short_list(self, value: Any) -> bool:
        is_flat = isinstance(value, list) and not any(isinstance(part, dict | list) for part in value)
        return is_flat and not any(map(self.is_literal, value)) and len(self.inline(value)) <= LONGEST_INLINE_LIST


def as_json(value: Any, indent: int) -> str:
    """It is YAML too. With an indent of 0 it is one line."""
    text = msgspec.json.format(to_json(value), indent=indent)
    return _UNWRITABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
