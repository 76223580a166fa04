"""HTML in settings."""

import html
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Self
from urllib.parse import quote

from levada.data.values import as_text
from levada.node import Assembled, Filled

_OPEN_TAG = re.compile(r"""<[A-Za-z](?:[^>"']|"[^"]*"|'[^']*')*+(?P<quoted>"[^"]*|'[^']*)?\Z""")
_BEGUN_URL = re.compile(r"""\s(?:href|src)\s*=\s*(?:"[^"]+|'[^']+|[^\s"']+)\Z""", re.IGNORECASE)


class Html(Assembled, str):
    """What a template gives is text: escaped, and after the start of a link percent-encoded."""

    __slots__ = ()

    @classmethod
    def assemble(cls, pieces: Sequence[str | Filled], folder: Path) -> Self:
        parts, before = [], ""
        for piece in pieces:
            parts.append(piece if isinstance(piece, str) else _escaped(as_text(piece.value), before))
            before += piece if isinstance(piece, str) else "_"
        return cls("".join(parts))


class RawHtml(Assembled, str):
    """A whole document from one template. Amid written markup, data would be taken for more of it."""

    __slots__ = ()

    @classmethod
    def assemble(cls, pieces: Sequence[str | Filled], folder: Path) -> Self:
        match [piece for piece in pieces if not (isinstance(piece, str) and piece.isspace())]:
            case [Filled(value=str(text))] | [str(text)]:
                return cls(text)
        raise ValueError('must be one template that gives text; to put data into HTML, use "html_template"')


def _escaped(text: str, before: str) -> str:
    tag = _OPEN_TAG.search(before)
    if tag and _BEGUN_URL.search(tag[0]):
        return quote(text, safe="")
    if tag and not tag["quoted"]:
        # Outside quotes, a space would start another attribute.
        return re.sub(r"[^\w-]", lambda found: f"&#{ord(found[0])};", text)
    return html.escape(text)
