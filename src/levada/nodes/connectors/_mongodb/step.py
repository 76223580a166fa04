"""The settings that say where a collection is."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Self

from msgspec import Meta

from levada.data.values import as_text
from levada.node import Assembled, Duration, Filled, Node, require

Name = Annotated[str, Meta(min_length=1)]


class Uri(Assembled):
    """A connection string. It names hosts and local files, so no part of it may come from the run's data."""

    __slots__ = ("text",)

    def __init__(self, text: str) -> None:
        self.text = text

    @classmethod
    def assemble(cls, pieces: Sequence[str | Filled], folder: Path) -> Self:
        if any(isinstance(piece, Filled) and not piece.trusted for piece in pieces):
            raise ValueError("must come from the flow or from secrets, and not from the run's data")
        text = "".join(piece if isinstance(piece, str) else as_text(piece.value) for piece in pieces).strip()
        if not text.startswith(("mongodb://", "mongodb+srv://")):
            raise ValueError('must start with "mongodb://" or "mongodb+srv://"')
        return cls(text)


class MongoStep(Node):
    connection_ref: Uri
    """A connection string, as `secret:NAME`. TLS is on for any host but this machine, unless it says `tls=false`."""
    database: Name | None = None
    """By default the one in the connection string."""
    collection: Name
    """Spelt as the database has it."""
    timeout: Duration = 300
    """The longest wait for any one answer from the server."""

    @classmethod
    def check_step(cls, config: Mapping[str, Any], inputs: int, has_body: bool) -> None:
        require("mongodb", "pymongo")
