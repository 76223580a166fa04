from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Any

from levada.node import Context, Example, FilePath, Trusted, require
from levada.nodes.ai._vectors.store import Store
from levada.nodes.ai._vectors.writer import Name, VectorWriter


class QdrantWrite(VectorWriter, type="qdrant_write"):
    """Upsert rows with embeddings into a Qdrant collection, embedded or on a server. A missing one is made."""

    collection: Name
    """Spelt as the store has it."""
    path: FilePath | None = None
    """The folder of an embedded store."""
    url: Trusted | None = None
    """A server. Its port is 6333 unless another is given."""
    api_key_ref: str | None = None
    """The server's key, as `secret:NAME`."""
    vector_name: Name | None = None
    """Which vector, in a collection that names them. A point's other vectors go when it is replaced."""

    one_of = ("path", "url")

    @classmethod
    def check_step(cls, config: Mapping[str, Any], inputs: int, has_body: bool) -> None:
        require("qdrant", "qdrant_client")

    def target(self) -> str:
        return self.collection

    def open(self, context: Context) -> AbstractContextManager[Store]:
        from levada.nodes.ai._vectors.qdrant import opened

        return opened(self, self.collection, context, may_create=True)

    examples = [
        Example(
            {"path": "vectors", "collection": "products"},
            given=[{"id": "A1", "vector": [0.6, 0.8], "text": "Oak table", "metadata": {"price": 240}}],
            out={"rows": 1, "deleted": 0, "collection": "products"},
        ),
    ]
