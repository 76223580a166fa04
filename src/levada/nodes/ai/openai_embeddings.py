from array import array
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Annotated, Any, Literal

from msgspec import Meta

from levada.node import Context, Data, Example, Failure, Node, PositiveInt
from levada.nodes.ai._each import Each
from levada.nodes.ai._embedding.rows import OUT, Source, Text
from levada.nodes.ai._models import Access, require_client

_MOST_BYTES = 280_000
"""OpenAI takes 300,000 tokens in one call, and no token is shorter than a byte."""


class OpenaiEmbeddings(Node, Access, Each, type="openai_embeddings"):
    """Add an `embedding` to each row, from OpenAI or a server that speaks its API.

    Every text is checked before the first call, and a retry or a resume pays for no batch twice.
    """

    provider: Literal["openai", "ollama"] = "openai"
    """Any compatible server is `openai` with a `base_url`."""
    model: Annotated[str, Meta(min_length=1)] = "text-embedding-3-small"
    """As the provider names it."""
    dimensions: PositiveInt | None = None
    """Ask for shorter vectors, of a model that can give them."""
    text_field: str = "text"
    """The field that holds a row's text."""
    batch_size: Annotated[int, Meta(ge=1, le=2048)] = 100
    """The most texts in one call. Long texts go fewer at a time."""

    ports = {"out": OUT}

    @classmethod
    def check_step(cls, config: Mapping[str, Any], inputs: int, has_body: bool) -> None:
        require_client("openai")

    async def run(self, given: Data, context: Context) -> Any:
        source = await context.in_thread(lambda: Source(given, self.text_field))
        total = await context.in_thread(lambda: sum(1 for _ in source.texts()))
        model, packed, sizes = self.reach(self.provider, self.model), context.collector(), set()

        async def ask(texts: list[str]) -> list[bytes]:
            return [array("d", vector).tobytes() for vector in await model.embed(context, texts, self.dimensions)]

        def take(_: list[str], vectors: list[bytes]) -> None:
            sizes.add(len(vectors[0]))
            if len(sizes) > 1:
                raise Failure(
                    f"{model} gave vectors of two sizes, from one call to the next", "LLM_FAILED", retryable=False
                )
            for vector in vectors:
                packed.append(vector, len(vector))

        def joined() -> Any:
            vectors = (array("d", vector).tolist() for vector in packed.finish())
            return source.embedded(lambda texts: list(islice(vectors, len(texts))))

        await self.each(context, _batches(source.texts(), self.batch_size), ask, take, total, rows_in=len)
        return await context.in_thread(joined)

    examples = [
        Example(
            {"api_key_ref": "secret:openai_key", "dimensions": 2},
            given=[{"id": "tides", "text": "High water is at six."}],
            out=[{"id": "tides", "text": "High water is at six.", "embedding": [0.6, -0.8]}],
        ),
    ]


def _batches(texts: Iterable[Text], most_texts: int) -> Iterator[list[str]]:
    batch: list[str] = []
    weight = 0
    for text in texts:
        size = len(text.content.encode())
        if batch and (len(batch) == most_texts or weight + size > _MOST_BYTES):
            yield batch
            batch, weight = [], 0
        batch.append(text.content)
        weight += size
    if batch:
        yield batch
