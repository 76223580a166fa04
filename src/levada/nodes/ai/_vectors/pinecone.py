"""Pinecone, through its REST API."""

import asyncio
import math
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from typing import TYPE_CHECKING, Any

import msgspec
from pinecone import AsyncIndex, AsyncPinecone
from pinecone.errors.exceptions import ApiError, NotFoundError, PineconeConnectionError, PineconeError

from levada.node import Context, Failure, Record
from levada.nodes.ai._vectors import overflow
from levada.nodes.ai._vectors.filters import Among, Bound, Filter, Group
from levada.nodes.ai._vectors.places import server_url
from levada.nodes.ai._vectors.records import VectorRecord
from levada.nodes.ai._vectors.remote import Remote, refusal
from levada.nodes.ai._vectors.store import Match, Store, checked_key
from levada.problems import suggest

if TYPE_CHECKING:
    from levada.nodes.ai._vectors.search import SearchSettings
    from levada.nodes.ai.pinecone_write import PineconeWrite

_LONGEST_ID = 512
_MOST_METADATA = 40_960
_PAGE = 100
"""Each record comes with its vector."""
_PAUSE = 0.2


class Pinecone(Store):
    most_bytes = 2_000_000

    def __init__(self, index: AsyncIndex, namespace: str, remote: Remote) -> None:
        self.name = remote.name
        self._index, self._namespace, self._call = index, namespace, remote.call
        self._stats = self._call(index.describe_index_stats())
        self._unseen: tuple[int, list[float]] | None = None
        """The last write's place in the namespace's log, and a vector with which to ask how far reads have come."""
        if self._stats.vector_type == "sparse":
            raise Failure(f"{self.name} holds sparse vectors; name a dense index", "invalid_config")

    def dimensions(self) -> int | None:
        return self._stats.dimension

    def check(self, record: VectorRecord) -> None:
        if not record.id.isascii() or "\0" in record.id or len(record.id) > _LONGEST_ID:
            raise Failure(f"Pinecone takes ids of at most {_LONGEST_ID} ASCII characters, without NUL")
        for field, value in record.metadata.items():
            overflow.check_exact(field, overflow.items(value), "Pinecone")
        if (size := len(msgspec.json.encode(_stored(record)))) > _MOST_METADATA:
            limit = f"{size:,} bytes, and Pinecone takes {_MOST_METADATA:,}"
            raise Failure(f"its text and metadata are {limit}; split the text, or drop fields", "limit_exceeded")

    def upsert(self, records: Sequence[VectorRecord]) -> None:
        vectors = [{"id": record.id, "values": record.vector, "metadata": _stored(record)} for record in records]
        if len(records) > 1 and len(msgspec.json.encode(vectors)) > self.most_bytes - 1000:
            # What is kept as JSON is larger than the writer reckoned.
            self.upsert(records[: len(records) // 2])
            self.upsert(records[len(records) // 2 :])
            return
        reply = self._call(self._index.upsert(vectors=vectors, namespace=self._namespace))
        if reply.upserted_count != len(records):
            raise Failure(f"{self.name} took {reply.upserted_count} of {len(records)} records", "upstream_error")
        if place := _place(reply, "x-pinecone-request-lsn"):
            self._unseen = place, records[0].vector

    def ids(self, where: Filter) -> Iterator[str]:
        if self._unseen:
            self._call(self._catch_up(*self._unseen))
            self._unseen = None
        filter, token = _translated(where), None
        while True:
            page = self._call(
                self._index.fetch_by_metadata(
                    filter=filter, namespace=self._namespace, limit=_PAGE, pagination_token=token
                )
            )
            yield from page.vectors
            if not (token := page.pagination.next if page.pagination else None):
                return

    async def _catch_up(self, place: int, vector: list[float]) -> None:
        """Reads lag behind writes, and would miss the chunks of a version that was written a moment ago."""
        while True:
            reply = await self._index.query(vector=vector, top_k=1, namespace=self._namespace)
            seen = _place(reply, "x-pinecone-max-indexed-lsn")
            # A new namespace tells no place until it can be read.
            if reply.matches if seen is None else seen >= place:
                return
            await asyncio.sleep(_PAUSE)

    def delete(self, ids: Sequence[str]) -> None:
        self._call(self._index.delete(ids=ids, namespace=self._namespace))

    def search(self, vector: list[float], top_k: int, where: Filter | None) -> list[Match]:
        filter = None if where is None else _translated(where)
        reply = self._call(
            self._index.query(
                vector=vector, top_k=top_k, filter=filter, namespace=self._namespace, include_metadata=True
            )
        )
        return [self._match(found.id, found.score, dict(found.metadata or {})) for found in reply.matches]

    def _match(self, name: str, score: float, stored: Record) -> Match:
        text = stored.pop("text") if isinstance(stored.get("text"), str) else None
        if self._stats.metric == "euclidean":
            score = -math.sqrt(max(score, 0))
        return Match(name, score, text, overflow.unpacked(stored))


@contextmanager
def searched(settings: "SearchSettings | PineconeWrite", context: Context) -> Iterator[Store]:
    key, name = checked_key(settings.api_key_ref or ""), settings.index
    host = settings.host and server_url(settings.host, "host", has_key=True)
    remote = Remote(context, f'the Pinecone index "{name}"', settings.timeout, _failure)
    shared = context.resource(
        ("pinecone", key, name, host, settings.timeout), lambda: _connected(key, name, host, settings.timeout)
    )
    yield Pinecone(remote.call(shared), settings.namespace or "", remote)


@asynccontextmanager
async def _connected(key: str, name: str, host: str | None, timeout: float) -> AsyncIterator[AsyncIndex]:
    async with AsyncPinecone(key, timeout=timeout) as project:
        try:
            index = await project.index(name, host=host or "")
        except NotFoundError:
            advice = suggest(name, (await project.indexes.list()).names(), "indexes")
            raise Failure(f'Pinecone has no index "{name}"; {advice}', "not_found", retryable=False) from None
    async with index:
        yield index


def _place(reply: Any, header: str) -> int | None:
    text = reply.response_info.raw_headers.get(header, "")
    return int(text) if text.isdecimal() else None


def _stored(record: VectorRecord) -> Record:
    metadata, text = dict(record.metadata), record.text
    if text is None and isinstance(metadata.get("text"), str):
        text = metadata.pop("text")
    own = {field: value for field, value in metadata.items() if _is_native(field, value)}
    rest = {field: value for field, value in metadata.items() if field not in own or overflow.has_whole_float(value)}
    return own | overflow.packed(rest) | ({} if text is None else {"text": text})


def _is_native(field: str, value: Any) -> bool:
    if field == "text" or field.startswith("$"):
        return False
    if isinstance(value, list):
        return bool(value) and all(isinstance(one, str) for one in value)
    return isinstance(value, str | int | float)


def _translated(where: Filter) -> Record:
    if isinstance(where, Group):
        return {f"${where.joiner}": list(map(_translated, where.parts))}
    if isinstance(where, Bound):
        overflow.check_exact(where.field, [where.value], "Pinecone")
        return {where.field: {f"${where.operator}": where.value}}
    overflow.check_exact(where.field, where.values, "Pinecone")
    terms = tuple(overflow.term(where.field, value) for value in where.values)
    parts = _among(where) + _among(Among(overflow.TERMS_FIELD, terms, where.negated))
    return {"$and" if where.negated else "$or": parts}


def _among(where: Among) -> list[Record]:
    if isinstance(where.values[0], bool):
        # `$in` takes only text and numbers.
        return [{where.field: {"$ne" if where.negated else "$eq": value}} for value in set(where.values)]
    return [{where.field: {"$nin" if where.negated else "$in": list(where.values)}}]


def _failure(error: Exception, name: str) -> Failure | None:
    if isinstance(error, ApiError):
        return refusal(name, error.status_code, error.message, getattr(error, "retry_after", None))
    if isinstance(error, PineconeConnectionError):
        return Failure(f"cannot reach {name}: {error}", "upstream_error")
    if isinstance(error, PineconeError):
        code = "invalid_config" if isinstance(error, ValueError) else "upstream_error"
        return Failure(f"cannot use {name}: {error}", code)
    return None
