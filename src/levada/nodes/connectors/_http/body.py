"""What a request carries: a value or a text, as bytes with a content type."""

import html
import re
from collections.abc import Callable, Sequence
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self
from urllib.parse import quote

from levada.data.values import as_text, from_json, kind_of, to_json, to_json_bytes
from levada.node import Assembled, Failure, Filled
from levada.nodes.connectors._http.url import encode_fields, pairs_of

BodyFormat = Literal["json", "form", "multipart", "text", "bytes"]

_CONTENT_TYPES: dict[BodyFormat, str] = {
    "json": "application/json",
    "form": "application/x-www-form-urlencoded",
    "multipart": "multipart/form-data",
    "text": "text/plain; charset=utf-8",
    "bytes": "application/octet-stream",
}
_JSON_START = re.compile(r'\s*(\{\s*"|\[\s*[\[{"])')
_ESCAPE = re.compile(r"\\.", re.DOTALL)
_FILE_KEYS = {"content", "filename", "content_type"}


class Body(NamedTuple):
    content: bytes
    content_type: str


def media_type(content_type: str) -> str:
    return content_type.partition(";")[0].strip().lower()


def is_json(content_type: str) -> bool:
    return media_type(content_type).endswith(("/json", "+json", "/x-amz-json-1.0", "/x-amz-json-1.1"))


class BodyText(Assembled):
    """Text whose templates are escaped once its content type is known."""

    __slots__ = ("pieces",)

    def __init__(self, pieces: Sequence[str | Filled]) -> None:
        self.pieces = pieces

    @classmethod
    def assemble(cls, pieces: Sequence[str | Filled], folder: Path) -> Self:
        return cls(pieces)

    @property
    def looks_like_json(self) -> bool:
        first = self.pieces[0]
        return isinstance(first, str) and bool(_JSON_START.match(first))

    def render(self, content_type: str) -> str:
        if is_json(content_type):
            return self._json()
        escape: Callable[[str], str] = str
        if media_type(content_type) == _CONTENT_TYPES["form"]:
            escape = partial(quote, safe="")
        elif media_type(content_type).endswith(("xml", "html")):
            escape = html.escape
        elif media_type(content_type).endswith(("ndjson", "jsonl")):
            return self._with_json_escapes()
        return "".join(piece if isinstance(piece, str) else escape(as_text(piece.value)) for piece in self.pieces)

    def _json(self) -> str:
        text = self._with_json_escapes()
        try:
            from_json(text)
        except Failure as failure:
            hint = "write it as a mapping, or set a Content-Type header to send other text"
            raise Failure(f"the body is {failure.message}; {hint}", "invalid_config") from None
        return text

    def _with_json_escapes(self) -> str:
        parts = []
        quotes = 0
        for piece in self.pieces:
            if isinstance(piece, str):
                quotes += _ESCAPE.sub("", piece).count('"')
                parts.append(piece)
            else:
                parts.append(to_json(as_text(piece.value))[1:-1] if quotes % 2 else to_json(piece.value))
        return "".join(parts)


def encode_body(value: Any, format: BodyFormat | None = None, content_type: str | None = None) -> Body:
    """The format follows from the value and the content type unless it is given, and the content type from it."""
    if isinstance(value, BodyText) and len(value.pieces) == 1 and isinstance(value.pieces[0], Filled):
        value = value.pieces[0].value
    format = format or _format_of(value, content_type)
    content_type = content_type or _CONTENT_TYPES[format]
    if isinstance(value, BodyText) and format != "multipart":
        return Body(value.render(_CONTENT_TYPES["json"] if format == "json" else content_type).encode(), content_type)
    if format == "json":
        return Body(to_json_bytes(value), content_type)
    if format in ("text", "bytes"):
        return Body(_content_of(value), content_type)
    if not isinstance(value, dict):
        kind = "text" if isinstance(value, BodyText) else kind_of(value)
        raise Failure(f"a {format} body must be an object, not {kind}", "invalid_config")
    return Body(encode_fields(value).encode(), content_type) if format == "form" else _multipart(value)


def _format_of(value: Any, content_type: str | None) -> BodyFormat:
    if isinstance(value, BodyText):
        return "json" if content_type is None and value.looks_like_json else "text"
    if isinstance(value, str | bytes):
        return "text" if isinstance(value, str) else "bytes"
    named = (name for name in _CONTENT_TYPES if _CONTENT_TYPES[name] == media_type(content_type or ""))
    return next(named, "json")


def _content_of(value: Any) -> bytes:
    return value if isinstance(value, bytes) else as_text(value).encode()


def _multipart(fields: dict[str, Any]) -> Body:
    parts = [_part(name, value) for name, value in pairs_of(fields)]
    # No part can hold a hash of itself, and a repeated request is the same to the byte.
    boundary = sha256(b"".join(parts)).hexdigest()[:40]
    line = f"--{boundary}".encode()
    content = b"".join([*(b"%s\r\n%s\r\n" % (line, part) for part in parts), line, b"--\r\n"])
    return Body(content, f"{_CONTENT_TYPES['multipart']}; boundary={boundary}")


def _part(name: str, value: Any) -> bytes:
    head = f'Content-Disposition: form-data; name="{_in_quotes(name)}"'
    file = {"content": value} if isinstance(value, bytes) else value
    if isinstance(file, dict) and "content" in file and file.keys() <= _FILE_KEYS:
        value = file["content"]
        filename, content_type = file.get("filename") or name, file.get("content_type") or _CONTENT_TYPES["bytes"]
        if not as_text(content_type).isprintable():
            raise Failure(f'the content type of the file "{name}" must not hold a line break', "invalid_config")
        head += f'; filename="{_in_quotes(filename)}"\r\nContent-Type: {content_type}'
    return f"{head}\r\n\r\n".encode() + _content_of(value)


def _in_quotes(value: Any) -> str:
    return re.sub(r'["\\\r\n]', lambda found: quote(found[0]), as_text(value))
