"""`Toolbox`: an agent's flows and the tools of its MCP servers, under the names that the model knows."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from levada.node import Child, Context, Failure, Record
from levada.node.tools import LARGEST_RESULT, name_for_models, result_as_json
from levada.nodes.ai._agent.settings import FlowEntry, ServerEntry
from levada.nodes.ai._models import Tool
from levada.problems import suggest

if TYPE_CHECKING:
    from levada.nodes.ai._mcp.connection import Connection

_FOR_A_PERSON = {"cancelled", "invalid_config", "missing_dependency", "missing_secret", "not_mocked"}
_FOR_A_PERSON |= {"not_resumable", "outcome_unknown"}
"""Failures of a flow that no other call could mend, or after which another might do harm."""


def outcome(text: str | None, status: str = "succeeded") -> Record:
    """How a call went, and what the model is told."""
    if text is None or len(text) > LARGEST_RESULT:
        text = f"The call {status}, but its result is over {LARGEST_RESULT:,} characters and cannot be shown."
    return {"status": status, "result": text}


class Offer(NamedTuple):
    shown: Tool
    needs_approval: bool
    admit: Callable[[Record], Any]
    """Gives what the tool is called with, or raises `Failure`."""
    call: Callable[[str, Any], Awaitable[Record]]
    """Takes the name of the call in the journal, and gives an `outcome`."""


class Toolbox:
    """A server is connected when it is needed, and let go before any wait."""

    def __init__(self, context: Context, flows: Sequence[FlowEntry], servers: Sequence[ServerEntry]) -> None:
        self._context = context
        self._servers = servers
        self._connections: dict[int, Connection] = {}
        self._offers: dict[str, Offer] = {}
        self._is_complete = False
        self._add(map(self._offer_of, flows))

    async def offers(self) -> dict[str, Offer]:
        if not self._is_complete:
            for position in range(len(self._servers)):
                self._add(await self._offers_of(position))
            self._is_complete = True
        return self._offers

    async def find(self, name: str) -> Offer | None:
        return self._offers.get(name) or (await self.offers()).get(name)

    async def disconnect(self) -> None:
        connections, self._connections = self._connections.values(), {}
        for connection in connections:
            connection.start_closing()
        for connection in connections:
            await connection.close()

    def _add(self, offers: Iterable[Offer]) -> None:
        for offer in offers:
            if self._offers.setdefault(offer.shown.name, offer) is not offer:
                hint = 'give a flow another "name", or a server a "prefix"'
                raise Failure(f'two tools are named "{offer.shown.name}"; {hint}', "invalid_config")

    def _offer_of(self, entry: FlowEntry) -> Offer:
        flow = self._context.flow_tool(entry.path.path)
        shown = Tool(entry.name or flow.name, flow.description, flow.schema)

        async def call(name: str, input: Any) -> Record:
            if flow.waits:
                await self.disconnect()
            child = Child(entry.path.path, input, name=f"run of {name}")
            return await self._mocked(shown.name, input, writes=False) or await self._run(child)

        return Offer(shown, entry.approval, flow.admit, call)

    async def _run(self, child: Child) -> Record:
        try:
            output = await self._context.run_flow(child)
        except Failure as failure:
            return _failed(failure)
        return await self._succeeded(output)

    async def _offers_of(self, position: int) -> list[Offer]:
        server, connection = self._servers[position], await self._connection(position)
        tools = await connection.tools()
        guarded = server.approval if isinstance(server.approval, list) else []
        # A slip in a name under `approval` would leave a tool unguarded.
        for name in (*(server.tools or ()), *guarded):
            if name not in tools:
                message = f'{connection.name} has no tool "{name}"; {suggest(name, tools, "tools")}'
                raise Failure(message, "invalid_config")
        offers = []
        for tool in (tools[name] for name in dict.fromkeys(server.tools or tools)):
            shown = Tool(name_for_models((server.prefix or "") + tool.name), tool.description, tool.schema)
            call = partial(self._call_server, position, tool.name, shown.name)
            offers.append(Offer(shown, server.approval is True or tool.name in guarded, tool.admit, call))
        return offers

    async def _call_server(self, position: int, tool: str, shown_as: str, name: str, arguments: Record) -> Record:
        if mocked := await self._mocked(shown_as, arguments, writes=True):
            return mocked
        connection = await self._connection(position)

        async def send() -> Record:
            result = await connection.call(tool, arguments, f"{self._context.key}-{name.replace(' ', '-')}")
            return outcome(result.text, "failed" if result.is_error else "succeeded")

        sent = await self._context.write(f"result of {name}", send)
        return sent or outcome("The call was made, but its result was lost. Do not repeat it.")

    async def _connection(self, position: int) -> "Connection":
        if position not in self._connections:
            self._connections[position] = await self._servers[position].connect(self._context)
        return self._connections[position]

    async def _mocked(self, tool: str, input: Any, writes: bool) -> Record | None:
        try:
            mocked = self._context.mocked(tool, input, writes)
        except Failure as failure:
            return _failed(failure)
        return None if mocked is None else await self._succeeded(mocked.get("out"))

    async def _succeeded(self, output: Any) -> Record:
        is_text = isinstance(output, str) and output
        return outcome(output if is_text else await self._context.in_thread(partial(result_as_json, output)))


def _failed(failure: Failure) -> Record:
    if failure.code in _FOR_A_PERSON:
        raise failure
    return outcome(failure.message, "failed")
