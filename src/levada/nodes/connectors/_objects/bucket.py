"""`Bucket`: the backend of S3, Cloud Storage and Azure, on obstore."""

import asyncio
import mimetypes
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import obstore

from levada.data.buckets.access import Access
from levada.data.buckets.failures import attempting
from levada.node import Context, Failure
from levada.nodes.connectors._objects.backend import Entry
from levada.nodes.connectors._objects.transfer import for_each

if TYPE_CHECKING:
    from obstore import ObjectMeta
    from obstore.store import ObjectStore

_BLOCK_BYTES = 2**20
_PART_BYTES = 5 * 2**20
_MAX_PARTS = 10_000
_PARTS_AT_ONCE = 4
_ABORT_SECONDS = 3
_NOTE = "multipart"


@asynccontextmanager
async def connected(access: Access, context: Context) -> AsyncIterator["Bucket"]:
    @asynccontextmanager
    async def opened() -> AsyncIterator["ObjectStore"]:
        with attempting("open", access.root):
            store = await asyncio.to_thread(access.open)
        yield store

    for secret in filter(None, access.secrets()):
        context.conceal(secret)
    yield Bucket(await context.resource(access, opened), access, context)


class Bucket:
    """For one attempt of one step. The store, and so its connections, are shared."""

    concurrency = 16

    def __init__(self, store: "ObjectStore", access: Access, context: Context) -> None:
        self._store, self._access, self._context, self._root = store, access, context, access.root
        self._is_repeat = _NOTE in context.notes
        self._large_upload = asyncio.Lock()

    def url(self, key: str) -> str:
        return self._root + key

    async def find(self, key: str) -> Entry | None:
        with attempting("read", self.url(key)), suppress(FileNotFoundError):
            return _entry(await obstore.head_async(self._store, key))
        return None

    async def list(self, start: str, depth: int | None) -> AsyncIterator[Entry]:
        empty, folders = [], set()
        with attempting("list", self.url(start)):
            async for page in self._pages(start, depth):
                for entry in map(_entry, page):
                    folders.add(entry.key.rpartition("/")[0])
                    if entry.size:
                        yield entry
                    elif entry.key.startswith(start):
                        empty.append(entry.key)
        # Consoles mark a folder by an empty object whose key ends in a slash, and obstore drops that slash.
        found: dict[str, Entry | None] = {}

        async def look_up(key: str) -> None:
            found[key] = await self.find(key)

        await for_each(set(empty) - folders, look_up, self.concurrency)
        for entry in filter(None, found.values()):
            yield entry

    async def _pages(self, start: str, depth: int | None) -> AsyncIterator[Sequence["ObjectMeta"]]:
        """obstore lists whole folders only, so one level is listed first if that spares the others."""
        folder, _, name = start.rpartition("/")
        below: Sequence[str] = [folder]
        if name or depth == 0:
            level = await obstore.list_with_delimiter_async(self._store, folder)
            yield level["objects"]
            below = [] if depth == 0 else [each for each in level["common_prefixes"] if each.startswith(start)]
        for each in below:
            async for page in obstore.list(self._store, each, chunk_size=1000):
                yield page

    async def fetch(self, entry: Entry, path: Path) -> None:
        unchanged: Any = {"if_match": f'"{entry.etag}"'} if entry.etag else {}
        with path.open("wb") as file, attempting("read", self.url(entry.key)):
            result = await obstore.get_async(self._store, entry.key, options=unchanged)
            if entry.size <= _BLOCK_BYTES:
                file.write(await result.bytes_async())
                return
            async for block in result.stream(_BLOCK_BYTES):
                await asyncio.to_thread(file.write, block)

    async def put(self, path: Path, key: str) -> None:
        kind, packing = mimetypes.guess_type(key)
        attributes = {"Content-Type": kind if kind and not packing else "application/octet-stream"}
        size = (await asyncio.to_thread(path.stat)).st_size
        with path.open("rb") as file, attempting("write", self.url(key)):
            if size <= _PART_BYTES:
                await obstore.put_async(self._store, key, file.read(), attributes=attributes, use_multipart=False)
                return
            # One at a time, so that memory does not grow with the number of partitions.
            async with self._large_upload, self._leaving_no_parts(key):
                await self._put_parts(file, key, attributes, max(_PART_BYTES, -(-size // _MAX_PARTS)))

    async def _put_parts(self, file: BinaryIO, key: str, attributes: dict[str, str], part_bytes: int) -> None:
        """obstore aborts an upload whose source fails, but not one that is cancelled. So cancelling fails it."""
        is_cancelled = False

        async def parts() -> AsyncIterator[bytes]:
            while not is_cancelled:
                if not (part := await asyncio.to_thread(file.read, part_bytes)):
                    return
                yield part
            raise Failure("the upload was cancelled", "cancelled")

        options: Any = {"attributes": attributes, "chunk_size": part_bytes, "max_concurrency": _PARTS_AT_ONCE}
        upload = asyncio.ensure_future(obstore.put_async(self._store, key, parts(), **options))
        try:
            await asyncio.wait([upload])
        except asyncio.CancelledError:
            is_cancelled = True
            with suppress(Exception):
                await asyncio.wait_for(upload, _ABORT_SECONDS)
            raise
        upload.result()

    @asynccontextmanager
    async def _leaving_no_parts(self, key: str) -> AsyncIterator[None]:
        """The note tells a later attempt that a kill or an outage may have left some."""
        if self._is_repeat:
            await asyncio.to_thread(self._access.drop_uploads, key)
        self._context.note(_NOTE, True)
        await self._context.commit()
        try:
            yield
        except BaseException:
            await asyncio.to_thread(self._access.drop_uploads, key)
            raise

    async def delete(self, key: str) -> None:
        with attempting("delete", self.url(key)), suppress(FileNotFoundError):
            await obstore.delete_async(self._store, key)


def _entry(meta: "ObjectMeta") -> Entry:
    """Azure quotes a tag in a header, but not in a listing."""
    etag = meta["e_tag"]
    return Entry(meta["path"], meta["size"], meta["last_modified"], etag and etag.removeprefix("W/").strip('"'))
