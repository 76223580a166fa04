"""Weaviate: the schema through REST, and objects through gRPC."""

import math
import re
import warnings
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

# Importing the client turns on every warning, for the whole process.
with warnings.catch_warnings():
    from weaviate import WeaviateAsyncClient
    from weaviate.classes.config import Configure, Property, StopwordsPreset
    from weaviate.classes.data import DataObject
    from weaviate.classes.query import Filter as Where
    from weaviate.exceptions import UnexpectedStatusCodeError

from levada.node import Context, Failure, Record
from levada.nodes.ai._vectors import overflow, weaviate_client
from levada.nodes.ai._vectors.filters import Filter
from levada.nodes.ai._vectors.records import VectorRecord, shown
from levada.nodes.ai._vectors.remote import Remote
from levada.nodes.ai._vectors.store import ID_FIELD, Match, Store, checked_key, uuid_of
from levada.nodes.ai._vectors.weaviate_schema import Schema, passes
from levada.problems import listing, suggest

if TYPE_CHECKING:
    from levada.nodes.ai._vectors.search import SearchSettings
    from levada.nodes.ai.weaviate_insert import WeaviateInsert

    Place = SearchSettings | WeaviateInsert

_NAME = re.compile("[A-Za-z][_0-9A-Za-z]{0,254}")
_MOST_RESULTS = 10_000
"""How far one query can be paged, unless the server was told otherwise."""
_PAGE = 200


class Weaviate(Store):
    most_records = 500
    most_bytes = 4_000_000
    """A message may have 10 MB, and a value may be sent both as a property and as JSON."""

    def __init__(self, client: WeaviateAsyncClient, name: str, place: "Place", remote: Remote) -> None:
        self.name = remote.name
        self._client, self._place, self._call = client, place, remote.call
        self._collection = client.collections.use(name).with_tenant(place.tenant)
        self._describe()
        self._schema = Schema(self._config.properties if self._config else ())

    def _describe(self) -> None:
        self._config = self._call(self._fetch_config())
        self._vector_name = self._place.vector_name
        if self._config is None:
            return
        if self._config.multi_tenancy_config.enabled != bool(self._place.tenant):
            need = 'has no tenants; drop "tenant"' if self._place.tenant else 'has tenants; name one in "tenant"'
            raise Failure(f"{self.name} {need}", "invalid_config")
        named = list(self._config.vector_config or ())
        if self._vector_name is None and len(named) == 1:
            self._vector_name = named[0]
        elif self._vector_name and self._vector_name not in named:
            advice = suggest(self._vector_name, named, "named vectors")
            raise Failure(f'{self.name} has no vector "{self._vector_name}"; {advice}', "invalid_config")

    async def _fetch_config(self) -> Any:
        try:
            return await self._collection.config.get()
        except UnexpectedStatusCodeError as error:
            if error.status_code != 404:
                raise
            return None

    def require(self) -> None:
        if self._config is None:
            advice = suggest(self._collection.name, self._call(self._client.collections.list_all()), "collections")
            raise Failure(f"{self.name} does not exist; {advice}", "not_found", retryable=False)
        if self._lacks_tenant():
            raise Failure(f'{self.name} has no tenant "{self._place.tenant}"', "not_found", retryable=False)

    def _lacks_tenant(self) -> bool:
        return self._place.tenant is not None and not self._call(self._collection.tenants.exists(self._place.tenant))

    def dimensions(self) -> int | None:
        """The schema does not say, so it takes an object's word."""
        if self._config is None:
            return None
        if self._vector_name is None and self._config.vector_config:
            names = listing(list(self._config.vector_config))
            raise Failure(f'{self.name} has the vectors {names}; choose one with "vector_name"', "invalid_config")
        if self._lacks_tenant():
            return None
        found = self._call(self._collection.query.fetch_objects(limit=1, include_vector=True, return_properties=[]))
        return next((len(one.vector.get(self._vector_name or "default", ())) for one in found.objects), 0) or None

    def check(self, record: VectorRecord) -> None:
        self._schema.admit(record)

    def prepare(self, dimensions: int) -> None:
        if self._config is None:
            self._ensure(self._create(), lambda: self._config is not None)
        for missing in self._schema.missing:
            if not self._has(missing):
                self._ensure(self._collection.config.add_property(missing), partial(self._has, missing))

    def _ensure(self, making: Awaitable[None], is_made: Callable[[], bool]) -> None:
        """Another run may make the same thing meanwhile."""
        try:
            self._call(making)
        except Failure:
            self._describe()
            if not is_made():
                raise
        else:
            self._describe()

    def _has(self, wanted: Property) -> bool:
        return any((one.name, one.data_type) == (wanted.name, wanted.dataType) for one in self._config.properties)

    async def _create(self) -> None:
        await self._client.collections.create(
            self._collection.name,
            properties=self._schema.missing,
            vector_config=Configure.Vectors.self_provided(name=self._vector_name or "default"),
            inverted_index_config=Configure.inverted_index(stopwords_preset=StopwordsPreset.NONE),
            multi_tenancy_config=Configure.multi_tenancy(bool(self._place.tenant), bool(self._place.tenant)),
        )

    def upsert(self, records: Sequence[VectorRecord]) -> None:
        objects = [DataObject(self._schema.properties(one), uuid_of(one.id), self._vector(one)) for one in records]
        for index, error in self._call(self._collection.data.insert_many(objects)).errors.items():
            raise weaviate_client.rejection(self.name, f"the record {shown(records[index].id)}", error.message)

    def _vector(self, record: VectorRecord) -> Any:
        if not record.vector:
            return None
        return {self._vector_name: record.vector} if self._vector_name else record.vector

    def ids(self, where: Filter) -> Iterator[str]:
        return (match.id for match in map(self._match, self._candidates(where)) if passes(where, match.metadata))

    def _candidates(self, where: Filter) -> Iterator[Any]:
        """May give an object twice."""
        fetch, filters = self._collection.query.fetch_objects, self._schema.candidates(where)
        if filters is False:
            return
        if filters is not True:
            for offset in range(0, _MOST_RESULTS, _PAGE):
                yield from (page := self._call(fetch(filters=filters, limit=_PAGE, offset=offset)).objects)
                if len(page) < _PAGE:
                    return
        # Only a cursor goes further, and it takes no filter.
        after = None
        while page := self._call(fetch(limit=_PAGE, after=after)).objects:
            yield from page
            after = page[-1].uuid

    def delete(self, ids: Sequence[str]) -> None:
        done = self._call(self._collection.data.delete_many(Where.by_id().contains_any(list(map(uuid_of, ids)))))
        if done.failed:
            raise Failure(f"{self.name} could not delete {done.failed} stale records", "upstream_error")

    def search(self, vector: list[float], top_k: int, where: Filter | None) -> list[Match]:
        filters = where is None or self._schema.candidates(where)
        if filters is False:
            return []
        limit = top_k
        while True:
            found = self._nearest(vector, limit, None if filters is True else filters)
            matches = [match for match in found if where is None or passes(where, match.metadata)]
            if len(matches) >= top_k or len(found) < limit:
                return matches[:top_k]
            if limit == _MOST_RESULTS:
                reason = f"cannot apply the filter exactly, and too few of its {limit:,} closest objects pass"
                advice = 'filter on indexed properties, whose text has the tokenization "field"'
                raise Failure(f"{self.name} {reason}; {advice}", "limit_exceeded")
            limit = min(limit * 8, _MOST_RESULTS)

    def _nearest(self, vector: list[float], limit: int, filters: Any) -> list[Match]:
        reply = self._call(
            self._collection.query.near_vector(
                vector, limit=limit, filters=filters, target_vector=self._vector_name, return_metadata=["distance"]
            )
        )
        return [self._match(one)._replace(score=self._score(one.metadata.distance or 0.0)) for one in reply.objects]

    def _score(self, distance: float) -> float:
        holder = self._config.vector_config[self._vector_name] if self._vector_name else self._config
        metric = holder.vector_index_config.distance_metric.value
        if metric == "cosine":
            return 1 - distance
        return -math.sqrt(max(distance, 0)) if metric == "l2-squared" else -distance

    def _match(self, found: Any) -> Match:
        stored: Record = {field: _plain(value) for field, value in found.properties.items() if value is not None}
        text = stored.pop("text") if isinstance(stored.get("text"), str) else None
        return Match(stored.get(ID_FIELD) or str(found.uuid), 0.0, text, overflow.unpacked(stored))


def opened(name: str, place: "Place", context: Context) -> Weaviate:
    if not _NAME.fullmatch(name):
        rule = "a letter, and then letters, digits and underscores"
        raise Failure(f"{shown(name)} cannot name a Weaviate collection, which takes {rule}", "invalid_config")
    where = weaviate_client.addresses(place.url or "", place.grpc_url, place.api_key_ref is not None)
    key = None if place.api_key_ref is None else checked_key(place.api_key_ref)
    remote = Remote(context, f'the Weaviate collection "{name}"', place.timeout, weaviate_client.failure)
    shared = context.resource(
        ("weaviate", place.url, place.grpc_url, key, place.timeout),
        lambda: weaviate_client.connected(where, key, place.timeout),
    )
    return Weaviate(remote.call(shared), name, place, remote)


@contextmanager
def searched(settings: "SearchSettings", context: Context) -> Iterator[Store]:
    store = opened(settings.index, settings, context)
    store.require()
    yield store


def _plain(value: Any) -> Any:
    """A property as JSON has it."""
    if isinstance(value, BaseModel):
        return value.model_dump()
    if isinstance(value, dict):
        return {field: _plain(part) for field, part in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, datetime):
        return value.isoformat().replace("+00:00", "Z")
    return value if isinstance(value, str | int | float | None) else str(value)
