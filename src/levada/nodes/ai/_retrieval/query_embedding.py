"""`QueryEmbedding`: the settings that choose which model makes a vector of the question."""

from collections.abc import Mapping
from typing import Any, Literal

from msgspec.structs import replace

from levada.node import Context, PositiveInt, Settings, Trusted
from levada.nodes.ai._embedding.local import LocalModel, require_runtime
from levada.nodes.ai._embedding.rows import Text, Vector
from levada.nodes.ai._models import ApiKey, BaseUrl, Model, require_client
from levada.problems import listing

_OPENAI_MODEL = "text-embedding-3-small"
_FOR_A_SERVER = ("embedding_base_url", "embedding_connection_id", "embedding_dimensions")


class Local(LocalModel):
    """The settings of local_embeddings."""


class QueryEmbedding(Settings, mixin=True):
    embedding_provider: Literal["openai", "ollama", "local"] = "openai"
    """With `embedding_model`, it must be what filled the store."""
    embedding_model: Trusted | None = None
    """By default `text-embedding-3-small`; with `local`, the default of local_embeddings."""
    embedding_base_url: BaseUrl | None = None
    """By default `base_url`, if the two providers are the same."""
    embedding_connection_id: ApiKey | None = None
    """The key for embeddings, as secret:NAME. By default `api_key_ref`, if the two servers are the same."""
    embedding_dimensions: PositiveInt | None = None
    """As `dimensions` of openai_embeddings."""
    local_model: Local | None = None
    """With `local`: more settings of local_embeddings, such as `{path: models/e5, prefix: "query: "}`."""

    @staticmethod
    def check_embedding(config: Mapping[str, Any]) -> None:
        """For `check_step`: the provider has its own settings and no other's, and its libraries are installed."""
        provider, model = config.get("embedding_provider", "openai"), config.get("embedding_model")
        local = config.get("local_model")
        if provider == "local":
            if others := [name for name in _FOR_A_SERVER if config.get(name)]:
                raise ValueError(f'takes no {listing(others)} with "embedding_provider: local"')
            if model and isinstance(local, dict) and local.keys() & {"model", "path"}:
                raise ValueError('names a model in both "embedding_model" and "local_model"')
            require_runtime()
        elif provider in ("openai", "ollama"):
            if local is not None:
                raise ValueError('takes "local_model" only with "embedding_provider: local"')
            if provider == "ollama" and not model:
                raise ValueError('needs "embedding_model" with "embedding_provider: ollama"')
            require_client(provider)

    @property
    def embedding_name(self) -> str:
        return (
            self._local.model_name if self.embedding_provider == "local" else str(self.embedding_model or _OPENAI_MODEL)
        )

    @property
    def _local(self) -> Local:
        local = self.local_model or Local()
        return replace(local, model=self.embedding_model) if self.embedding_model else local

    async def vector_of(self, context: Context, query: Text, llm: Model) -> Vector:
        """`llm` lends its server and its key. That key goes to no other server."""
        if self.embedding_provider == "local":
            return (await context.in_thread(lambda: self._local.vectors(context, [query])))[0]
        is_shared = self.embedding_provider == llm.provider and self.embedding_base_url in (None, llm.base_url)
        url, key = (llm.base_url, llm.key) if is_shared else (self.embedding_base_url, None)
        model = Model(
            self.embedding_provider,
            self.embedding_name,
            url,
            self.embedding_connection_id or key,
            llm.timeout,
            llm.rate_limit,
        )
        asked = [query.content, model.provider, url and str(url), model.name, self.embedding_dimensions]
        if context.notes.get("embedded", [None])[0] == asked:
            return list(context.notes["embedded"][1])
        [vector] = await model.embed(context, [query.content], self.embedding_dimensions)
        context.note("embedded", [asked, vector])
        return vector
