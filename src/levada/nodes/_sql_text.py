"""SQL as a setting. What a template gives is bound as a parameter, and never becomes part of the query's text."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

from levada.data.lazy import loaded
from levada.data.values import as_text
from levada.expressions import Template
from levada.node import Assembled, Filled

_HOLE = "\0"
_SHOWN_HOLE = "{{ ... }}"
_TOKEN = re.compile(
    r"""
      (?P<comment> --[^\n]* | /\*.*?\*/ )
    | (?P<name> "[^"]*" | `[^`]*` )
    | (?P<special> \bE'(?:[^'\\]|\\.|'')*' | (?P<tag>\$\w*\$).*?(?P=tag) )
    | (?: \b(?P<type> DATE | TIME | TIMESTAMP | TIMESTAMPTZ | INTERVAL ) \s* )? '(?P<text> (?:[^']|'')* )'
      (?P<unit> \s+ (?:YEAR|QUARTER|MONTH|WEEK|DAY|HOUR|MINUTE|(?:MILLI|MICRO)?SECOND) S? \b )?
    | (?P<members> \bIN \s* (?: \( \s* \0 \s* \) | \0 ) )
    | (?P<value> \0 )
    | (?P<end> ; (?= (?: \s | ; | --[^\n]*+ | (?> /\*(?!!) .*? \*/ ) )* \Z ) )
    """,
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)


class Sql(Assembled):
    """A query with standard quoting. A template stands for a value, for part of a quoted text, or for an IN list."""

    __slots__ = ("pieces",)
    language = "sql"

    def __init__(self, pieces: Sequence[str | Filled]) -> None:
        self.pieces = pieces

    @classmethod
    def assemble(cls, pieces: Sequence[str | Filled], folder: Path) -> Self:
        written = [piece for piece in pieces if isinstance(piece, str)]
        if not "".join(written).strip():
            raise ValueError("must be SQL that is written out; a template stands only for a value in it")
        if any(_HOLE in piece for piece in written):
            raise ValueError("must not hold a null character")
        sql = cls(pieces)
        sql.bind(str)
        return sql

    @classmethod
    def unfilled(cls, setting: str) -> Self:
        """The setting as it is written, with null for each template: for checks before the run."""
        parts = Template(setting).parts
        return cls.assemble([part if isinstance(part, str) else Filled(None, False) for part in parts], Path())

    def line(self, number: int) -> str:
        """That line, from 1, for a message. It shows no data."""
        lines = self._text().split("\n")
        return lines[min(number, len(lines)) - 1].strip().replace(_HOLE, _SHOWN_HOLE)

    def bind(self, mark: Callable[[int], str]) -> tuple[str, list[Any]]:
        """The query, line for line, and its parameters. `mark` gives the placeholder for each, counted from 1."""
        given = (loaded(piece.value) for piece in self.pieces if isinstance(piece, Filled))
        parameters: list[Any] = []

        def place(value: Any) -> str:
            parameters.append(value)
            return mark(len(parameters))

        def rewrite(token: re.Match[str]) -> str:
            if token["end"]:
                return ""
            values = [next(given) for _ in range(token[0].count(_HOLE))]
            if not values:
                return token[0]
            sql = _bound(token, values, place)
            return f" {sql} " + "\n" * (token[0].count("\n") - sql.count("\n"))

        return _TOKEN.sub(rewrite, self._text()), parameters

    def _text(self) -> str:
        return "".join(piece if isinstance(piece, str) else _HOLE for piece in self.pieces)


def _bound(token: re.Match[str], values: list[Any], place: Callable[[Any], str]) -> str:
    """The SQL for a token that holds templates."""
    if token["comment"]:
        return ""
    if token["value"]:
        return place(values[0])
    if token["members"]:
        members = values[0] if isinstance(values[0], list) else values
        return f"IN ({', '.join(map(place, members)) or 'SELECT NULL WHERE 1 = 0'})"
    if token["name"]:
        raise ValueError("has a template in a quoted name, but data cannot name a column; for text, use single quotes")
    if token["special"]:
        raise ValueError("has a template in E'...' or $$...$$; use plain single quotes")
    if token["unit"] and token["type"]:
        raise ValueError("has a template in an interval; put the unit inside the quotes: INTERVAL '{{ n }} days'")
    first, *rest = token["text"].replace("''", "'").split(_HOLE)
    text = place(first + "".join(as_text(value) + after for value, after in zip(values, rest, strict=True)))
    return f"CAST({text} AS {token['type']})" if token["type"] else text + (token["unit"] or "")
