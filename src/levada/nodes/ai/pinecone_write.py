from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Any

from levada.node import Context, Example, Trusted, require
from levada.nodes.ai._vectors.store import Store
from levada.nodes.ai._vectors.writer import Name, VectorWriter


class PineconeWrite(VectorWriter, type="pinecone_write"):
    """Upsert rows with vectors into a Pinecone index."""

    index: Name
    """The index, which must exist."""
    api_key_ref: str
    """The key, as `secret:NAME`."""
    namespace: str | None = None
    """The namespace, if not the default one."""
    host: Trusted | None = None
    """The index's own host, which saves looking it up."""

    @classmethod
    def check_step(cls, config: Mapping[str, Any], inputs: int, has_body: bool) -> None:
        require("pinecone", "pinecone")

    def target(self) -> str:
        return self.index

    def open(self, context: Context) -> AbstractContextManager[Store]:
        from levada.nodes.ai._vectors.pinecone import searched

        return searched(self, context)

    examples = [
        Example(
            {"index": "articles", "namespace": "support", "api_key_ref": "secret:pinecone_key", "replace_by": "path"},
            given=[{"path": "refunds.md", "text": "Refunds take five days.", "embedding": [0.6, 0.8]}],
            fails="missing_secret",
        )
    ]
