"""Refuse a PDF that unpacks to more than any real one does. PDFium has no such limit, and cannot be interrupted."""

import re
import zlib
from collections.abc import Iterable, Iterator

from levada.data.formats.zipped import MAX_RATIO
from levada.data.work import current_work
from levada.node import Failure

_HARMLESS_BYTES = 64 << 20
"""Up to this size any ratio will do."""
_STREAM = re.compile(rb"(?<!end)stream[ \t]*(?:\r\n|\r|\n)(?=[\x08\x18\x28\x38\x48\x58\x68\x78])")
"""The start of a stream, if its first byte is one of zlib's."""
_IMAGE = re.compile(rb"/Subtype\s*/Image\b")
_FLATE = re.compile(rb"/Fl(?:ateDecode)?\b")
_MOST_LAYERS = 8
_PIECE_BYTES = 4096
"""Deflate makes no more than about 4 MB of so many."""


def check_unpacked_size(content: bytes, name: str) -> None:
    """Images are left out: a blank one shrinks a thousand times, and their pixels have a limit of their own."""
    room = max(_HARMLESS_BYTES, MAX_RATIO * len(content))
    view, checkpoint, end = memoryview(content), current_work().checkpoint, 0
    while found := _STREAM.search(content, end):
        keys = content[max(end, content.rfind(b" obj", end, found.start())) : found.start()]
        if (end := content.find(b"endstream", found.end())) < 0:
            end = len(content)
        if _IMAGE.search(keys):
            continue
        pieces: Iterable[bytes | memoryview] = [view[found.end() : end]]
        for _ in range(min(len(_FLATE.findall(keys)) or 1, _MOST_LAYERS)):
            pieces = _inflated(pieces)
        for piece in pieces:
            checkpoint()
            if (room := room - len(piece)) < 0:
                message = f'"{name}" unpacks to over {MAX_RATIO} times its size, as no real document does'
                raise Failure(message, "limit_exceeded")


def _inflated(blocks: Iterable[bytes | memoryview]) -> Iterator[bytes]:
    """As far as they are sound. What is damaged or encrypted is PDFium's to judge."""
    inflater = zlib.decompressobj()
    for block in blocks:
        for start in range(0, len(block), _PIECE_BYTES):
            try:
                yield inflater.decompress(block[start : start + _PIECE_BYTES])
            except zlib.error:
                return
            if inflater.eof:
                return
