"""`SftpBackend`: listing, reading and replacing files on a server."""

import asyncio
import posixpath
import stat
import time
from collections.abc import AsyncIterator, Awaitable
from contextlib import suppress
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path

import asyncssh
from asyncssh import SFTPAttrs, SFTPClient, SFTPClientFile

from levada.node import Failure
from levada.nodes.connectors._objects import Entry
from levada.nodes.connectors._objects.transfer import for_each
from levada.nodes.connectors._sftp.copying import download, upload
from levada.nodes.connectors._sftp.session import MISSING, Session

TIDYING_SECONDS = 5
_FILE, _FOLDER = asyncssh.FILEXFER_TYPE_REGULAR, asyncssh.FILEXFER_TYPE_DIRECTORY
_DECLINED = (asyncssh.SFTPOpUnsupported, asyncssh.SFTPPermissionDenied)


class SftpBackend:
    concurrency = 8

    def __init__(self, session: Session, root: str, owner: str, settle: float | None) -> None:
        self._session, self._root = session, root
        self._owner = owner
        """Names the drafts, so that a repeat of a step finds those that a kill left."""
        self._settle = settle
        self._listed_at = 0.0

    def url(self, key: str) -> str:
        return self._root + key

    async def find(self, key: str) -> Entry | None:
        found = await self._look_at(key)
        self._listed_at = time.time()
        return _entry(key, found) if found and found.type == _FILE else None

    async def is_folder(self, key: str) -> bool:
        found = await self._look_at(key or ".")
        return found is not None and found.type == _FOLDER

    async def list(self, start: str, depth: int | None) -> AsyncIterator[Entry]:
        files, folders, level = [], [start[: start.rfind("/") + 1]], 0

        async def scan(folder: str) -> None:
            # Without a bound on the depth, a link to a folder could lead round in a circle.
            for key, found in await self._scan(folder, start, follows_links=depth is not None):
                if found.type == _FILE:
                    files.append(_entry(key, found))
                elif found.type == _FOLDER:
                    folders.append(f"{key}/")

        while folders and (depth is None or level <= depth):
            due, folders, level = folders, [], level + 1
            await for_each(due, scan, self.concurrency)
        self._listed_at = time.time()
        for entry in files:
            yield entry

    async def fetch(self, entry: Entry, path: Path) -> None:
        await self._let_settle(entry)
        async with self._session.using(f"read {self.url(entry.key)}") as client:
            try:
                remote = await client.open(entry.key, "rb")
            except MISSING:
                if "\N{REPLACEMENT CHARACTER}" in entry.key:
                    raise Failure(f"cannot read {self.url(entry.key)}: its name is not UTF-8; rename it") from None
                raise
            size = await download(remote, path, entry.size, self._session.heard)
            now = _entry(entry.key, await remote.stat())
            await remote.close()
        if size != entry.size or now != entry:
            message = f"{self.url(entry.key)} changed while it was being read; it may still be on its way there"
            raise Failure(message, "source_changed", retryable=True)

    async def put(self, path: Path, key: str) -> None:
        name = sha256(f"{self._owner} {key}".encode()).hexdigest()[:32]
        draft = posixpath.join(posixpath.dirname(key), f".{name}.part")
        try:
            async with self._session.using(f"write {self.url(key)}") as client:
                old = await self._replaced(client, key)
                remote = await _create(client, draft, old)
                await upload(path, remote, self._session.heard)
                with suppress(*_DECLINED):
                    await remote.fsync()
                await remote.close()
                await _move(client, draft, key, is_taken=old is not None)
        except BaseException:
            if self._session.has_connected:
                with suppress(Failure, TimeoutError):
                    await asyncio.wait_for(self.delete(draft), TIDYING_SECONDS)
            raise

    async def delete(self, key: str) -> None:
        async with self._session.using(f"remove {self.url(key)}") as client:
            with suppress(*MISSING):
                await client.remove(key)

    async def _look_at(self, key: str) -> SFTPAttrs | None:
        async with self._session.using(f"look at {self.url(key)}") as client:
            return await _stat(client, key)

    async def _scan(self, folder: str, start: str, follows_links: bool) -> "Listing":
        listing: Listing = []
        async with self._session.using(f"list {self.url(folder)}") as client:
            for key, found in await _apart(self._read_folder(client, folder, start)):
                if found.type in (_FILE, _FOLDER):
                    listing.append((key, found))
                    continue
                if (target := await _stat(client, key)) and (follows_links or target.type == _FILE):
                    listing.append((key, target))
                self._session.heard()
        return listing

    async def _read_folder(self, client: SFTPClient, folder: str, start: str) -> "Listing":
        listing: Listing = []
        with suppress(*MISSING):
            async for item in client.scandir(folder or "."):
                self._session.heard()
                key = f"{folder}{item.filename!s}"
                if item.filename not in (".", "..") and key.startswith(start):
                    listing.append((key, item.attrs))
        return listing

    async def _let_settle(self, entry: Entry) -> None:
        """Times are in whole seconds: until that of a file has passed, it can change and seem the same."""
        if self._settle is not None:
            changed_by = min(entry.modified_at.timestamp(), self._listed_at) + 1
            await asyncio.sleep(changed_by + self._settle - time.time())

    async def _replaced(self, client: SFTPClient, key: str) -> SFTPAttrs | None:
        try:
            old = await _stat(client, key)
        except _DECLINED:
            return None  # A drop box may take files and tell nothing.
        if old and old.type == _FOLDER:
            raise Failure(f"cannot write {self.url(key)}: it is a folder", "invalid_config")
        return old


Listing = list[tuple[str, SFTPAttrs]]


async def _apart(reading: Awaitable[Listing]) -> Listing:
    """A `scandir` that is cancelled waits for the server's reply. In a task of its own it ends with the connection."""
    task = asyncio.ensure_future(reading)
    task.add_done_callback(lambda task: task.cancelled() or task.exception())
    await asyncio.wait([task])
    return task.result()


def _entry(key: str, found: SFTPAttrs) -> Entry:
    if found.size is None:
        raise Failure(f'the server does not tell the size of "{key}"', "upstream_error", retryable=False)
    return Entry(key, found.size, datetime.fromtimestamp(found.mtime or 0, UTC))


async def _stat(client: SFTPClient, key: str) -> SFTPAttrs | None:
    try:
        return await client.stat(key)
    except MISSING:
        return None


async def _create(client: SFTPClient, draft: str, old: SFTPAttrs | None) -> SFTPClientFile:
    """With the permissions of the file that it will replace, from its first byte."""
    mode = SFTPAttrs(permissions=stat.S_IMODE(old.permissions) if old and old.permissions else None)
    # A new file, which no request of an earlier attempt that is still on its way can touch.
    with suppress(*MISSING, *_DECLINED, asyncssh.SFTPFailure):
        await client.remove(draft)
    try:
        remote = await client.open(draft, "wb", mode)
    except MISSING:
        await _make_folder(client, posixpath.dirname(draft))
        remote = await client.open(draft, "wb", mode)
    if old:
        # The server's umask has taken some away.
        with suppress(*_DECLINED, asyncssh.SFTPFailure):
            await remote.setstat(mode)
    return remote


async def _make_folder(client: SFTPClient, folder: str) -> None:
    parent = posixpath.dirname(folder)
    if parent not in ("", folder) and not await _stat(client, parent):
        await _make_folder(client, parent)
    try:
        await client.mkdir(folder)
    except (asyncssh.SFTPFailure, asyncssh.SFTPFileAlreadyExists):
        if not await client.isdir(folder):
            raise Failure(f'cannot make the folder "{folder}": a file may have that name', "upstream_error") from None


async def _move(client: SFTPClient, draft: str, key: str, is_taken: bool) -> None:
    """SFTP's own rename replaces nothing. Without OpenSSH's, the old file steps aside for a moment."""
    with suppress(asyncssh.SFTPOpUnsupported):
        await client.posix_rename(draft, key)
        return
    aside = f"{draft}.old"
    if is_taken:
        with suppress(*MISSING):
            await client.remove(aside)
        await client.rename(key, aside)
    try:
        await client.rename(draft, key)
    except BaseException:
        if is_taken:
            with suppress(asyncssh.SFTPError):
                await client.rename(aside, key)
        raise
    with suppress(*MISSING, *_DECLINED, asyncssh.SFTPFailure):
        await client.remove(aside)
