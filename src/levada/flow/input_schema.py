"""A flow's `input`: the JSON Schema that a run's input must fit."""

from typing import Any

from levada.data.json_schema import complaint, target_of, validator_for
from levada.data.values import from_json, to_json_bytes
from levada.node.reading import name_of
from levada.problems import Invalid, Problem

MOST_PROBLEMS = 20


class InputSchema:
    def __init__(self, schema: dict[str, Any]) -> None:
        """Raises `ValueError` for what is no schema."""
        self.schema = schema
        self._validator = validator_for(schema)

    def admit(self, value: Any) -> Any:
        """The input with its defaults filled in. Raises `Invalid`."""
        if value is None and self.schema.get("type") == "object":
            value = {}
        value = self._with_defaults(value, self.schema)
        as_json = from_json(to_json_bytes(value))
        if self._validator.is_valid(as_json):
            return value
        errors = list(self._validator.iter_errors(as_json))[:MOST_PROBLEMS]
        raise Invalid([Problem(message=_explain(tuple(error.instance_path), complaint(error))) for error in errors])

    def _with_defaults(self, value: Any, schema: Any) -> Any:
        if not schema or not isinstance(schema, dict):
            return value
        for part in (target_of(schema, self.schema), *schema.get("allOf", ())):
            value = self._with_defaults(value, part)
        if value is None and schema is self.schema:
            return schema.get("default")
        if isinstance(value, list) and "items" in schema:
            return [self._with_defaults(item, schema["items"]) for item in value]
        if isinstance(value, dict):
            value = dict(value)
            for key, part in schema.get("properties", {}).items():
                known = target_of(part, self.schema) | part if isinstance(part, dict) else {}
                if key not in value and "default" in known:
                    value[key] = known["default"]
                if key in value:
                    value[key] = self._with_defaults(value[key], part)
        return value


def _explain(trail: tuple[str | int, ...], message: str) -> str:
    return f"the input does not fit at {name_of(trail)}: {message}" if trail else f"the input does not fit: {message}"
