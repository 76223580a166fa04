"""Qdrant, embedded or on a server. A point's payload is its metadata, with its text as `text`."""

import math
import re
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import ExitStack, asynccontextmanager, closing, contextmanager
from typing import Any, Protocol

from qdrant_client import QdrantClient, models
from qdrant_client.http.exceptions import ResponseHandlingException

from levada.node import Context, Failure, FilePath, Trusted
from levada.nodes.ai._vectors.filters import Among, Bound, Filter
from levada.nodes.ai._vectors.places import failure_of, raise_for_status, server_url, turn_at
from levada.nodes.ai._vectors.records import VectorRecord
from levada.nodes.ai._vectors.search import SearchSettings
from levada.nodes.ai._vectors.store import ID_FIELD, Match, Store, checked_key, uuid_of
from levada.problems import listing, suggest

_NAME = re.compile(r'(?!\.+$)[^<>:"/\\|?*#%\x00-\x1f]{1,255}')
"""The client puts a name into a URL as it is."""
_NUMBER = re.compile(r"0|[1-9][0-9]{0,19}")
_PAGE = 10_000


class Place(Protocol):
    path: FilePath | None
    url: Trusted | None
    api_key_ref: str | None
    vector_name: str | None
    timeout: float


@contextmanager
def searched(settings: SearchSettings, context: Context) -> Iterator[Store]:
    with opened(settings, settings.index, context, may_create=False) as store:
        yield store


@contextmanager
def opened(place: Place, collection: str, context: Context, may_create: bool) -> Iterator[Store]:
    name = f'the Qdrant collection "{collection}"'
    if not _NAME.fullmatch(collection):
        raise Failure(f'{name} needs a name of at most 255 characters, with none of <>:"/\\|?*#%', "invalid_config")
    with ExitStack() as stack:
        if place.path:
            folder = stack.enter_context(turn_at(place.path, "meta.json", may_create, context))
            with _errors(name):
                client = stack.enter_context(closing(QdrantClient(path=folder)))
        else:
            client = _connected(place, context)
        yield Qdrant(client, name, collection, place.vector_name, may_create)


def _connected(place: Place, context: Context) -> QdrantClient:
    url = server_url(str(place.url), "url", place.api_key_ref is not None)
    options: dict[str, Any] = {
        "headers": {} if place.api_key_ref is None else {"api-key": checked_key(place.api_key_ref)},
        "timeout": math.ceil(place.timeout),
        "event_hooks": {"response": [raise_for_status]},
    }

    @asynccontextmanager
    async def connect() -> AsyncIterator[QdrantClient]:
        # Without `cloud_inference` the client searches every vector for something to embed by itself.
        with closing(QdrantClient(url=url, check_compatibility=False, cloud_inference=True, **options)) as client:
            yield client

    return context.block_on(context.resource(("qdrant", url, place.api_key_ref, place.timeout), connect))


@contextmanager
def _errors(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise failure_of(error.source if isinstance(error, ResponseHandlingException) else error, name) from None


class Qdrant(Store):
    most_records = 256

    def __init__(self, client: QdrantClient, name: str, collection: str, using: str | None, may_create: bool) -> None:
        self.name = name
        self._client = client
        self._collection = collection
        self._using = using
        self._vectors = self._described()
        if self._vectors is None and not may_create:
            with _errors(name):
                hint = suggest(collection, [each.name for each in client.get_collections().collections], "collections")
            raise Failure(f"{name} does not exist; {hint}", "not_found", retryable=False)

    def _described(self) -> models.VectorParams | None:
        with _errors(self.name):
            if not self._client.collection_exists(self._collection):
                return None
            vectors = self._client.get_collection(self._collection).config.params.vectors or {}
        named = vectors if isinstance(vectors, dict) else {"": vectors}
        if found := named.get(self._using or ""):
            return found
        advice = 'leave "vector_name" out' if "" in named else f'set "vector_name" to one of {listing(list(named))}'
        raise Failure(f"{self.name} has no such vector; {advice}", "invalid_config")

    def dimensions(self) -> int | None:
        return self._vectors.size if self._vectors else None

    def check(self, record: VectorRecord) -> None:
        if "text" in record.metadata:
            raise Failure('its "metadata" has a field "text", which is where Qdrant keeps its text; rename it')

    def prepare(self, dimensions: int) -> None:
        if self._vectors:
            return
        vectors = models.VectorParams(size=dimensions, distance=models.Distance.COSINE)
        try:
            with _errors(self.name):
                self._client.create_collection(self._collection, {self._using: vectors} if self._using else vectors)
        except Failure:
            # Another run may have made it meanwhile.
            if self._described() is None:
                raise

    def upsert(self, records: Sequence[VectorRecord]) -> None:
        with _errors(self.name):
            self._client.upsert(self._collection, [self._point(record) for record in records], wait=True)

    def _point(self, record: VectorRecord) -> models.PointStruct:
        key = _point_id(record.id)
        payload = record.metadata | ({} if record.text is None else {"text": record.text})
        if str(key) != record.id:
            payload[ID_FIELD] = record.id
        vector: Any = {self._using: record.vector} if self._using else record.vector
        return models.PointStruct(id=key, vector=vector, payload=payload)

    def ids(self, where: Filter) -> Iterator[str]:
        condition, offset = _translated(where), None
        while True:
            with _errors(self.name):
                points, offset = self._client.scroll(
                    self._collection, condition, _PAGE, offset=offset, with_payload=[ID_FIELD]
                )
            yield from ((point.payload or {}).get(ID_FIELD, str(point.id)) for point in points)
            if offset is None:
                return

    def delete(self, ids: Sequence[str]) -> None:
        with _errors(self.name):
            self._client.delete(self._collection, models.PointIdsList(points=list(map(_point_id, ids))), wait=True)

    def search(self, vector: list[float], top_k: int, where: Filter | None) -> list[Match]:
        condition = _translated(where) if where else None
        with _errors(self.name):
            found = self._client.query_points(
                self._collection, vector, self._using, query_filter=condition, limit=top_k
            )
        is_distance = self._vectors and self._vectors.distance in (models.Distance.EUCLID, models.Distance.MANHATTAN)
        matches = []
        for point in found.points:
            metadata = dict(point.payload or {})
            name = metadata.pop(ID_FIELD, str(point.id))
            text = metadata.pop("text") if isinstance(metadata.get("text"), str) else None
            matches.append(Match(name, -point.score if is_distance else point.score, text, metadata))
        return matches


def _point_id(name: str) -> Any:
    """Qdrant's own ids, whole numbers and UUIDs, stay, so that points which others wrote can be replaced."""
    return int(name) if _NUMBER.fullmatch(name) and int(name) < 2**64 else uuid_of(name)


def _translated(where: Filter) -> models.Filter:
    if not isinstance(where, Among | Bound):
        parts: list[Any] = [_translated(part) for part in where.parts]
        return models.Filter(must=parts) if where.joiner == "and" else models.Filter(should=parts)
    if '"' in where.field:
        raise Failure(f"Qdrant cannot filter by a field with a double quote in its name: {where.field}")
    # Without quotes, dots and brackets would make it a path.
    key = where.field if re.fullmatch(r"[A-Za-z0-9_-]+", where.field) else f'"{where.field}"'
    if isinstance(where, Bound):
        return models.Filter(must=[models.FieldCondition(key=key, range=models.Range(**{where.operator: where.value}))])
    choices: list[Any] = [models.FieldCondition(key=key, **test) for test in _tests(where.values)]
    return models.Filter(must_not=choices) if where.negated else models.Filter(should=choices)


def _tests(values: tuple[Any, ...]) -> Iterator[dict[str, Any]]:
    """A match never finds a float, and a range rounds a large integer."""
    if isinstance(values[0], str):
        yield {"match": models.MatchAny(any=list(values))}
        return
    for value in values:
        if isinstance(value, bool) or (isinstance(value, int) and abs(value) >= 2**53):
            yield {"match": models.MatchValue(value=value)}
        else:
            yield {"range": models.Range(gte=value, lte=value)}
