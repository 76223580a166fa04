from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from levada.node import Context, Example, Trusted, require
from levada.nodes.ai._vectors.store import Store
from levada.nodes.ai._vectors.writer import Name, VectorWriter


class WeaviateInsert(VectorWriter, type="weaviate_insert"):
    """Upsert rows with vectors, or plain objects, into a Weaviate collection."""

    url: Trusted
    """The server."""
    class_name: Name
    """The collection, which is made if it is missing."""
    api_key_ref: str | None = None
    """The key, as `secret:NAME`."""
    grpc_url: Trusted | None = None
    """The server's gRPC address, if it is neither Weaviate Cloud's nor port 50051 of the same host."""
    tenant: Name | None = None
    """The tenant, in a collection that has them."""
    vector_name: Name | None = None
    """Which vector, in a collection that has several."""

    takes_plain_objects = True

    @classmethod
    def check_step(cls, config: Mapping[str, Any], inputs: int, has_body: bool) -> None:
        require("weaviate", "weaviate")

    def target(self) -> str:
        return self.class_name

    def open(self, context: Context) -> AbstractContextManager[Store]:
        from levada.nodes.ai._vectors.weaviate import opened

        return nullcontext(opened(self.class_name, self, context))

    examples = [
        Example(
            {"class_name": "Article", "url": "https://weaviate.example.com", "api_key_ref": "secret:weaviate_key"},
            given=[{"title": "Refunds", "body": "Refunds take five days."}],
            fails="missing_secret",
        )
    ]
