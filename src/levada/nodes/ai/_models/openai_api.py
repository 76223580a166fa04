"""OpenAI's Chat Completions and Embeddings, as OpenAI and the servers that copy it speak them."""

import re
from array import array
from contextlib import suppress
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from levada.data.values import as_text, from_json
from levada.node import Failure, Record
from levada.nodes.ai._models.conversation import Answer, Message, Question, ToolCall
from levada.nodes.ai._models.schemas import is_strict, with_schema

PATH = "/chat/completions"
EMBED_PATH = "/embeddings"
EMBED_OPTIONS = {"encoding_format": "base64"}

_ENDINGS = {
    **dict.fromkeys(("stop", "eos", "tool_calls", None), "done"),
    "length": "cut",
    "model_length": "overflow",
    "content_filter": "refused",
}
_REASONING_MODEL = re.compile(r"(.*[/:])?(gpt-([5-9]|\d\d(?!-turbo))|o\d)")
"""These refuse `max_tokens`, which is the only name that Ollama and some other servers know."""


class _Function(Struct):
    name: str
    arguments: str | Record = ""


class _Call(Struct):
    id: str
    function: _Function


class _Turn(Struct):
    content: str | None = None
    refusal: str | None = None
    tool_calls: list[_Call] | None = None


class _Choice(Struct):
    message: Record
    finish_reason: str | None = None


class _Usage(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Completion(Struct):
    choices: Annotated[list[_Choice], Meta(min_length=1)]
    model: str | None = None
    usage: _Usage | None = None


class _Embedding(Struct):
    embedding: list[float] | bytes
    index: int = 0


class _Embeddings(Struct):
    data: list[_Embedding]
    usage: _Usage | None = None


def body_of(question: Question) -> Record:
    system, schema = question.system, question.schema
    body: Record = {"model": question.model}
    if schema and schema.get("type") == "object":
        wanted = {"name": "answer", "schema": schema, "strict": is_strict(schema)}
        body["response_format"] = {"type": "json_schema", "json_schema": wanted}
    elif schema is not None:
        system = with_schema(system, schema)
    opening = [{"role": "system", "content": system}] if system else []
    body["messages"] = [*opening, *map(_message, question.messages)]
    if question.tools:
        body["tools"] = [{"type": "function", "function": msgspec.structs.asdict(tool)} for tool in question.tools]
    if question.max_tokens:
        body["max_completion_tokens" if _REASONING_MODEL.match(question.model) else "max_tokens"] = question.max_tokens
    return body


def _message(message: Message) -> Record:
    if message.role == "tool":
        text = f"Error: {message.text}" if message.is_error else message.text
        return {"role": "tool", "tool_call_id": message.call_id, "content": text}
    return {"role": message.role, "content": message.text} | (message.verbatim or {})


def answer_in(reply: bytes, question: Question) -> Answer:
    completion = msgspec.json.decode(reply, type=_Completion)
    choice, usage = completion.choices[0], completion.usage or _Usage()
    turn = msgspec.convert(choice.message, _Turn)
    return Answer(
        text=turn.refusal or turn.content or "",
        tool_calls=[ToolCall(call.id, call.function.name, _arguments(call.function)) for call in turn.tool_calls or ()],
        model=completion.model or question.model,
        input_tokens=usage.prompt_tokens or 0,
        output_tokens=usage.completion_tokens or 0,
        ending="refused" if turn.refusal else _ENDINGS.get(choice.finish_reason, str(choice.finish_reason)),
        verbatim={key: choice.message[key] for key in ("tool_calls", "reasoning_content") if choice.message.get(key)},
    )


def _arguments(function: _Function) -> Record | str:
    text = as_text(function.arguments)
    with suppress(Failure):
        if isinstance(arguments := from_json(text.strip() or "{}"), dict):
            return arguments
    return text


def vectors_in(reply: bytes) -> tuple[list[list[float]], int]:
    """In the order of the texts, with the tokens that they took."""
    embeddings = msgspec.json.decode(reply, type=_Embeddings)
    ordered = (item.embedding for item in sorted(embeddings.data, key=lambda item: item.index))
    vectors = [array("f", vector).tolist() if isinstance(vector, bytes) else vector for vector in ordered]
    return vectors, (embeddings.usage or _Usage()).prompt_tokens or 0
