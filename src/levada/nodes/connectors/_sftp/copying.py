"""A file's bytes in either direction, with many requests on their way so that distance costs little."""

import os
from collections.abc import Awaitable, Callable
from pathlib import Path

from asyncssh import SFTPClientFile

from levada.nodes.connectors._objects.transfer import for_each

BYTES_IN_FLIGHT = 4 << 20
MOST_REQUESTS = 128


async def download(remote: SFTPClientFile, path: Path, size: int, heard: Callable[[], None]) -> int:
    """Gives how many of the first `size` bytes there were."""
    received = 0

    async def copy(offset: int, length: int) -> None:
        nonlocal received
        block: bytes = await remote.read(length, offset)
        local.seek(offset)
        received += local.write(block)
        heard()

    with open(path, "wb") as local:  # noqa: ASYNC230 (a block goes to the page cache sooner than to a thread)
        await _in_blocks(size, remote.read_len, copy)
    return received


async def upload(path: Path, remote: SFTPClientFile, heard: Callable[[], None]) -> None:
    async def copy(offset: int, length: int) -> None:
        local.seek(offset)
        await remote.write(local.read(length), offset)
        heard()

    with open(path, "rb") as local:  # noqa: ASYNC230
        await _in_blocks(os.fstat(local.fileno()).st_size, remote.write_len, copy)


async def _in_blocks(size: int, block: int | None, copy: Callable[[int, int], Awaitable[None]]) -> None:
    """`block` is the most that the server takes in one request. They are sent in the order of the file."""
    assert block
    offsets = range(0, size, block)
    requests = min(len(offsets), MOST_REQUESTS, max(BYTES_IN_FLIGHT // block, 1))
    await for_each(offsets, lambda offset: copy(offset, min(block, size - offset)), requests)
