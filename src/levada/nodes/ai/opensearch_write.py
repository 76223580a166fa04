from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Any

from levada.node import Context, Example, FilePath, Trusted, require
from levada.nodes.ai._vectors.store import Store
from levada.nodes.ai._vectors.writer import Name, VectorWriter


class OpensearchWrite(VectorWriter, type="opensearch_write", effect="write"):
    """Store vectors in an OpenSearch k-NN index. A missing index is made, for cosine searches."""

    hosts: Trusted
    """The servers of one cluster, with commas between: each a URL, or `name:port`."""
    index: Name
    """The index, or an alias of one."""
    vector_field: Name = "embedding"
    """The field of vectors, a `knn_vector`."""
    username: str | None = None
    """The user."""
    password_ref: str | None = None
    """The password, as `secret:NAME`."""
    use_ssl: bool | None = None
    """Whether to use TLS for a host that has no scheme. By default, unless it is this machine."""
    ca_file: FilePath | None = None
    """The authorities to trust, as PEM, in place of the system's."""

    @classmethod
    def check_step(cls, config: Mapping[str, Any], inputs: int, has_body: bool) -> None:
        require("opensearch", "opensearchpy")

    def target(self) -> str:
        return self.index

    def open(self, context: Context) -> AbstractContextManager[Store]:
        from levada.nodes.ai._vectors.opensearch import written

        return written(self, context)

    examples = [
        Example(
            {
                "hosts": "https://search.example.com:9200",
                "index": "passages",
                "username": "indexer",
                "password_ref": "secret:search",
            },
            given=[{"id": "tides", "text": "High water is at noon.", "embedding": [0.6, 0.8]}],
            out={"rows": 1, "deleted": 0, "collection": "passages"},
        )
    ]
