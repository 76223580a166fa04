"""Rows as BSON, all of them before any is sent: a row that MongoDB cannot hold then leaves nothing half written."""

from collections.abc import Iterator, Sequence
from hashlib import blake2b
from typing import TYPE_CHECKING, Any, NamedTuple

import bson
from bson.errors import BSONError
from bson.objectid import ObjectId

from levada.data.values import describe
from levada.node import Context, Failure, Record
from levada.nodes.connectors._mongodb.documents import EXACT, to_bson
from levada.problems import suggest

if TYPE_CHECKING:
    from levada.nodes.connectors.mongodb_writer import MongodbWriter

MAX_DOCUMENT_BYTES = 16 * 2**20
BATCH_ROWS = 5000
BATCH_BYTES = 8 * 2**20


class Change(NamedTuple):
    """What one row comes to."""

    position: int
    match: bytes
    """The filter that finds its document."""
    body: bytes
    """The document; or, for an upsert, the update."""


class Staged:
    """A row without `_id` gets `first_id` plus its position, so every attempt gives it the same one."""

    def __init__(self, step: "MongodbWriter", rows: Sequence[Any], first_id: int, context: Context) -> None:
        self._step, self._first_id = step, first_id
        collector, digest = context.collector(), blake2b(digest_size=16)
        self.size = 0
        for position, row in enumerate(rows):
            context.checkpoint()
            try:
                match, body = self._encoded(row, position)
            except Failure as failure:
                raise Failure(f"in row {position + 1}, {failure.message}", failure.code) from None
            except (BSONError, UnicodeError, RecursionError) as error:
                raise Failure(f"row {position + 1} cannot be a document: {str(error)[:200]}") from None
            collector.append([match, body], len(body))
            digest.update(body)
            self.size += len(body)
        self._changes = collector.finish()
        self.count, self.digest = len(self._changes), digest.digest()

    def batches(self) -> Iterator[list[Change]]:
        batch: list[Change] = []
        size = 0
        for position, (match, body) in enumerate(self._changes):
            batch.append(Change(position, match, body))
            size += len(body)
            if len(batch) == BATCH_ROWS or size >= BATCH_BYTES:
                yield batch
                batch, size = [], 0
        if batch:
            yield batch

    def made_id(self, position: int) -> ObjectId:
        return ObjectId((self._first_id + position).to_bytes(12))

    def _encoded(self, row: Any, position: int) -> tuple[bytes, bytes]:
        if not isinstance(row, dict):
            raise Failure(f"there is {describe(row)}, not an object")
        document = to_bson(row, "", self._step.field_types)
        given = document.pop("_id", None)
        if isinstance(given, str) and ObjectId.is_valid(given) and "_id" not in self._step.field_types:
            message = f'"_id" has {describe(given)}, which may stand for an ObjectId'
            raise Failure(f'{message}; say "field_types: {{_id: objectId}}", or "{{_id: string}}"')
        if self._step.mode == "upsert":
            match, body = _upsert(document, given, self._step.key_columns or ["_id"])
        else:
            match = {"_id": self.made_id(position) if given is None else given}
            body = match | document
        encoded = as_bytes(body)
        if len(encoded) > MAX_DOCUMENT_BYTES:
            raise Failure(f"there are {len(encoded):,} bytes, but a document holds 16 MiB", "limit_exceeded")
        return as_bytes(match), encoded


def as_bytes(document: Record) -> bytes:
    return bson.encode(document, codec_options=EXACT)


def _upsert(fields: Record, given_id: Any, keys: list[str]) -> tuple[Record, Record]:
    own_id = {} if given_id is None else {"_id": given_id}
    document = own_id | fields
    for key in keys:
        if document.get(key) is None:
            hint = "it is null" if key in document else suggest(key, document, "fields")
            raise Failure(f'there is no value for the key "{key}"; {hint}')
    for name in fields:
        if "." in name or name.startswith("$"):
            raise Failure(f'the field "{name}" would be taken for a path or an operator by an upsert; rename it')
    return {key: {"$eq": document[key]} for key in keys}, {"$set": fields, "$setOnInsert": own_id}
