"""JSON text in a file: read in pieces, parsed without loss, and blamed by line and column."""

import codecs
import re
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from levada.data.values import from_json, to_json_bytes
from levada.data.work import current_work
from levada.problems import Failure

MAX_DOCUMENT_BYTES = 256 * 2**20
"""The most that is parsed as one value: a document, a line, or an item of an array."""
BLOCK_BYTES = 2 * 2**20
_OFFSET = re.compile(r" \(byte ([0-9]+)\)")


class Piece(NamedTuple):
    """Some of a file's text, in UTF-8, and where it starts."""

    text: bytes
    path: Path
    line: int = 1
    column: int = 1

    def after(self, length: int) -> "Piece":
        """What is left without the first `length` bytes."""
        line_start = self.text.rfind(b"\n", 0, length) + 1
        column = (1 if line_start else self.column) + len(self.text[line_start:length].decode(errors="ignore"))
        return Piece(self.text[length:], self.path, self.line + self.text.count(b"\n", 0, length), column)

    def failure(self, message: str, code: str = "invalid_data") -> Failure:
        return Failure(f"{self.path}, line {self.line}, column {self.column}: {message}", code)

    def blame(self, message: str, code: str = "invalid_data") -> Failure:
        """A parser's complaint, which gives an offset unless the text ended too soon."""
        offset = _OFFSET.search(message)
        length = int(offset[1]) if offset else len(self.text.rstrip()) if "truncated" in message else 0
        return self.after(length).failure(_OFFSET.sub("", message), code)

    def parse(self) -> Any:
        try:
            value = from_json(self.text)
        except Failure as failure:
            raise self.blame(failure.message + self._advice(failure.message), failure.code) from None
        if lost_a_key(self.text, value):
            raise self._repeated_key()
        return value

    def _advice(self, complaint: str) -> str:
        """For a file of one JSON format that has the other's name."""
        if "trailing characters" in complaint and re.match(rb"\s*\{.*\}\s*\n\s*\{", self.text):
            return '; if each line is an object, set "file_format: jsonl"'
        if "truncated" in complaint and self.line == 1 and self.text.strip() in (b"[", b"{"):
            return '; if the file is one document over many lines, set "file_format: json"'
        return ""

    def _repeated_key(self) -> Failure:
        open_objects: list[Counter[str]] = []
        for token in re.finditer(rb'("[^"]*")(\s*:)?|[{}]', without_escapes(self.text)):
            if token[0] == b"{":
                open_objects.append(Counter())
            elif token[0] == b"}":
                open_objects.pop()
            elif token[2]:
                key = from_json(self.text[token.start() : token.end(1)])
                open_objects[-1][key] += 1
                if open_objects[-1][key] > 1:
                    break
        return self.after(token.start()).failure(f'the key "{key}" is in this object twice; remove or rename one')


def without_escapes(text: bytes) -> bytes:
    """Text of the same length, in which every quote opens or closes a string."""
    return text.replace(b"\\\\", b"__").replace(b'\\"', b"__") if b"\\" in text else text


def lost_a_key(text: bytes, value: Any) -> bool:
    """Of two equal keys a parser keeps one, and then the value has fewer strings than its text."""
    return without_escapes(text).count(b'"') != without_escapes(to_json_bytes(value)).count(b'"')


def pieces(path: Path, encoding: str, last_end: Callable[[bytes], int], too_long: str) -> Iterator[Piece]:
    """The file's text, cut where `last_end` says that the last whole thing in it ends. The last piece is the rest."""
    decoder, rest, at_start = codecs.getincrementaldecoder(encoding)(), Piece(b"", path), True
    with path.open("rb") as file:
        while True:
            current_work().checkpoint()
            # Growing blocks keep the work linear when nothing ends for long.
            block = file.read(max(BLOCK_BYTES, len(rest.text)))
            try:
                text = decoder.decode(block, final=not block).encode()
            except UnicodeError as error:
                raise _not_in(encoding, error, rest) from None
            rest = rest._replace(text=rest.text + (text.removeprefix(codecs.BOM_UTF8) if at_start else text))
            at_start = False
            if not block:
                break
            if end := last_end(rest.text):
                yield rest._replace(text=rest.text[:end])
                rest = rest.after(end)
            if len(rest.text) > MAX_DOCUMENT_BYTES:
                raise rest.failure(too_long.format(f"{MAX_DOCUMENT_BYTES >> 20} MB"), "limit_exceeded")
    yield rest


def _not_in(encoding: str, error: UnicodeError, rest: Piece) -> Failure:
    read = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
    line = rest.line + (rest.text + read).count(b"\n")
    advice = 'set "encoding" to the file\'s, such as "cp1252" or "utf-16"'
    return Failure(f"{rest.path}, line {line}: the bytes are not {encoding} text; {advice}")
