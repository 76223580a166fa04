"""A scripted model on loopback, which speaks the APIs of OpenAI and of Anthropic.

def test_it(model, run_flow):                      # from services.scripted_model import model
    model.says("Lima", Says("Nair", ending="cut"), refusal(429), lambda request: prompt_of(request).upper())
    ...  # config: {base_url: model.base_url, model: m}, with either provider
    assert model.prompts == [...]                  # model.bodies has the requests whole
"""

import base64
import zlib
from array import array
from dataclasses import dataclass, field
from json import dumps

import pytest
from http_server import Reply, Server

_FINISH_REASONS = {"done": "stop", "cut": "length", "refused": "content_filter"}
_STOP_REASONS = {"done": "end_turn", "cut": "max_tokens", "refused": "refusal"}


@dataclass
class Says:
    text: str = ""
    calls: list = field(default_factory=list)
    """Pairs of a tool's name and its arguments. Their ids are call_0, call_1 and so on."""
    ending: str = "done"
    """`done`, `cut`, `refused`, or a word of the API's own."""
    tokens: tuple = (3, 2)
    delay: float = 0

    def as_openai(self, name):
        calls = [
            {"id": f"call_{n}", "type": "function", "function": {"name": tool, "arguments": _as_json(arguments)}}
            for n, (tool, arguments) in enumerate(self.calls)
        ]
        message = {"role": "assistant", "content": self.text or None} | ({"tool_calls": calls} if calls else {})
        reason = "tool_calls" if calls and self.ending == "done" else _FINISH_REASONS.get(self.ending, self.ending)
        taken, given = self.tokens
        return {
            "object": "chat.completion",
            "model": name,
            "choices": [{"index": 0, "message": message, "finish_reason": reason}],
            "usage": {"prompt_tokens": taken, "completion_tokens": given, "total_tokens": taken + given},
        }

    def as_anthropic(self, name):
        calls = [
            {"type": "tool_use", "id": f"call_{n}", "name": tool, "input": arguments}
            for n, (tool, arguments) in enumerate(self.calls)
        ]
        reason = "tool_use" if calls and self.ending == "done" else _STOP_REASONS.get(self.ending, self.ending)
        return {
            "type": "message",
            "role": "assistant",
            "model": name,
            "content": ([{"type": "text", "text": self.text}] if self.text else []) + calls,
            "stop_reason": reason,
            "usage": {"input_tokens": self.tokens[0], "output_tokens": self.tokens[1]},
        }


def _as_json(arguments):
    return arguments if isinstance(arguments, str) else dumps(arguments)


def refusal(status, message="No.", code=None, headers=None):
    """An error, in the shape that both APIs share."""
    return Reply({"type": "error", "error": {"type": "error", "message": message, "code": code}}, status, headers or {})


def prompt_of(request):
    """The content of the last message."""
    return request.json["messages"][-1]["content"]


def vector_of(text, size=4):
    """Numbers that depend on the text alone, and that 32 bits hold exactly."""
    return [zlib.crc32(f"{place}{text}".encode()) % 256 / 256 for place in range(size)]


class ScriptedModel(Server):
    """Until it is scripted, it repeats each prompt and embeds with `vector_of`."""

    def __init__(self, tls=None):
        super().__init__(tls)
        self.base_url = f"{self.url}/v1"
        self.says(prompt_of)
        self.embeds(vector_of)

    def says(self, *turns):
        """In turn, and the last from then on: text, a `Says`, a `Reply`, or a function of the request giving one."""
        replies = [lambda request, turn=turn: _chat_reply(turn, request) for turn in turns]
        self.on("/v1/chat/completions", *replies)
        self.on("/v1/messages", *replies)

    def embeds(self, *turns):
        """In turn, and the last from then on: a `Reply`, or a function from a text and a size to its vector."""
        self.on("/v1/embeddings", *(lambda request, turn=turn: _embeddings_reply(turn, request) for turn in turns))

    @property
    def bodies(self):
        return [request.json for request in self.requests]

    @property
    def prompts(self):
        return [prompt_of(request) for request in self.requests if request.path != "/v1/embeddings"]


def _chat_reply(turn, request):
    turn = turn(request) if callable(turn) else turn
    if isinstance(turn, Reply):
        return turn
    says = Says(turn) if isinstance(turn, str) else turn
    render = says.as_anthropic if request.path == "/v1/messages" else says.as_openai
    return Reply(render(request.json["model"]), delay=says.delay)


def _embeddings_reply(turn, request):
    if isinstance(turn, Reply):
        return turn
    body = request.json
    vectors = [turn(text, body.get("dimensions", 4)) for text in body["input"]]
    if body.get("encoding_format") == "base64":
        vectors = [base64.b64encode(array("f", vector)).decode() for vector in vectors]
    data = [{"object": "embedding", "index": index, "embedding": vector} for index, vector in enumerate(vectors)]
    return Reply({"object": "list", "model": body["model"], "data": data, "usage": {"prompt_tokens": len(vectors)}})


@pytest.fixture
def model():
    with ScriptedModel() as server:
        yield server
