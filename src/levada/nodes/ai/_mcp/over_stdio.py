"""A server as a child process. The library's own transport would let it outlive an engine that is killed."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from pathlib import Path
from subprocess import PIPE
from typing import IO, Any

import anyio
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp.client.stdio import get_default_environment
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

from levada.node import Failure
from levada.nodes.ai._mcp.results import LARGEST_MESSAGE, too_large
from levada.nodes.ai._mcp.server import McpServer
from levada.workers.commands import HELD_BACK
from levada.workers.guard import Group, ending

GRACE_SECONDS = 2
_KEPT_BYTES = 1000
_NOT_FOUND = (126, 127)


class OverStdio:
    def __init__(self, server: McpServer, folder: Path) -> None:
        self._command = list(server.command or ())
        self._env = get_default_environment() | server.env
        self._folder = folder
        self._group: Group | None = None
        self._printed = b""
        """The last whole lines that were no messages: a secret that is cut in two would not be masked."""
        self._fault: Failure | None = None
        self.name = f'the MCP server "{" ".join(self._command)}"'

    @asynccontextmanager
    async def streams(self) -> AsyncIterator[Any]:
        try:
            pipes = {"stdin": PIPE, "stdout": PIPE, "stderr": PIPE}
            group = self._group = Group([*HELD_BACK, *self._command], self._env, cwd=self._folder, bufsize=0, **pipes)
        except (OSError, ValueError) as error:
            raise Failure(f"{self.name} cannot start: {error}", "invalid_config") from None
        to_client, incoming = anyio.create_memory_object_stream[SessionMessage]()
        outgoing, from_client = anyio.create_memory_object_stream[SessionMessage]()
        async with AsyncExitStack() as stack:
            stack.callback(group.end)
            for closable in (group.leader.stdin, to_client, incoming, outgoing, from_client):
                stack.enter_context(closable)  # type: ignore[arg-type]
            stdout, stderr = await _reader(group.leader.stdout, stack), await _reader(group.leader.stderr, stack)
            stdin, _ = await asyncio.get_running_loop().connect_write_pipe(asyncio.Protocol, group.leader.stdin)
            stdin.write(b"\n")
            for job in (self._receive(stdout, to_client), self._overhear(stderr), _send(from_client, stdin)):
                stack.callback(asyncio.create_task(job).cancel)
            stack.push_async_callback(self._wait_for_exit)
            stack.callback(stdin.close)
            yield incoming, outgoing

    @contextmanager
    def keyed(self, key: str) -> Iterator[None]:
        yield

    def abort(self) -> None:
        if self._group and self._group.leader.returncode is None:
            self._group.kill()

    async def failure(self, is_lost: bool) -> Failure | None:
        """What it knows of why a request went wrong."""
        if self._fault or not is_lost:
            return self._fault
        code = await self._wait_for_exit()
        how = "closed its output" if code is None else ending(code)
        message = f"{self.name} {how}: {self._printed.decode(errors='backslashreplace')}".rstrip().removesuffix(":")
        return (
            Failure(message, "not_found", retryable=False) if code in _NOT_FOUND else Failure(message, "upstream_error")
        )

    async def _wait_for_exit(self) -> int | None:
        assert self._group
        with suppress(TimeoutError):
            async with asyncio.timeout(GRACE_SECONDS):
                # The pause comes first, so that its last words are read.
                while await asyncio.sleep(0.01, True) and self._group.leader.poll() is None:
                    pass
        return self._group.leader.returncode

    async def _receive(self, stdout: asyncio.StreamReader, client: MemoryObjectSendStream[SessionMessage]) -> None:
        with client, suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
            try:
                async for line in stdout:
                    if message := self._parse(line):
                        await client.send(message)
            except ValueError:
                self._fault = too_large(self.name)

    def _parse(self, line: bytes) -> SessionMessage | None:
        try:
            return SessionMessage(jsonrpc_message_adapter.validate_json(line, by_name=False))
        except ValueError:
            self._keep(line)
            return None

    async def _overhear(self, stderr: asyncio.StreamReader) -> None:
        while not stderr.at_eof():
            with suppress(ValueError):
                self._keep(await stderr.readline())

    def _keep(self, line: bytes) -> None:
        self._printed += line
        if len(self._printed) > _KEPT_BYTES:
            self._printed = self._printed[-_KEPT_BYTES:].partition(b"\n")[2]


async def _reader(pipe: IO[bytes] | None, stack: AsyncExitStack) -> asyncio.StreamReader:
    reader = asyncio.StreamReader(LARGEST_MESSAGE)
    transport, _ = await asyncio.get_running_loop().connect_read_pipe(
        lambda: asyncio.StreamReaderProtocol(reader), pipe
    )
    stack.callback(transport.close)
    return reader


async def _send(client: MemoryObjectReceiveStream[SessionMessage], stdin: asyncio.WriteTransport) -> None:
    with suppress(anyio.ClosedResourceError):
        async for sent in client:
            if not stdin.is_closing():
                stdin.write(sent.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n")
