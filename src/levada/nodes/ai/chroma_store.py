from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Any

from levada.node import Context, Example, FilePath, Trusted, require
from levada.nodes.ai._vectors.store import Store
from levada.nodes.ai._vectors.writer import Name, VectorWriter


class ChromaStore(VectorWriter, type="chroma_store"):
    """Upsert rows with embeddings into a Chroma collection, embedded or on a server. A missing one is made."""

    collection: Name
    """3 to 512 letters, digits, `.`, `_` or `-`."""
    path: FilePath | None = None
    """The folder of an embedded store."""
    host: Trusted | None = None
    """A server, as `name:port` or a URL."""
    api_key_ref: str | None = None
    """The server's key, as `secret:NAME`."""
    tenant: Name | None = None
    """By default Chroma's own."""
    database: Name | None = None
    """Of the tenant; by default Chroma's own."""

    one_of = ("path", "host")

    @classmethod
    def check_step(cls, config: Mapping[str, Any], inputs: int, has_body: bool) -> None:
        require("chroma", "chromadb")

    def target(self) -> str:
        return self.collection

    def open(self, context: Context) -> AbstractContextManager[Store]:
        from levada.nodes.ai._vectors.chroma import opened

        return opened(self, self.collection, context, may_create=True)

    examples = [
        Example(
            {"path": "vectors", "collection": "notes", "replace_by": "path"},
            given=[{"path": "mill.md", "text": "The mill turned.", "embedding": [0.6, 0.8]}],
            out={"rows": 1, "deleted": 0, "collection": "notes"},
        ),
    ]
