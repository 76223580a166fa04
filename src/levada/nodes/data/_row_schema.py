"""A JSON Schema for rows, in which a null and an absent key are the same, as a table cannot tell them apart."""

from decimal import Decimal
from itertools import islice
from typing import Any

import msgspec

from levada.data.json_schema import complaint, target_of, validator_for
from levada.data.values import Record, from_json
from levada.node.reading import name_of
from levada.problems import Failure

MOST_ERRORS = 20
"""Of one row."""
_ROW_KEYWORDS = frozenset(
    {"type", "enum", "const", "$ref", "$dynamicRef", "$recursiveRef", "allOf", "anyOf", "oneOf", "not", "if"}
    | {"properties", "patternProperties", "additionalProperties", "unevaluatedProperties", "propertyNames"}
    | {"required", "dependentRequired", "dependentSchemas", "dependencies", "minProperties", "maxProperties"}
)
"""JSON Schema ignores keys that it does not know, so without one of these every row would pass."""
_PLAIN = frozenset({str, int, float, bool, Decimal})


class RowSchema:
    def __init__(self, json: bytes) -> None:
        """Raises `ValueError` for what is no schema."""
        schema = from_json(json)
        # As it is written first, so that what is relaxed is known to be a schema.
        validator_for(schema)
        if isinstance(schema, dict) and schema and _ROW_KEYWORDS.isdisjoint(schema):
            example = "{properties: {id: {type: integer}}, required: [id]}"
            raise ValueError(f"it has no keyword that checks a row; describe the fields as in {example}")
        self._validator = validator_for(_relaxed(schema, schema))

    def fits(self, rows: list[Record]) -> list[bool]:
        try:
            return list(map(self._validator.is_valid, _json_forms(rows)))
        except (TypeError, ValueError, RecursionError) as error:
            raise Failure(f"a row cannot be checked as JSON: {error}") from None

    def errors(self, row: Record) -> list[str]:
        found = islice(self._validator.iter_errors(_json_forms([row])[0]), MOST_ERRORS)
        return sorted(
            f"{name_of(tuple(error.instance_path))}: {complaint(error)}" if error.instance_path else complaint(error)
            for error in found
        )


def _json_forms(rows: list[Record]) -> list[Any]:
    plain = msgspec.to_builtins(rows, builtin_types=(Decimal,), str_keys=True, enc_hook=list)
    return [row if _PLAIN.issuperset(map(type, row.values())) else _without_nulls(row) for row in plain]


def _without_nulls(value: Any) -> Any:
    if type(value) is dict:
        return {
            key: part if type(part) in _PLAIN else _without_nulls(part)
            for key, part in value.items()
            if part is not None
        }
    return list(map(_without_nulls, value)) if type(value) is list else value


def _relaxed(part: Any, schema: Record) -> Any:
    """The part with no property `required` that may be null, since nulls are taken out of the rows."""
    if isinstance(part, list):
        return [_relaxed(each, schema) for each in part]
    if not isinstance(part, dict):
        return part
    relaxed = {key: _relaxed(each, schema) for key, each in part.items()}
    match part:
        case {"required": list(names), "properties": dict(properties)}:
            relaxed["required"] = [name for name in names if not _names_null(properties.get(name), schema)]
            if not relaxed["required"]:
                del relaxed["required"]
    return relaxed


def _names_null(part: Any, schema: Record) -> bool:
    pending, seen = [part], set()
    for each in pending:
        if isinstance(each, dict) and each and id(each) not in seen:
            seen.add(id(each))
            if "null" in each.get("type", ()) or None in each.get("enum", [each.get("const", 0)]):
                return True
            pending += [target_of(each, schema), *each.get("anyOf", ()), *each.get("oneOf", ())]
    return False
