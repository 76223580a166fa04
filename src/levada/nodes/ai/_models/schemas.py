"""Which JSON Schemas the providers can enforce without changing what they mean."""

from collections.abc import Iterator
from typing import Any

from levada.data.values import to_json
from levada.node import Record

_STRICT_WORDS = {
    *("type", "properties", "required", "additionalProperties", "items", "anyOf", "enum", "const"),
    *("$defs", "$ref", "title", "description"),
}


def is_strict(schema: Record) -> bool:
    """Whether OpenAI's strict mode takes it: every object closed, and every property required."""
    return all(
        isinstance(part, dict)
        and part.keys() <= _STRICT_WORDS
        and ("type" in part or "anyOf" in part or part.keys() == {"$ref"})
        and (not _is_of(part, "array") or "items" in part)
        and (not _is_of(part, "object") or _is_fixed(part))
        for part in _parts(schema)
    )


def can_be_closed(schema: Record) -> bool:
    """Whether its objects name all their keys. Anthropic forbids any others, which would leave a free object empty."""
    return all(
        isinstance(part, dict) and part.get("$ref") != "#" and (not _is_of(part, "object") or _names_its_keys(part))
        for part in _parts(schema)
    )


def with_schema(system: str | None, schema: Record) -> str:
    """A system prompt that asks in words for what cannot be enforced."""
    return f"{system or ''}\n\nReply with JSON alone, which must fit this JSON Schema:\n{to_json(schema)}".lstrip()


def _is_of(part: Record, kind: str) -> bool:
    kinds = part.get("type")
    return kinds == kind or (isinstance(kinds, list) and kind in kinds)


def _is_fixed(part: Record) -> bool:
    is_closed = part.get("additionalProperties") is False
    return is_closed and "properties" in part and set(part.get("required", ())) == set(part["properties"])


def _names_its_keys(part: Record) -> bool:
    named = set(part.get("properties", ()))
    is_open = part.get("additionalProperties", False) is not False or "patternProperties" in part
    return bool(named) and not is_open and named >= set(part.get("required", ()))


def _parts(schema: Any) -> Iterator[Any]:
    yield schema
    if isinstance(schema, dict):
        inner = [part for word in ("properties", "$defs") for part in schema.get(word, {}).values()]
        inner += [part for word in ("anyOf", "oneOf", "allOf") for part in schema.get(word, ())]
        for part in [*inner, schema["items"]] if "items" in schema else inner:
            yield from _parts(part)
