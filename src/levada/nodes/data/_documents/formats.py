"""Tell a document's format, and read it."""

import re
from pathlib import PurePath
from typing import Literal

from levada.node import Failure, require
from levada.nodes.data._documents.document import Document

Format = Literal["text", "markdown", "html", "pdf", "docx"]

_SIGNATURES: dict[bytes, Format] = {b"%PDF-": "pdf", b"PK\x03\x04": "docx", b"\xd0\xcf\x11\xe0": "docx"}
_SUFFIXES: dict[str, Format] = {
    ".txt": "text",
    ".md": "markdown",
    ".markdown": "markdown",
    ".htm": "html",
    ".html": "html",
    ".xhtml": "html",
    ".pdf": "pdf",
    ".docx": "docx",
}
_HEAD = 1024
_HTML = re.compile(
    r"\ufeff?\s*(?:<[?!][^>]*>\s*)*?"
    r"<(?:!doctype html|html|head|body|meta|div|p|h[1-6]|table|ul|ol|article|section)[\s>]",
    re.IGNORECASE,
)


def require_pdf_libraries() -> None:
    require("documents", "pypdfium2", "PIL")


def format_of(content: str | bytes, name: str) -> Format:
    """By the signature of a binary format, else by the name, else by how the text starts."""
    head = content[:_HEAD]
    if isinstance(head, bytes):
        for signature, found in _SIGNATURES.items():
            if head.lstrip().startswith(signature):
                return found
        head = head.decode(errors="replace")
    return _SUFFIXES.get(PurePath(name).suffix.lower()) or ("html" if _HTML.match(head) else "text")


def read(content: str | bytes, name: str, format: Format, encoding: str, with_images: bool) -> Document:
    if format == "pdf" or format == "docx":
        if isinstance(content, str):
            raise Failure(f'"{name}" came as text, but {format.upper()} needs bytes; use "file_format: bytes"')
        if format == "docx":
            from levada.nodes.data._documents.docx import read_docx

            return read_docx(content, name, with_images)
        require_pdf_libraries()
        from levada.nodes.data._documents.pdf import read_pdf

        return read_pdf(content, name, with_images)
    text = content if isinstance(content, str) else _decoded(content, name, encoding)
    if format == "text":
        return Document([text], {}, [])
    from levada.nodes.data._documents.markup import read_html, read_markdown

    text = text.removeprefix("\ufeff")
    return read_html(text, name, with_images) if format == "html" else read_markdown(text, with_images)


def _decoded(content: bytes, name: str, encoding: str) -> str:
    try:
        return content.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise Failure(
            f'line {line} of "{name}" is not {encoding}; if the file is text, set "encoding", such as to "cp1252"'
        ) from None
