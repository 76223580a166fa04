"""`SearchSettings`: which store to search, and how."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Meta

from levada.node import Context, Duration, Failure, FilePath, Record, Settings, Traced, Trusted, require
from levada.nodes.ai._vectors.filters import parsed
from levada.nodes.ai._vectors.store import Store
from levada.nodes.ai._vectors.writer import Name
from levada.problems import listing

Provider = Literal["chroma", "pgvector", "qdrant", "opensearch", "pinecone", "weaviate"]


class _Needs(NamedTuple):
    extra: str
    client: str
    one_of: tuple[str, ...]
    optional: tuple[str, ...]


_COLUMNS = ("id_column", "vector_column", "text_column", "metadata_column")
_PROVIDERS = {
    "chroma": _Needs("chroma", "chromadb", ("path", "host"), ("api_key_ref", "tenant", "database")),
    "pgvector": _Needs("postgres", "psycopg", ("connection_ref",), _COLUMNS),
    "qdrant": _Needs("qdrant", "qdrant_client", ("path", "url"), ("api_key_ref", "vector_name")),
    "opensearch": _Needs(
        "opensearch", "opensearchpy", ("hosts",), ("username", "password_ref", "use_ssl", "ca_file", "vector_field")
    ),
    "pinecone": _Needs("pinecone", "pinecone", ("api_key_ref",), ("host", "namespace")),
    "weaviate": _Needs("weaviate", "weaviate", ("url",), ("api_key_ref", "tenant", "grpc_url", "vector_name")),
}
_PLACES = {name for needs in _PROVIDERS.values() for name in (*needs.one_of, *needs.optional)}


class SearchSettings(Settings):
    """A group of settings, and a base of vector_search."""

    provider: Provider
    """The kind of store."""
    index: Name
    """The collection, index, class or table."""
    top_k: Annotated[int, Meta(ge=1, le=10_000)] = 5
    """The most matches."""
    filter: Annotated[dict[str, Any], Traced()] = {}
    """What the metadata must be: `{lang: en, year: {$gte: 2020}}`. What a template gives is only ever a value."""
    path: FilePath | None = None
    """Chroma, Qdrant: the folder of an embedded store."""
    host: Trusted | None = None
    """Chroma: the server, as `name:port` or a URL. Pinecone: the index's own host, which saves looking it up."""
    url: Trusted | None = None
    """Qdrant, Weaviate: the server."""
    grpc_url: Trusted | None = None
    """Weaviate: its gRPC address, if not the usual one."""
    api_key_ref: str | None = None
    """Chroma, Qdrant, Pinecone, Weaviate: the key, as `secret:NAME`."""
    tenant: Name | None = None
    """Chroma, Weaviate: the tenant."""
    database: Name | None = None
    """Chroma: the tenant's database."""
    vector_name: Name | None = None
    """Qdrant, Weaviate: which vector, in a collection that names them."""
    namespace: str | None = None
    """Pinecone: the namespace."""
    connection_ref: Trusted | None = None
    """pgvector: a connection string, as `secret:NAME`."""
    id_column: Name = "id"
    """pgvector: the column of ids."""
    vector_column: Name = "embedding"
    """pgvector: the column of vectors."""
    text_column: Name = "text"
    """pgvector: the column of texts."""
    metadata_column: Name = "metadata"
    """pgvector: the column of metadata."""
    hosts: Trusted | None = None
    """OpenSearch: the servers, with commas between."""
    username: str | None = None
    """OpenSearch: the user."""
    password_ref: str | None = None
    """OpenSearch: the password, as `secret:NAME`."""
    use_ssl: bool | None = None
    """OpenSearch: whether to use TLS for a host that has no scheme."""
    ca_file: FilePath | None = None
    """OpenSearch: the authorities to trust, as PEM."""
    vector_field: Name = "embedding"
    """OpenSearch: the field of vectors."""
    timeout: Duration = 60
    """The longest wait for any one answer from a server."""

    def __post_init__(self) -> None:
        try:
            parsed(self.filter)
        except Failure as failure:
            # What data put there fails when the step runs, under its own code.
            if failure.code == "invalid_config":
                raise ValueError(f"has a fault: {failure.message}") from None

    @staticmethod
    def check_written(config: Mapping[str, Any]) -> None:
        """For `check_step`: the provider's client is installed, and it has its own settings and no other's."""
        provider = str(config.get("provider"))
        if needs := _PROVIDERS.get(provider):
            _check_places(provider, {name for name in _PLACES if config.get(name) is not None})
            require(needs.extra, needs.client)

    @contextmanager
    def opened(self, context: Context) -> Iterator[Store]:
        """Blocks."""
        needs = _PROVIDERS[self.provider]
        try:
            # A template may have chosen the provider.
            _check_places(self.provider, {name for name in needs.one_of if getattr(self, name) is not None})
        except ValueError as error:
            raise Failure(f"the step {error}", "invalid_config") from None
        require(needs.extra, needs.client)
        with import_module(f"{__package__}.{self.provider}").searched(self, context) as store:
            yield store

    def matches(self, vector: list[float], context: Context) -> list[Record]:
        """Rows `{id, score, text, metadata}`, closest first, for a vector from `checked_vector`. Blocks."""
        with self.opened(context) as store:
            return self.matches_in(store, vector)

    def matches_in(self, store: Store, vector: list[float]) -> list[Record]:
        where = parsed(self.filter)
        store.check_size(len(vector), "the vector to search for")
        found = [] if where is False else store.search(vector, self.top_k, None if where is True else where)
        return [match._asdict() for match in sorted(found, key=lambda match: (-match.score, match.id))]


def _check_places(provider: str, given: set[str]) -> None:
    needs = _PROVIDERS[provider]
    if others := sorted(given - {*needs.one_of, *needs.optional}):
        own = listing((*needs.one_of, *needs.optional))
        raise ValueError(f'takes no {listing(others)} with "provider: {provider}", whose settings are {own}')
    if len(given & set(needs.one_of)) != 1:
        wanted = f"exactly one of {listing(needs.one_of)}" if needs.one_of[1:] else listing(needs.one_of)
        raise ValueError(f'needs {wanted} with "provider: {provider}"')
