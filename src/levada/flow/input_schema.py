"""A flow's `input`: the JSON Schema that a run's input must fit."""

from typing import Any

from levada.data.values import from_json, to_json_bytes
from levada.node.reading import name_of
from levada.problems import Invalid, Problem

MOST_PROBLEMS = 20


class InputSchema:
    def __init__(self, schema: dict[str, Any]) -> None:
        """Raises `ValueError` for what is no schema."""
        import jsonschema_rs

        self.schema = schema
        try:
            self._validator = jsonschema_rs.validator_for(schema, validate_formats=True, retriever=_refuse)
        except (jsonschema_rs.ValidationError, jsonschema_rs.ReferencingError) as error:
            raise ValueError(str(error).splitlines()[0]) from None

    def admit(self, value: Any) -> Any:
        """The input with its defaults filled in. Raises `Invalid`."""
        if value is None and self.schema.get("type") == "object":
            value = {}
        value = self._with_defaults(value, self.schema)
        as_json = from_json(to_json_bytes(value))
        if self._validator.is_valid(as_json):
            return value
        errors = list(self._validator.iter_errors(as_json))[:MOST_PROBLEMS]
        raise Invalid([Problem(message=_explain(tuple(error.instance_path), error.message)) for error in errors])

    def _with_defaults(self, value: Any, schema: Any) -> Any:
        if not schema or not isinstance(schema, dict):
            return value
        for part in (self._target(schema), *schema.get("allOf", ())):
            value = self._with_defaults(value, part)
        if value is None and schema is self.schema:
            return schema.get("default")
        if isinstance(value, list) and "items" in schema:
            return [self._with_defaults(item, schema["items"]) for item in value]
        if isinstance(value, dict):
            value = dict(value)
            for key, part in schema.get("properties", {}).items():
                if key not in value and isinstance(part, dict) and "default" in (known := self._target(part) | part):
                    value[key] = known["default"]
                if key in value:
                    value[key] = self._with_defaults(value[key], part)
        return value

    def _target(self, schema: dict[str, Any]) -> dict[str, Any]:
        """What a local `$ref` points to."""
        pointer = schema.get("$ref", "")
        if not pointer.startswith("#/"):
            return {}
        target: Any = self.schema
        for key in pointer[2:].split("/"):
            target = target.get(key, {}) if isinstance(target, dict) else {}
        return target if isinstance(target, dict) and "$ref" not in target else {}


def _explain(trail: tuple[str | int, ...], message: str) -> str:
    shown = message if len(message) < 200 else f"{message[:90]} ... {message[-90:]}"
    return f"the input does not fit at {name_of(trail)}: {shown}" if trail else f"the input does not fit: {shown}"


def _refuse(address: str) -> Any:
    raise ValueError(f"a schema may not refer to {address}; put the definition under $defs")
