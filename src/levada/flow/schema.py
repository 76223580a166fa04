"""The JSON Schema of flow files, for editors."""

from typing import Any

from levada.flow.catalog import every_node
from levada.flow.syntax import FlowKeys, StepKeys
from levada.node.docs import entry
from levada.node.groups import group_of

_TEMPLATE = {"type": "string", "pattern": r"\{\{|^secret:"}


def flow_schema() -> dict[str, Any]:
    steps = {"type": "object", "additionalProperties": {"$ref": "#/$defs/step"}}
    nodes = [entry(node) for node in every_node()]
    step: dict[str, Any] = group_of(StepKeys).schema() | {
        "required": ["type"],
        "allOf": [_settings_if_chosen(node) for node in nodes],
    }
    step["properties"]["steps"] |= steps
    step["properties"]["type"] = {
        "anyOf": [*({"const": node["type"], "description": node["summary"]} for node in nodes), {"type": "string"}]
    }
    flow: dict[str, Any] = group_of(FlowKeys).schema() | {"required": ["steps"]}
    flow["properties"]["steps"] = flow["properties"]["on_failure"]["properties"]["steps"] = steps
    head = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "A Levada flow"}
    return head | flow | {"$defs": {"step": step}}


def _settings_if_chosen(node: dict[str, Any]) -> dict[str, Any]:
    return {
        "if": {"properties": {"type": {"const": node["type"]}}, "required": ["type"]},
        "then": {"properties": {"config": _with_templates(node["settings"])}},
    }


def _with_templates(schema: dict[str, Any]) -> dict[str, Any]:
    """The same schema, in which a template may stand for any part."""

    def part(inner: dict[str, Any]) -> dict[str, Any]:
        notes = {key: inner[key] for key in ("description", "default") if key in inner}
        return notes | {"anyOf": [_with_templates(inner), _TEMPLATE]}

    schema = dict(schema)
    if "properties" in schema:
        schema["properties"] = {name: part(inner) for name, inner in schema["properties"].items()}
    if "anyOf" in schema:
        schema["anyOf"] = [_with_templates(option) for option in schema["anyOf"]]
    for key in ("items", "additionalProperties"):
        if schema.get(key):
            schema[key] = part(schema[key])
    return schema
