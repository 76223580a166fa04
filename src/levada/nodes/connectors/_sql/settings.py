"""Types for the settings of SQL nodes."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from levada.data.values import as_text
from levada.node import Assembled, Filled

_NAME_TOKEN = re.compile(r'"((?:[^"]|"")*)"|(\.)|([^".]+|")')


class TableName(Assembled):
    """`table` or `schema.table`. A dot within double quotes, or from a template, is part of the name."""

    __slots__ = ("parts",)

    def __init__(self, parts: tuple[str, ...]) -> None:
        self.parts = parts

    @classmethod
    def assemble(cls, pieces: Sequence[str | Filled], folder: Path) -> Self:
        given = (as_text(piece.value) for piece in pieces if isinstance(piece, Filled))
        parts = [""]
        for quoted, dot, plain in _NAME_TOKEN.findall("".join(p if isinstance(p, str) else "\0" for p in pieces)):
            if dot:
                parts.append("")
            else:
                parts[-1] += re.sub("\0", lambda _: next(given, "\0"), quoted.replace('""', '"') + plain)
        if len(parts) > 2 or not all(parts) or "\0" in "".join(parts):
            raise ValueError('must be a name such as orders or sales.orders; put a name that has a dot in "quotes"')
        return cls(tuple(parts))

    def __str__(self) -> str:
        return ".".join(self.parts)
