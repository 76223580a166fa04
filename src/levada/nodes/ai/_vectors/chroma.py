"""Chroma, embedded or on a server.

Its `Client` asks the server three things before a timeout can be set, and shares embedded stores within a process.
So this uses the `ServerAPI` that it wraps.
"""

import math
import re
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import ExitStack, asynccontextmanager, contextmanager
from typing import Any, Protocol

import msgspec
from chromadb.api import ServerAPI
from chromadb.api.models.Collection import Collection
from chromadb.config import DEFAULT_DATABASE, DEFAULT_TENANT, Settings, System
from chromadb.errors import InvalidArgumentError, NotFoundError

from levada.node import Context, Failure, FilePath, Record, Trusted
from levada.nodes.ai._vectors.chroma_filters import check_field, translated
from levada.nodes.ai._vectors.filters import Filter
from levada.nodes.ai._vectors.places import failure_of, raise_for_status, server_url, turn_at
from levada.nodes.ai._vectors.records import RESERVED, VectorRecord
from levada.nodes.ai._vectors.search import SearchSettings
from levada.nodes.ai._vectors.store import Match, Store, checked_key
from levada.problems import suggest

_EXACT = f"{RESERVED}exact"
"""The fields that Chroma refuses or would round, as JSON."""
_NO_TEXT = f"{RESERVED}no_text"
"""Chroma cannot take a record's text away, only empty it."""
_NAME = re.compile(r"(?!.*\.\.)[A-Za-z0-9][A-Za-z0-9._-]{1,510}[A-Za-z0-9]")
_PAGE = 300
"""The most that Chroma Cloud takes or gives in one request."""


class Place(Protocol):
    path: FilePath | None
    host: Trusted | None
    api_key_ref: str | None
    tenant: str | None
    database: str | None
    timeout: float


@contextmanager
def searched(settings: SearchSettings, context: Context) -> Iterator[Store]:
    with opened(settings, settings.index, context, may_create=False) as store:
        yield store


@contextmanager
def opened(place: Place, collection: str, context: Context, may_create: bool) -> Iterator[Store]:
    name = f'the Chroma collection "{collection}"'
    if not _NAME.fullmatch(collection):
        rule = '3 to 512 letters, digits, ".", "_" or "-", with a letter or a digit at each end'
        raise Failure(f"{name} needs a name of {rule}", "invalid_config")
    with ExitStack() as stack:
        if place.path:
            folder = stack.enter_context(turn_at(place.path, "chroma.sqlite3", may_create, context))
            with _errors(name):
                api = stack.enter_context(
                    _started("rust.RustBindingsAPI", is_persistent=True, persist_directory=folder)
                )
        else:
            api = _connected(place, context)
        scope = {"tenant": place.tenant or DEFAULT_TENANT, "database": place.database or DEFAULT_DATABASE}
        yield Chroma(api, name, collection, scope, may_create)


@contextmanager
def _started(kind: str, **options: Any) -> Iterator[ServerAPI]:
    """What is not set here would be taken from the environment, a login too."""
    quiet = {"anonymized_telemetry": False, "chroma_otel_collection_endpoint": "", "chroma_client_auth_provider": None}
    options |= quiet | {"_env_file": None}
    system = System(Settings(chroma_api_impl=f"chromadb.api.{kind}", **options))
    api = system.instance(ServerAPI)  # type: ignore[type-abstract]
    system.start()
    try:
        yield api
    finally:
        system.stop()


def _connected(place: Place, context: Context) -> ServerAPI:
    url = server_url(str(place.host), "host", place.api_key_ref is not None)
    headers = {}
    if place.api_key_ref is not None:
        key = checked_key(place.api_key_ref)
        # Chroma Cloud reads the first, and a proxy before one's own server usually the second.
        headers = {"X-Chroma-Token": key, "Authorization": f"Bearer {key}"}

    @asynccontextmanager
    async def connect() -> AsyncIterator[ServerAPI]:
        address = {"chroma_server_host": url, "chroma_server_http_port": 0, "chroma_server_ssl_enabled": False}
        with (
            _started("fastapi.FastAPI", chroma_server_headers=headers, **address) as api,
            vars(api)["_session"] as http,
        ):
            http.timeout = place.timeout
            http.event_hooks = {"response": [raise_for_status]}
            yield api

    return context.block_on(context.resource(("chroma", url, place.api_key_ref, place.timeout), connect))


@contextmanager
def _errors(name: str) -> Iterator[None]:
    try:
        yield
    except NotFoundError as error:
        raise Failure(f"cannot use {name}: {error}", "not_found", retryable=False) from None
    except InvalidArgumentError as error:
        raise Failure(f"{name} refused the request: {error}") from None
    except BaseException as error:
        # A damaged folder makes the Rust library panic, which is no `Exception`.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        raise failure_of(error, name) from None


class Chroma(Store):
    most_records = _PAGE

    def __init__(self, api: ServerAPI, name: str, collection: str, scope: dict[str, Any], may_create: bool) -> None:
        self.name = name
        self._api = api
        self._model: Any = None
        self._address: dict[str, Any] = scope | {"name": collection}
        try:
            with _errors(name):
                self._model = api.get_collection(**self._address)
        except Failure as failure:
            if failure.code != "not_found":
                raise
            if not may_create:
                with _errors(name):
                    hint = suggest(
                        collection, [each.name for each in api.list_collections(100, **scope)], "collections"
                    )
                raise Failure(f"{name} does not exist; {hint}", "not_found", retryable=False) from None

    @property
    def _collection(self) -> Any:
        # With no embedding function, Chroma downloads no model.
        return Collection(self._api, self._model, embedding_function=None)

    def dimensions(self) -> int | None:
        return None if self._model is None else self._model.dimension

    def check(self, record: VectorRecord) -> None:
        for field in record.metadata:
            check_field(field)

    def prepare(self, dimensions: int) -> None:
        if self._model is None:
            with _errors(self.name):
                # What has not been synced is indexed again at each opening.
                cosine: Any = {"hnsw": {"space": "cosine", "sync_threshold": 100}}
                self._model = self._api.get_or_create_collection(configuration=cosine, **self._address)

    def upsert(self, records: Sequence[VectorRecord]) -> None:
        """Chroma merges a record into the one that it has, so what that has besides is cleared by name."""
        ids = [record.id for record in records]
        with _errors(self.name):
            old = self._collection.get(ids, include=["metadatas", "documents"])
            fields = dict(zip(old["ids"], old["metadatas"], strict=True))
            with_text = {name for name, text in zip(old["ids"], old["documents"], strict=True) if text is not None}
            texts, metadatas = [], []
            for record in records:
                loses_text = record.text is None and record.id in with_text
                texts.append("" if loses_text else record.text)
                metadata = dict.fromkeys(fields.get(record.id) or ()) | _stored(record.metadata)
                metadatas.append(metadata | {_NO_TEXT: True} if loses_text else metadata or None)
            self._collection.upsert(ids, [record.vector for record in records], metadatas, texts)

    def ids(self, where: Filter) -> Iterator[str]:
        condition, offset = translated(where, in_lists=False), 0
        while True:
            with _errors(self.name):
                page = self._collection.get(where=condition, limit=_PAGE, offset=offset, include=[])["ids"]
            yield from page
            if len(page) < _PAGE:
                return
            offset += _PAGE

    def delete(self, ids: Sequence[str]) -> None:
        with _errors(self.name):
            self._collection.delete(list(ids))

    def search(self, vector: list[float], top_k: int, where: Filter | None) -> list[Match]:
        condition = where and translated(where)
        with _errors(self.name):
            found = self._collection.query([vector], n_results=top_k, where=condition)
        index = self._model.configuration_json.get("hnsw") or self._model.configuration_json.get("spann") or {}
        is_squared_distance = index.get("space", "l2") == "l2"
        columns = (found[column][0] for column in ("ids", "distances", "documents", "metadatas"))
        return [
            _match(name, -math.sqrt(max(distance, 0)) if is_squared_distance else 1 - distance, text, stored or {})
            for name, distance, text, stored in zip(*columns, strict=True)
        ]


def _stored(metadata: Record) -> Record:
    """What filters can see is stored as Chroma's own values, even where the exact one is kept too."""
    stored, exact = {}, {}
    for field, value in metadata.items():
        kinds = set(map(type, value)) if isinstance(value, list) else {type(value)}
        if kinds in ({str}, {bool}, {int}, {float}):
            stored[field] = value
        elif kinds == {int, float}:
            stored[field] = list(map(float, value))
        if field not in stored or float in kinds:
            exact[field] = value
    return stored | {_EXACT: msgspec.json.encode(exact).decode()} if exact else stored


def _match(name: str, score: float, text: str | None, stored: Record) -> Match:
    metadata = {field: value for field, value in stored.items() if field not in (_EXACT, _NO_TEXT)}
    metadata |= msgspec.json.decode(stored.get(_EXACT, "{}"))
    return Match(name, score, None if _NO_TEXT in stored else text, dict(sorted(metadata.items())))
