"""DOCX. Its XML is read as it comes, so text in tables, text boxes, links and tracked insertions keeps its place."""

import mimetypes
import re
from collections.abc import Callable
from xml.parsers import expat
from zipfile import ZipFile

from levada.data.formats.zipped import open_zip
from levada.node import Failure, Record
from levada.nodes.data._documents.document import Document, Image
from levada.nodes.data._documents.layout import Layout

MAX_UNPACKED_BYTES = 512 << 20
MAX_DEPTH = 500

_PARTS = [re.compile(rf"word/{name}\d*\.xml") for name in ("header", "document", "footnotes", "endnotes", "footer")]
_BODY = _PARTS[1]
_PROPERTIES_PART = "docProps/core.xml"
_PROPERTIES = {"title": "title", "creator": "author"}
_UNSEEN = frozenset({"pPr", "del", "moveFrom", "Fallback"})
"""Tab stops, what tracked changes took away, and the second copy of a text box."""
_CHARACTERS = {"tab": "\t", "noBreakHyphen": "-"}
_OLD_OR_LOCKED = b"\xd0\xcf\x11\xe0"


def read_docx(content: bytes, name: str, with_images: bool) -> Document:
    if content.startswith(_OLD_OR_LOCKED):
        raise Failure(f'"{name}" has a password, or is in an old Office format; save it as DOCX without one')
    with open_zip(content, name, MAX_UNPACKED_BYTES) as archive:
        members = sorted(archive.namelist(), key=lambda member: (len(member), member))
        if not any(map(_BODY.fullmatch, members)):
            raise Failure(f'"{name}" is a zip archive, but no Word document')
        reader = _Reader(name)
        for part in _PARTS:
            for member in filter(part.fullmatch, members):
                reader.read(archive.read(member))
        if _PROPERTIES_PART in members:
            reader.read(archive.read(_PROPERTIES_PART))
        return Document([reader.layout.text()], reader.properties, _images(archive, members) if with_images else [])


def _images(archive: ZipFile, members: list[str]) -> list[Image]:
    return [
        Image(mimetypes.guess_type(member)[0] or "application/octet-stream", archive.read(member))
        for member in members
        if member.startswith("word/media/") and not member.endswith("/")
    ]


class _Reader:
    def __init__(self, name: str) -> None:
        self.layout = layout = Layout()
        self.properties: Record = {}
        self._name = name
        self._open: list[str] = []
        self._unseen = 0
        self._on_start: dict[str, Callable[[], None]] = {
            "p": lambda: layout.part("\n\n"),
            "br": lambda: layout.part("\n"),
            "cr": lambda: layout.part("\n"),
            "tbl": layout.start_table,
            "tr": layout.start_row,
            "tc": layout.start_cell,
        }

    def read(self, xml: bytes) -> None:
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartDoctypeDeclHandler = self._refuse_entities
        parser.StartElementHandler = self._start
        parser.EndElementHandler = self._end
        parser.CharacterDataHandler = self._text
        try:
            parser.Parse(xml, True)
        except (expat.ExpatError, LookupError, ValueError) as error:
            raise Failure(f'"{self._name}" is damaged ({error}); get or save it again') from None

    def _refuse_entities(self, *_: object) -> None:
        raise Failure(f'"{self._name}" has a DOCTYPE for XML entities, as no real Word document does', "limit_exceeded")

    def _start(self, tag: str, _: object) -> None:
        tag = tag.rpartition(":")[2]
        self._open.append(tag)
        if len(self._open) > MAX_DEPTH:
            raise Failure(f'"{self._name}" is nested more than {MAX_DEPTH} levels deep', "limit_exceeded")
        if self._unseen or tag in _UNSEEN:
            self._unseen += 1
        elif tag in self._on_start:
            self._on_start[tag]()
        elif tag in _CHARACTERS:
            self.layout.write(_CHARACTERS[tag])

    def _end(self, _: str) -> None:
        tag = self._open.pop()
        if self._unseen:
            self._unseen -= 1
        elif tag == "p":
            self.layout.part("\n\n")
        elif tag == "tbl":
            self.layout.end_table()

    def _text(self, text: str) -> None:
        tag = self._open[-1]
        if tag == "t" and not self._unseen:
            self.layout.write(text)
        elif key := _PROPERTIES.get(tag):
            self.properties[key] = self.properties.get(key, "") + text
