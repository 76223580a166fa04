"""Running one container to its end."""

import asyncio
import os
import re
import struct
import sys
from collections.abc import AsyncIterable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import aiohttp

from levada.data.values import from_json
from levada.node import Context, Failure, Record
from levada.workers.commands import Completed, Output, together
from levada.workers.guard import Guard

_REMOVAL = str(Path(__file__).with_name("removal.py"))
_FRAME = struct.Struct("!B3xI")
"""Before each piece of output: its stream and its length."""
_STREAMS = {"AttachStdin": True, "AttachStdout": True, "AttachStderr": True, "OpenStdin": True, "StdinOnce": True}


async def run_container(definition: Record, input: AsyncIterable[bytes], pulls: bool, context: Context) -> Completed:
    host = os.environ.get("DOCKER_HOST") or "unix:///var/run/docker.sock"
    if not host.startswith("unix://"):
        raise Failure(f'DOCKER_HOST must be a local socket, unix://PATH, not "{host}"', "invalid_config")
    address = host.removeprefix("unix://")
    try:
        async with aiohttp.ClientSession(
            "http://docker", connector=aiohttp.UnixConnector(address), timeout=aiohttp.ClientTimeout()
        ) as session:
            daemon = _Daemon(session, address, context)
            await daemon.find_image(definition["Image"], pulls)
            return await daemon.run(definition, input)
    except (aiohttp.ClientError, OSError, asyncio.IncompleteReadError) as error:
        message = f"Docker does not answer at {host} ({error}); start it, or set DOCKER_HOST"
        raise Failure(message, "upstream_error") from None


class _Daemon:
    def __init__(self, session: aiohttp.ClientSession, address: str, context: Context) -> None:
        self._session = session
        self._address = address
        self._context = context

    async def find_image(self, image: str, pulls: bool) -> None:
        async with self._session.get(f"/images/{image}/json") as response:
            if response.status != 404:
                return
        if not pulls:
            raise Failure(f'there is no image "{image}" here, and "pull" is off', "not_found", retryable=False)
        self._context.log(f"pulling {image}")
        # Without a tag, Docker would pull every one.
        tagged = image if ":" in image.rpartition("/")[2] else f"{image}:latest"
        progress = await self._post("/images/create", f'pull "{image}"', params={"fromImage": tagged})
        for line in filter(None, progress.splitlines()):
            if error := from_json(line).get("error"):
                raise Failure(f'Docker could not pull "{image}": {error}', "upstream_error")

    async def run(self, definition: Record, input: AsyncIterable[bytes]) -> Completed:
        name = f"levada-{os.urandom(8).hex()}"
        guard = Guard('exec "$@"', sys.executable, "-I", "-S", _REMOVAL, self._address, name)
        may_exist = True
        try:
            try:
                await self._post(
                    "/containers/create", "create the container", params={"name": name}, json=definition | _STREAMS
                )
            except Failure:
                may_exist = False
                raise
            return await self._attend(name, input)
        finally:
            if not may_exist:
                guard.dismiss()
            elif await asyncio.shield(asyncio.to_thread(guard.set_off)):
                self._context.log(f"the container {name} could not be removed", "warning")

    async def _attend(self, name: str, input: AsyncIterable[bytes]) -> Completed:
        stdout, stderr = Output(), Output()
        # After this request the connection carries the container's streams, which no HTTP client expects.
        reader, writer = await asyncio.open_unix_connection(self._address)
        with closing(writer):
            writer.write(
                f"POST /containers/{name}/attach?stream=1&stdin=1&stdout=1&stderr=1 HTTP/1.1\r\n"
                "Host: docker\r\nConnection: Upgrade\r\nUpgrade: tcp\r\n\r\n".encode()
            )
            status = int((await reader.readuntil(b"\r\n\r\n")).split()[1])
            if status >= 400:
                # Podman finds out here what Docker does at the start, such as that the program is missing.
                raise _refusal("start the container", status, await reader.read(65_536))
            await self._post(f"/containers/{name}/start", "start the container")
            await together(_collect(reader, stdout, stderr), beside=_feed(writer, input))
        ended = from_json(await self._post(f"/containers/{name}/wait", "wait for the container"))
        return Completed(bytes(stdout), bytes(stderr), ended["StatusCode"])

    async def _post(self, path: str, purpose: str, **options: Any) -> bytes:
        async with self._session.post(path, **options) as response:
            body = await response.read()
        if response.status >= 400:
            raise _refusal(purpose, response.status, body)
        return body


def _refusal(purpose: str, status: int, body: bytes) -> Failure:
    said = re.search(rb'"message": ?("(?:\\.|[^"\\])*")', body)
    return Failure(
        f"Docker could not {purpose}: {from_json(said[1]) if said else f'status {status}'}", "upstream_error"
    )


async def _collect(reader: asyncio.StreamReader, stdout: Output, stderr: Output) -> None:
    while first := await reader.read(1):
        stream, length = _FRAME.unpack(first + await reader.readexactly(_FRAME.size - 1))
        (stdout if stream == 1 else stderr).add(await reader.readexactly(length))


async def _feed(writer: asyncio.StreamWriter, input: AsyncIterable[bytes]) -> None:
    with suppress(OSError):  # A container need not read its input.
        async for part in input:
            writer.write(part)
            await writer.drain()
        writer.write_eof()
