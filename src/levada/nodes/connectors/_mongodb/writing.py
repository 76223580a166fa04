"""Writing rows so that no attempt doubles what an earlier one wrote.

Each inserted document has an `_id` that is the same in every attempt, and a later attempt leaves out those that it
finds. An upsert or a replacement comes to the same however often it is made.
"""

import os
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING, Any

import bson
import pymongo
from bson import json_util
from bson.binary import UUID_SUBTYPE, Binary
from bson.raw_bson import RawBSONDocument
from pymongo import InsertOne, UpdateOne, errors
from pymongo.asynchronous.client_session import AsyncClientSession

from levada.node import Context, Failure, Record, Table
from levada.nodes.connectors._mongodb.connection import Collection, collection_of, failure_of
from levada.nodes.connectors._mongodb.documents import EXACT
from levada.nodes.connectors._mongodb.staging import Change, Staged, as_bytes

if TYPE_CHECKING:
    from levada.nodes.connectors.mongodb_writer import MongodbWriter

TRANSACTION_ROWS = {"insert": 100_000, "upsert": 10_000}
TRANSACTION_BYTES = 16 * 2**20
"""The server ends a transaction that takes a minute, or outgrows its cache."""
_NOT_IN_A_TRANSACTION = 263
_TIDY_SECONDS = 2


async def write(step: "MongodbWriter", rows: Sequence[Any], context: Context) -> Record:
    if isinstance(rows, Table) and step.mode == "insert":
        # After a crash a join may give its rows in another order, and so with other ids.
        rows = table = context.notes.get("rows") or rows
        await context.in_thread(table.spool)
        context.note("rows", table)
    try:
        return await _write(step, rows, context)
    except Failure:
        # The flow may be mended before it is resumed.
        context.note("rows", None)
        raise


async def _write(step: "MongodbWriter", rows: Sequence[Any], context: Context) -> Record:
    earlier = context.notes.get("began")
    first_id = earlier["first_id"] if earlier else _first_id()
    staged = await context.in_thread(lambda: Staged(step, rows, first_id, context))
    is_unchanged = not earlier or earlier["digest"] == staged.digest
    async with collection_of(step, context) as collection, _session(collection, context) as session:
        if not collection.write_concern.acknowledged:
            raise Failure('"connection_ref" says w=0, which would hide rejected rows; leave it out', "invalid_config")
        context.note("began", {"first_id": first_id, "digest": staged.digest if is_unchanged else None})
        await context.commit()
        attempt = _Attempt(step.mode, staged, session, context, is_repeat=bool(earlier), is_unchanged=is_unchanged)
        await (attempt.replace(collection) if step.mode == "replace" else attempt.change(collection))
    return {"rows": staged.count, "collection": collection.full_name, "mode": step.mode}


def _first_id() -> int:
    """As in any ObjectId, the time comes first. The top bit of the rest is clear, to leave room for counting."""
    return int(time.time()) << 64 | int.from_bytes(os.urandom(8)) >> 1


@asynccontextmanager
async def _session(collection: Collection, context: Context) -> AsyncIterator[AsyncClientSession]:
    """The server goes on with a write, and keeps a transaction open, when the client has gone: so these are ended."""
    client = collection.database.client

    async def end(identity: bytes) -> None:
        with suppress(errors.PyMongoError), pymongo.timeout(_TIDY_SECONDS):
            await client.admin.command("killSessions", [{"id": Binary(identity, UUID_SUBTYPE)}])
            # Another step may be lent the session next.
            context.note("session", None)

    await client.admin.command("ping")
    if left := context.notes.get("session"):
        await end(left)
    async with client.start_session() as session:
        identity = bytes(session.session_id["id"])
        context.note("session", identity)
        try:
            yield session
        except BaseException:
            await end(identity)
            raise


class _Attempt:
    def __init__(
        self,
        mode: str,
        staged: Staged,
        session: AsyncClientSession,
        context: Context,
        *,
        is_repeat: bool,
        is_unchanged: bool,
    ) -> None:
        self._mode, self._staged, self._session, self._context = mode, staged, session, context
        self._is_repeat, self._is_unchanged = is_repeat, is_unchanged

    async def change(self, collection: Collection) -> None:
        """In one transaction, where the server, the collection and the size allow."""
        servers = collection.database.client.topology_description.known_servers
        has_transactions = any(server.server_type_name != "Standalone" for server in servers)
        is_small = self._staged.count <= TRANSACTION_ROWS[self._mode] and self._staged.size <= TRANSACTION_BYTES
        if has_transactions and is_small and self._staged.count > 1:
            try:
                return await self._session.with_transaction(lambda _: self._send(collection))
            except errors.OperationFailure as error:
                if error.code != _NOT_IN_A_TRANSACTION:
                    raise
        return await self._send(collection)

    async def replace(self, collection: Collection) -> None:
        """`$out` swaps the documents in at once, and keeps the collection's indexes and validator."""
        scratch = collection.database[f"levada_{self._staged.made_id(0)}"]
        try:
            await scratch.drop(self._session)
            await self._send(scratch)
            await scratch.aggregate([{"$out": collection.name}], self._session)
        finally:
            with suppress(errors.PyMongoError), pymongo.timeout(_TIDY_SECONDS):
                await scratch.drop()

    async def _send(self, collection: Collection) -> None:
        batches = self._staged.batches()
        while batch := await self._context.in_thread(lambda: next(batches, None)):
            if self._is_repeat and self._mode == "insert":
                batch = await self._not_yet_in(collection, batch)
            try:
                if batch:
                    await collection.bulk_write(list(map(self._request, batch)), session=self._session)
            except errors.BulkWriteError as error:
                raise self._rejection(error.details, batch) from None

    def _request(self, change: Change) -> Any:
        body = RawBSONDocument(change.body)
        return (
            UpdateOne(RawBSONDocument(change.match), body, upsert=True) if self._mode == "upsert" else InsertOne(body)
        )

    async def _not_yet_in(self, collection: Collection, batch: list[Change]) -> list[Change]:
        """A row whose own `_id` another document has is left in, for the server to reject."""
        ids = [bson.decode(change.match, EXACT)["_id"] for change in batch]
        found = collection.find({"_id": {"$in": ids}}, session=self._session)
        stored = {as_bytes({"_id": document["_id"]}): document async for document in found}
        due = []
        for change, identity in zip(batch, ids, strict=True):
            if (document := stored.get(change.match)) is None:
                due.append(change)
            elif identity != self._staged.made_id(change.position):
                due += [] if _is_same(document, change) else [change]
            elif not (self._is_unchanged or _is_same(document, change)):
                message = f"row {change.position + 1} is not the one that an earlier attempt inserted as {identity}"
                hint = f"remove the documents with an _id from {self._staged.made_id(0)} on that it wrote, and resume"
                raise Failure(f"{message}; {hint}", "source_changed")
        return due

    def _rejection(self, details: Any, batch: list[Change]) -> Exception:
        [first, *_] = details["writeErrors"] or details["writeConcernErrors"]
        error = errors.OperationFailure(first["errmsg"], first["code"])
        if "index" not in first or error.code == _NOT_IN_A_TRANSACTION:
            return error
        position = batch[first["index"]].position
        is_whole = self._session.in_transaction or self._mode == "replace" or not position
        left = (
            "this attempt wrote nothing" if is_whole else "the rows before it are written, and a resume goes on from it"
        )
        reason = json_util.dumps(first["errInfo"].get("details")) if "errInfo" in first else ""
        message = f"MongoDB rejected row {position + 1}: {first['errmsg']} {reason[:500]}".strip()
        failure = failure_of(error)
        code = "invalid_data" if failure.code == "invalid_config" else failure.code
        return Failure(f"{message}; {left}", code, retryable=failure.retryable)


def _is_same(document: Record, change: Change) -> bool:
    """Bytes tell for NaN, and values where the server has put the fields in another order."""
    return as_bytes(document) == change.body or document == bson.decode(change.body, EXACT)
