from collections.abc import Mapping
from typing import Any

from levada.data.lazy import Lazy
from levada.node import Context, Data, Example, Failure, Node, Record
from levada.nodes.ai._vectors.records import checked_vector, vector_in
from levada.nodes.ai._vectors.search import SearchSettings


class VectorSearch(Node, SearchSettings, type="vector_search", effect="read"):
    """Find the records of a vector store that are closest to a vector, or to the `embedding` of one row."""

    include_metadata: bool = True
    """If false, each `metadata` is empty."""

    ports = {"out": "Rows `{id, score, text, metadata}`, closest first. A higher `score` is always closer."}

    @classmethod
    def check_step(cls, config: Mapping[str, Any], inputs: int, has_body: bool) -> None:
        cls.check_written(config)

    def run(self, given: Data, context: Context) -> list[Record]:
        matches = self.matches(_vector(given), context)
        return matches if self.include_metadata else [match | {"metadata": {}} for match in matches]

    examples = [
        Example(
            {"provider": "qdrant", "path": "vectors", "index": "notes", "top_k": 3, "filter": {"lang": "en"}},
            given=[0.6, 0.8],
            fails="not_found",
        ),
    ]


def _vector(given: Any) -> list[float]:
    if isinstance(given, str):
        raise Failure("the input is text; make it a vector first, with local_embeddings or openai_embeddings")
    if isinstance(given, list | Lazy) and len(given) and isinstance(given[0], dict):
        if len(given) > 1:
            raise Failure(f"the input has {len(given):,} rows, and a search takes one; put the step in a loop")
        given = given[0]
    if not isinstance(given, dict):
        return checked_vector(given.load() if isinstance(given, Lazy) else given, "the input")
    try:
        return vector_in(given)
    except Failure as failure:
        raise Failure(f"cannot search for the input: {failure.message}") from None
