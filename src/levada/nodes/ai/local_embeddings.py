from collections.abc import Mapping
from typing import Any

from levada.node import Context, Data, Example, Node
from levada.nodes.ai._embedding.local import LocalModel, require_runtime
from levada.nodes.ai._embedding.rows import OUT, Source, Text, Vector


class LocalEmbeddings(LocalModel, Node, type="local_embeddings", effect="read"):
    """Add an `embedding` to each row, with an ONNX model that runs on this machine's CPU and needs no account.

    Vectors have length 1, and no text is cut. Needs `levada[embeddings]`.
    """

    text_field: str = "text"
    """The field that holds a row's text."""

    ports = {"out": OUT}

    @classmethod
    def check_step(cls, config: Mapping[str, Any], inputs: int, has_body: bool) -> None:
        require_runtime()

    def run(self, given: Data, context: Context) -> Any:
        source, done = Source(given, self.text_field), 0
        total = len(source)

        def embed(texts: list[Text]) -> list[Vector]:
            nonlocal done
            vectors = self.vectors(context, texts)
            done += len(texts)
            context.progress(done, total)
            return vectors

        return source.embedded(embed)

    examples = [
        Example(
            {},
            given=[{"id": "tides", "text": "High water is at six."}],
            out=[{"id": "tides", "text": "High water is at six.", "embedding": [0.04, -0.02, "and 382 more"]}],
        ),
    ]
