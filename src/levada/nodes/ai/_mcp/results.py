"""What a tool takes and gives."""

import json
from typing import Any, NamedTuple

from levada.data.json_schema import complaint, validator_for
from levada.data.values import from_json, to_json, to_json_bytes
from levada.node import Failure, Record

LARGEST_MESSAGE = 64 * 2**20
_MOST_COMPLAINTS = 5


def too_large(server: str) -> Failure:
    return Failure(f"{server} sent a message of more than {LARGEST_MESSAGE >> 20} MiB", "limit_exceeded")


class McpTool(NamedTuple):
    name: str
    description: str
    schema: dict[str, Any]

    def admit(self, arguments: Record) -> Record:
        """The arguments as they are sent."""
        text = to_json_bytes(arguments)
        plain: Record = json.loads(text)
        if plain != from_json(text):
            raise Failure(f'a number for "{self.name}" has more digits than the MCP client sends; pass it as text')
        try:
            errors = list(validator_for(self.schema).iter_errors(plain))[:_MOST_COMPLAINTS]
        except ValueError:
            # Such as one with a pattern that looks ahead. The server checks its arguments in any case.
            return plain
        if errors:
            faults = [": ".join([*map(str, error.instance_path), complaint(error)]) for error in errors]
            raise Failure(f'the arguments do not fit "{self.name}": {"; ".join(faults)}')
        return plain


class McpResult(NamedTuple):
    content: list[Record]
    structured: Any = None
    is_error: bool = False

    @property
    def value(self) -> Any:
        if self.structured is not None:
            return self.structured
        return self.text if all(block["type"] == "text" for block in self.content) else self.content

    @property
    def text(self) -> str:
        if not self.content and self.structured is not None:
            return to_json(self.structured)
        return "\n".join(map(_text_of, self.content))


def _text_of(block: Record) -> str:
    if block["type"] == "text":
        return str(block["text"])
    inner = block.get("resource", block)
    if "data" in inner or "blob" in inner:
        return f"[The tool gave {inner.get('mimeType', 'binary')} data here, which cannot be shown as text.]"
    return to_json(inner)
