"""Anthropic's Messages."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby

import msgspec
from msgspec import Struct

from levada.node import Record
from levada.nodes.ai._models.conversation import Answer, Message, Question, ToolCall
from levada.nodes.ai._models.schemas import can_be_closed, with_schema

PATH = "/v1/messages"
USUAL_MAX_TOKENS = 8192
"""The API demands a limit, and a model's thinking counts towards it."""

_ENDINGS = {
    **dict.fromkeys(("end_turn", "stop_sequence", "tool_use"), "done"),
    "max_tokens": "cut",
    "model_context_window_exceeded": "overflow",
    "refusal": "refused",
}


class _Block(Struct):
    type: str
    text: str = ""
    id: str = ""
    name: str = ""
    input: Record = {}


class _Usage(Struct):
    input_tokens: int = 0
    output_tokens: int = 0
    cache_creation_input_tokens: int | None = None
    cache_read_input_tokens: int | None = None


class _Reply(Struct):
    content: list[Record]
    stop_reason: str
    model: str | None = None
    usage: _Usage = msgspec.field(default_factory=_Usage)


def body_of(question: Question) -> Record:
    system, schema = question.system, question.schema
    body: Record = {
        "model": question.model,
        "max_tokens": question.max_tokens or USUAL_MAX_TOKENS,
        "messages": list(_turns(question.messages)),
    }
    if schema and (enforced := _enforceable(schema)):
        body["output_config"] = {"format": {"type": "json_schema", "schema": enforced}}
    elif schema is not None:
        system = with_schema(system, schema)
    if system:
        body["system"] = system
    if question.tools:
        body["tools"] = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
            for tool in question.tools
        ]
    return body


def _enforceable(schema: Record) -> Record | None:
    """The client moves the bounds that the API lacks into descriptions, and raises for what it cannot express."""
    from anthropic import transform_schema

    with suppress(ValueError, AssertionError):
        return transform_schema(schema) if can_be_closed(schema) else None
    return None


def _turns(messages: Sequence[Message]) -> Iterator[Record]:
    """The results of one turn's tool calls go back together, as one turn of the user's."""
    for role, group in groupby(messages, lambda message: message.role):
        if role == "tool":
            yield {"role": "user", "content": [_result(message) for message in group]}
        else:
            yield from ({"role": role, "content": message.verbatim or message.text} for message in group)


def _result(message: Message) -> Record:
    result = {"type": "tool_result", "tool_use_id": message.call_id, "content": message.text}
    return result | {"is_error": message.is_error}


def answer_in(reply: bytes, question: Question) -> Answer:
    turn = msgspec.json.decode(reply, type=_Reply)
    blocks, usage = msgspec.convert(turn.content, list[_Block]), turn.usage
    cached = (usage.cache_creation_input_tokens or 0) + (usage.cache_read_input_tokens or 0)
    return Answer(
        text="".join(block.text for block in blocks if block.type == "text"),
        tool_calls=[ToolCall(block.id, block.name, block.input) for block in blocks if block.type == "tool_use"],
        model=turn.model or question.model,
        input_tokens=usage.input_tokens + cached,
        output_tokens=usage.output_tokens,
        ending=_ENDINGS.get(turn.stop_reason, turn.stop_reason),
        verbatim=turn.content,
    )
