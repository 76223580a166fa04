import asyncio
from collections.abc import Mapping
from functools import partial
from hashlib import sha256
from typing import Annotated, Any

from msgspec import Meta, field

from levada.node import Context, Data, Example, Failure, Outputs, Record
from levada.node.tools import LARGEST_RESULT, result_as_json
from levada.nodes.ai._agent.calls import carry_out
from levada.nodes.ai._agent.replies import noted, recalled, scripted
from levada.nodes.ai._agent.settings import Approvals, FlowEntry, ServerEntry
from levada.nodes.ai._agent.toolbox import Toolbox
from levada.nodes.ai._mcp.server import require_client
from levada.nodes.ai._models import Answer, Message, ModelNode, ToolCall


class Agent(ModelNode, type="agent", effect="read", waits=True):
    """Let a language model call flows and the tools of MCP servers until it has an answer.

    Each reply and each call is journaled, so a retry or a resume goes on from the last. A call may wait for a person.
    """

    prompt: str | None = None
    """The task; by default the input, as JSON unless it is text."""
    system_prompt: str | None = None
    """Instructions that stand above the prompt."""
    flows: list[FlowEntry] = []
    """Flows that it may run."""
    mcp_servers: list[ServerEntry] = []
    """Servers whose tools it may call."""
    approvals: Approvals = field(default_factory=Approvals)
    """For the calls that need an approval: how long a person has, and where the notice goes."""
    max_turns: Annotated[int, Meta(ge=1, le=1000)] = 10
    """Most replies of the model. The step fails unless the last is an answer."""
    max_calls: Annotated[int, Meta(ge=1, le=10_000)] = 50
    """Most calls of tools, of which one reply may ask for several."""

    ports = {
        "out": "The model's answer.",
        "calls": "`{tool, arguments, status, result}` for each call, in order.",
        "usage": "`{input_tokens, output_tokens, model, turns}`.",
    }

    @classmethod
    def check_step(cls, config: Mapping[str, Any], inputs: int, has_body: bool) -> None:
        super().check_step(config, inputs, has_body)
        if not (config.get("flows") or config.get("mcp_servers")):
            raise ValueError('needs tools, under "flows" or "mcp_servers"; llm_completion asks a model without any')
        if config.get("mcp_servers"):
            require_client()
        if isinstance(approvals := config.get("approvals"), Mapping):
            Approvals.check_channel(approvals)

    async def run(self, context: Context, data: Data = None) -> Outputs:
        messages = [Message("user", task := await self._task(context, data))]
        _hold_to(context, task)
        toolbox = Toolbox(context, self.flows, self.mcp_servers)
        replies: list[Answer] = []
        calls: list[Record] = []
        try:
            while True:
                replies.append(reply := await self._reply(context, toolbox, messages, len(replies) + 1))
                if not reply.tool_calls:
                    return Outputs(out=reply.text, calls=calls, usage=_usage(replies))
                self._check_bounds(len(replies), len(calls) + len(reply.tool_calls))
                messages.append(reply.message)
                for call in reply.tool_calls:
                    calls.append(made := await self._call(context, toolbox, call, len(calls) + 1))
                    messages.append(Message("tool", made["result"], call.id, made["status"] != "succeeded"))
        except Failure as failure:
            failure.output = {"calls": calls, "cause": failure.output}
            raise
        finally:
            await toolbox.disconnect()

    async def _task(self, context: Context, data: Any) -> str:
        task = data if self.prompt is None else self.prompt
        if task is None or (isinstance(task, str) and not task.strip()):
            raise Failure('has no task; give it a "prompt" or an input that is not empty')
        text = task if isinstance(task, str) else await context.in_thread(partial(result_as_json, task))
        if text is None:
            raise Failure(f"the input is over {LARGEST_RESULT:,} bytes of JSON; use a loop", "limit_exceeded")
        return text

    async def _reply(self, context: Context, toolbox: Toolbox, messages: list[Message], turn: int) -> Answer:
        name = f"reply {turn}"
        if name not in context.notes:
            await _go_on(context)
            if (mocked := context.mocked("model", messages[-1].text, writes=True)) is not None:
                answer = scripted(mocked.get("out"), self.model)
            else:
                tools = [offer.shown for offer in (await toolbox.offers()).values()]
                answer = await self.llm.chat(context, messages, system=self.system_prompt, tools=tools)
            context.note(name, noted(answer))
            await context.commit()
        return recalled(context.notes[name])

    async def _call(self, context: Context, toolbox: Toolbox, call: ToolCall, number: int) -> Record:
        name = f"call {number}"
        if name not in context.notes:
            await _go_on(context)
            context.note(name, await carry_out(context, toolbox, self.approvals, call, number))
            context.log(f"{name}, of {call.name}: {context.notes[name]['status']}")
        return {"tool": call.name, "arguments": call.arguments, **context.notes[name]}

    def _check_bounds(self, turns: int, calls: int) -> None:
        """Before a reply's calls are made, since the model would never hear how they went."""
        hint = "raise it, and `levada resume --latest` goes on from here"
        if turns >= self.max_turns:
            raise Failure(f'the model has no answer after {turns} turns, its "max_turns"; {hint}', "limit_exceeded")
        if calls > self.max_calls:
            message = f'the model asks for more than {self.max_calls} calls, its "max_calls"; {hint}'
            raise Failure(message, "limit_exceeded")

    examples = [
        Example(
            {
                "model": "gpt-5.4-mini",
                "system_prompt": "You look after the orders of a shop.",
                "flows": [{"path": "find_order.yaml"}, {"path": "refund.yaml", "approval": True}],
            },
            given="Order 7 came broken.",
            out="Order 7 is refunded.",
        ),
        Example(
            {
                "provider": "anthropic",
                "model": "claude-sonnet-4-6",
                "prompt": "Close the tickets that duplicate {{ data.id }}.",
                "mcp_servers": [{"url": "https://tickets.example.com/mcp", "approval": ["close_ticket"]}],
                "approvals": {"timeout_hours": 24},
            },
            given={"id": 12},
            out="I closed ticket 15.",
        ),
    ]


def _hold_to(context: Context, task: str) -> None:
    """A mended flow may set another task, which the replies so far do not answer. To begin anew would repeat calls."""
    digest = sha256(task.encode(errors="surrogatepass")).digest()
    if "reply 1" not in context.notes:
        context.note("task", digest)
    elif context.notes["task"] != digest:
        raise Failure("the task has changed since the agent began on it; start a new run", "source_changed")


async def _go_on(context: Context) -> None:
    """Nothing is asked or called before what led to it is on the disk, nor once the run has failed."""
    await context.commit()
    if context.halted:
        raise asyncio.CancelledError


def _usage(replies: list[Answer]) -> Record:
    tokens = {kind: sum(getattr(reply, kind) for reply in replies) for kind in ("input_tokens", "output_tokens")}
    return tokens | {"model": replies[-1].model, "turns": len(replies)}
