"""What is said to a model and what it answers, in one form for all providers.

`msgspec.to_builtins` makes any of these a value for the journal, and `msgspec.convert` brings it back.
"""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from levada.node import Record


class Tool(Struct, frozen=True):
    name: str
    description: str
    parameters: Record
    """The JSON Schema of its arguments, which are an object."""


class ToolCall(Struct, frozen=True):
    id: str
    name: str
    arguments: Record | str
    """Text, as the model wrote it, if that is no JSON object."""


class Message(Struct, frozen=True):
    """`Message("user", text)`, `Message("tool", result, call.id)`, or the `message` of an `Answer`."""

    role: Literal["user", "assistant", "tool"]
    text: str
    call_id: str | None = None
    is_error: bool = False
    """The tool failed, and `text` says why."""
    verbatim: Any = None
    """A model's turn in its provider's form. Its tool calls and signed reasoning must go back unchanged."""


class Question(NamedTuple):
    model: str
    messages: Sequence[Message]
    system: str | None
    schema: Record | None
    tools: Sequence[Tool]
    max_tokens: int | None


class Answer(Struct, frozen=True):
    text: str
    tool_calls: list[ToolCall]
    model: str
    """As the provider names it, often with a version."""
    input_tokens: int
    output_tokens: int
    ending: str
    """`done`, `cut`, `overflow`, `refused`, or the provider's word for anything else. `chat` gives only `done`."""
    verbatim: Any

    @property
    def message(self) -> Message:
        """The model's turn, with which a conversation goes on."""
        return Message("assistant", self.text, verbatim=self.verbatim)

    @property
    def usage(self) -> Record:
        return {"input_tokens": self.input_tokens, "output_tokens": self.output_tokens, "model": self.model}
