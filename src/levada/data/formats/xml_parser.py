"""Feed an XML file to expat, which is given no way to expand an entity or to open another file."""

import codecs
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any
from xml.parsers import expat

from levada.data.work import current_work
from levada.problems import Failure

MAX_TAG_BYTES = 8 << 20
"""Expat scans an unfinished tag or comment again with each piece."""
_PIECE_BYTES = 64 << 10
_OTHER_ENCODING = re.compile(rb"""<\?xml[^>]*\sencoding\s*=\s*["'](?!(?i:utf-?(?:8|16)))([\w.-]+)""")
_ENTITY_IN_TAG = re.compile(
    rb"""<(?:[^"'>]|"[^"]*+"|'[^']*+')*?(?:"[^"]*?|'[^']*?)&(?!#|(?:amp|lt|gt|quot|apos);)([^;\0]+);"""
)
_ADVICE = {
    expat.errors.XML_ERROR_INVALID_TOKEN: "write & as &amp; and < as &lt;, and check the declared encoding",
    expat.errors.XML_ERROR_UNDEFINED_ENTITY: "write the character itself, or its number as in &#160;",
    expat.errors.XML_ERROR_NO_ELEMENTS: "the file is empty or cut short",
}


class Parser:
    def __init__(
        self,
        path: Path,
        start: Callable[[str, dict[str, str]], None],
        text: Callable[[str], None],
        end: Callable[[str], None],
    ) -> None:
        self._path = path
        with path.open("rb") as file:
            declared = _OTHER_ENCODING.match(file.read(200))
        # Expat knows no encoding of several bytes to a character but Unicode's own.
        self._encoding = declared[1].decode() if declared else None
        self._expat = parser = expat.ParserCreate("utf-8" if declared else None)
        parser.buffer_text = True
        parser.StartElementHandler, parser.CharacterDataHandler, parser.EndElementHandler = start, text, end
        parser.EntityDeclHandler = parser.SkippedEntityHandler = self._refuse_entity
        parser.AttlistDeclHandler = self._refuse_default
        parser.NotStandaloneHandler = partial(self._watch_attributes, start)

    def feed(self) -> Iterator[int]:
        """Parse the file, pausing after each piece to tell how many bytes have been read."""
        size = 0
        try:
            for piece in self._pieces():
                current_work().checkpoint()
                self._expat.Parse(piece)
                if (size := size + len(piece)) - self._expat.CurrentByteIndex > MAX_TAG_BYTES:
                    raise self.failure(f"a tag or comment may be at most {MAX_TAG_BYTES >> 20} MB", "limit_exceeded")
                yield size
            self._expat.Parse(b"", True)
        except expat.ExpatError as error:
            fault = expat.errors.messages[error.code]
            raise self.failure(f"not valid XML: {fault}; {_ADVICE.get(fault, 'mend it there')}") from None
        except (LookupError, ValueError) as error:
            raise self.failure(f"the encoding that it declares cannot be read ({error}); save it as UTF-8") from None
        yield size

    def failure(self, message: str, code: str = "invalid_data") -> Failure:
        place = f"line {self._expat.CurrentLineNumber}, column {self._expat.CurrentColumnNumber + 1}"
        return Failure(f"{self._path}, {place}: {message}", code)

    def _pieces(self) -> Iterator[bytes]:
        with self._path.open("rb") as file:
            pieces = iter(partial(file.read, _PIECE_BYTES), b"")
            if not self._encoding:
                yield from pieces
                return
            "".encode(self._encoding)  # Refuses codecs that are not for text, such as `zlib`.
            # A byte that is not in the encoding stays invalid, so that expat names its place.
            for text in codecs.iterdecode(pieces, self._encoding, "surrogateescape"):
                yield text.encode("utf-8", "surrogatepass")

    def _watch_attributes(self, start: Callable[[str, dict[str, str]], None]) -> bool:
        """Once a document names a DTD, expat drops the unknown entities in its attributes without a word."""

        def checked(name: str, attributes: dict[str, str]) -> None:
            if attributes and (found := _ENTITY_IN_TAG.match(self._expat.GetInputContext() or b"")):
                self._refuse_entity(found[1].decode(errors="replace"))
            start(name, attributes)

        self._expat.StartElementHandler = checked
        return True

    def _refuse_entity(self, name: str, *_: Any) -> None:
        raise self.failure(f'entities are not expanded; put the text of "{name}" in its place')

    def _refuse_default(self, element: str, attribute: str, kind: str, default: str | None, required: int) -> None:
        if default is not None:
            raise self.failure(f'defaults are not filled in; write "{attribute}" on each <{element}>')
