"""Reading documents, a batch at a time."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any
from uuid import UUID

import bson
from bson.errors import InvalidId
from bson.objectid import ObjectId
from bson.timestamp import Timestamp

from levada.node import Context, Failure, Record
from levada.nodes.connectors._cursor import Cursor
from levada.nodes.connectors._mongodb.connection import Collection, collection_of
from levada.nodes.connectors._mongodb.documents import EXACT, decoding, is_wrapper, to_bson, unwrapped
from levada.nodes.connectors._mongodb.query import built
from levada.problems import suggest

if TYPE_CHECKING:
    from levada.nodes.connectors.mongodb_reader import MongodbReader

BATCH_DOCUMENTS = 10_000
_PACKED: dict[type, Any] = {
    ObjectId: (lambda value: ObjectId(value).binary, ObjectId),
    UUID: (lambda value: UUID(str(value)).bytes, lambda packed: UUID(bytes=packed)),
    Timestamp: (lambda value: value.time << 32 | value.inc, lambda packed: Timestamp(*divmod(packed, 2**32))),
}
"""For a cursor of a type that we have no value for: to a value in the same order, and back."""


class Read:
    def __init__(self, step: "MongodbReader", context: Context) -> None:
        self._step, self._context = step, context
        self._filter = built(step.filter, ("filter",), is_filter=True)
        self._projection = built(step.projection, ("projection",), is_filter=False) or None
        self._pipeline = built(step.pipeline, ("pipeline",), is_filter=False)

    async def documents(self) -> Sequence[Record]:
        async with collection_of(self._step, self._context) as collection:
            if self._step.incremental:
                found = await self._new(collection, self._step.incremental)
            else:
                found = await self._all(collection, {})
            if not len(found):
                await _check_exists(collection)
            return found

    async def _new(self, collection: Collection, field: str) -> Sequence[Record]:
        cursor = Cursor(self._context, field)
        async with await self._open(collection, {}, {field: -1}, 1) as batches:
            last = [document async for batch in batches for document in bson.decode_all(batch, EXACT)]
        if not last:
            return []
        top = _at(last[0], field)
        pack, unpack = _PACKED.get(type(top), (None, partial(to_bson, path=field, types={})))
        # What changes during the read gets a value above `top`, and waits for the next run: else it could move the
        # cursor past a change to a document that the read had passed. Put as negations, the bounds let through what
        # has no value or one of another type, for the cursor to refuse.
        bounds = [{"$gt": top}]
        try:
            bounds += [] if cursor.since is None else [{"$lt": unpack(cursor.since)}]
        except (TypeError, ValueError, InvalidId):
            raise _mixed(field) from None
        rows = await self._all(collection, {"$and": [{field: {"$not": bound}} for bound in bounds]})
        return await self._context.in_thread(lambda: cursor.advance(rows, partial(_cursor_value, field, pack)))

    async def _all(self, collection: Collection, bounds: Record) -> Sequence[Record]:
        collector, options = self._context.collector(), decoding(self._step.extended_json)

        def collect(batch: bytes) -> None:
            documents = bson.decode_all(batch, options)
            for document in documents:
                collector.append(document, len(batch) // len(documents))

        async with await self._open(collection, bounds, self._step.sort, self._step.limit) as batches:
            async for batch in batches:
                await self._context.in_thread(partial(collect, batch))
        return await self._context.in_thread(collector.finish)

    async def _open(self, collection: Collection, bounds: Record, sort: Record, limit: int | None) -> Any:
        if self._pipeline is None:
            wanted = {"$and": [self._filter, bounds]} if bounds else self._filter
            return collection.find_raw_batches(
                wanted, self._projection, sort=list(sort.items()) or None, limit=limit or 0, batch_size=BATCH_DOCUMENTS
            )
        more = [{name: given} for name, given in (("$match", bounds), ("$sort", sort), ("$limit", limit)) if given]
        return await collection.aggregate_raw_batches([*self._pipeline, *more], batchSize=BATCH_DOCUMENTS)


def _at(document: Any, path: str) -> Any:
    for key in path.split("."):
        document = document.get(key) if isinstance(document, dict) else None
    return document


def _cursor_value(field: str, pack: Any, document: Record) -> Any:
    value = _at(document, field)
    value = unwrapped(value, field) if is_wrapper(value) else value
    if value is None or pack is None:
        return int(value) if isinstance(value, bson.Int64) else value
    try:
        return pack(value)
    except (TypeError, ValueError, AttributeError, InvalidId):
        raise _mixed(field) from None


def _mixed(field: str) -> Failure:
    message = f'"{field}", which "incremental" goes by, has values of more than one type'
    return Failure(f"{message}; if its type has changed, `levada state reset` starts again from the first document")


async def _check_exists(collection: Collection) -> None:
    """The server answers a query of a misspelt collection as it does one of an empty collection."""
    database = collection.database
    names = await database.list_collection_names(authorizedCollections=True)
    if collection.name not in names:
        message = f'the database "{database.name}" has no collection "{collection.name}"'
        raise Failure(
            f"{message}; {suggest(collection.name, sorted(names), 'collections')}", "not_found", retryable=False
        )
