"""What every format gives."""

from typing import NamedTuple

from levada.node import Record


class Image(NamedTuple):
    media_type: str
    content: bytes
    page: int = 1


class Document(NamedTuple):
    pages: list[str]
    """The text. Only a PDF has more than one page."""
    properties: Record
    """`title` and `author`, where the document has them."""
    images: list[Image]
