"""A model's reply in the journal, and as a flow test writes it."""

from decimal import Decimal
from typing import Any

import msgspec

from levada.node import Failure, Record
from levada.nodes.ai._models import Answer, ToolCall


class _Scripted(msgspec.Struct, forbid_unknown_fields=True):
    tool: str
    arguments: Record = {}


def noted(answer: Answer) -> Any:
    return msgspec.to_builtins(answer, builtin_types=(Decimal,))


def recalled(note: Any) -> Answer:
    return msgspec.convert(note, Answer)


def scripted(reply: Any, model: str) -> Answer:
    if isinstance(reply, str):
        return Answer(reply, [], model, 0, 0, "done", None)
    try:
        calls = msgspec.convert(reply if isinstance(reply, list) else [reply], list[_Scripted])
    except msgspec.ValidationError:
        message = "a test's reply for the model must be text, {tool, arguments}, or a list of those calls"
        raise Failure(message, "invalid_config") from None
    return Answer("", [ToolCall(call.tool, call.tool, call.arguments) for call in calls], model, 0, 0, "done", None)
