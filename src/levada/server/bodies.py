"""A request's body and query as values."""

import asyncio
import re
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import unquote_to_bytes

import multipart  # type: ignore[import-untyped]

from levada.data.formats.json_text import lost_a_key
from levada.data.values import from_json
from levada.problems import Failure
from levada.server.access import Headers
from levada.server.replies import Refusal

MOST_FIELDS = 10_000
FORM_TYPES = ("application/x-www-form-urlencoded", "multipart/form-data")
_LARGEST_ON_LOOP = 100_000
_SLICE = re.compile(rb".{1,65536}[^%]*", re.DOTALL)
_CHARSETS = ("utf-8", "utf8", "us-ascii", "iso-8859-1", "iso-8859-15", "windows-1252", "utf-16", "utf-16le", "utf-16be")


async def parse_body(body: bytes, headers: Headers) -> Any:
    """JSON, a form's fields, text or bytes, as `Content-Type` says. An empty body is null."""
    if not body:
        return None
    if headers.get("content-encoding", "identity") != "identity":
        raise Refusal(415, "send the body without a Content-Encoding", "invalid_request")
    content_type = headers.get("content-type", "")
    if len(body) > _LARGEST_ON_LOOP:
        return await asyncio.to_thread(_parse, body, content_type)
    return _parse(body, content_type)


def _parse(body: bytes, content_type: str) -> Any:
    kind, options = multipart.parse_options_header(content_type)
    if kind == "application/json" or kind.endswith("+json"):
        return _json(body)
    if kind == "multipart/form-data":
        return _gathered(_parts(body, options.get("boundary", "")))
    if kind == "application/x-www-form-urlencoded":
        if body.startswith((b'{"', b"[{")):
            raise Refusal(415, "this is JSON sent as a form; send `Content-Type: application/json`", "invalid_request")
        return parse_fields(body)
    if kind.startswith("text/") or kind.endswith(("/xml", "+xml", "/x-ndjson")):
        return _text(body, options.get("charset"))
    return body


def _json(body: bytes) -> Any:
    try:
        value = from_json(body)
    except Failure as failure:
        raise Refusal(400, f"the body is refused: {failure.message}", failure.code) from None
    if lost_a_key(body, value):
        raise Refusal(400, "an object in the body has the same key twice", "invalid_data")
    return value


def _text(body: bytes, charset: str | None = None) -> str:
    charset = (charset or "utf-8").lower()
    if charset not in _CHARSETS:
        raise Refusal(415, "this charset is not known; send UTF-8", "invalid_request")
    try:
        return body.decode(charset)
    except UnicodeError:
        raise Refusal(400, f"the request has text that is not {charset}", "invalid_data") from None


def parse_fields(encoded: bytes) -> dict[str, Any]:
    """Of a query or a form."""
    if encoded.count(b"&") >= MOST_FIELDS:
        raise Refusal(413, f"there are more than {MOST_FIELDS:,} fields", "limit_exceeded")
    fields = (field.partition(b"=") for field in encoded.replace(b"+", b" ").split(b"&") if field)
    return _gathered((_unquoted(name), _unquoted(value)) for name, _, value in fields)


def _unquoted(encoded: bytes) -> str:
    # A slice at a time, as the library takes some hundred bytes of memory for each escape.
    return _text(b"".join(map(unquote_to_bytes, _SLICE.findall(encoded))))


def _parts(body: bytes, boundary: str) -> Iterator[tuple[str, Any]]:
    try:
        with multipart.PushMultipartParser(boundary, len(body), max_segment_count=MOST_FIELDS) as parser:
            for event in parser.parse(body):
                if isinstance(event, multipart.MultipartSegment):
                    part, pieces = event, []
                elif event:
                    pieces.append(event)
                else:
                    yield part.name or "", _field(part, b"".join(pieces))
    except multipart.MultipartError as error:
        status, code = (
            (413, "limit_exceeded") if isinstance(error, multipart.ParserLimitReached) else (400, "invalid_data")
        )
        raise Refusal(status, f"the multipart body is refused: {error}", code) from None


def _field(part: multipart.MultipartSegment, content: bytes) -> Any:
    # A browser sends a file field that was left alone as a file with no name and no content.
    if part.filename is None or not (part.filename or content):
        return _text(content, part.charset)
    return {"filename": part.filename, "content_type": part.content_type, "size": len(content), "content": content}


def _gathered(fields: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """A name that is repeated has a list."""
    lists: dict[str, list[Any]] = {}
    for name, value in fields:
        lists.setdefault(name, []).append(value)
    return {name: values if len(values) > 1 else values[0] for name, values in lists.items()}
