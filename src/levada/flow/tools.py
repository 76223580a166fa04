"""A flow as a tool for a language model, whether an agent's own or one that `levada serve` offers."""

from typing import Any

from levada.flow.model import CheckedFlow
from levada.node.tools import name_for_models


def tool_name(flow: CheckedFlow) -> str:
    return name_for_models(flow.name)


def tool_description(flow: CheckedFlow) -> str:
    return flow.keys.description or f'Runs the flow "{flow.name}".'


def tool_schema(flow: CheckedFlow) -> dict[str, Any]:
    schema = flow.input_schema.schema if flow.input_schema else {"type": "object"}
    if _is_wrapped(flow):
        # With an id of its own, its references still lead to its own parts.
        return {"type": "object", "properties": {"input": {"$id": "urn:levada:input"} | schema}}
    return schema


def input_from(flow: CheckedFlow, arguments: dict[str, Any]) -> Any:
    return arguments.get("input") if _is_wrapped(flow) else arguments


def _is_wrapped(flow: CheckedFlow) -> bool:
    """A tool's arguments are always an object, so any other input is the argument `input`."""
    return flow.input_schema is not None and flow.input_schema.schema.get("type") != "object"
