"""JSON Schema: validators that fetch nothing, and whose patterns take linear time."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jsonschema_rs import ValidationError, Validator


def validator_for(schema: dict[str, Any]) -> "Validator":
    """Raises `ValueError` for what is no schema."""
    import jsonschema_rs

    try:
        return jsonschema_rs.validator_for(
            schema, validate_formats=True, retriever=_refuse, pattern_options=jsonschema_rs.RegexOptions()
        )
    except jsonschema_rs.ValidationError as error:
        place = f"at {'.'.join(map(str, error.instance_path))}, " if error.instance_path else ""
        hint = "; patterns have no look-around or back-references" if error.message.endswith('a "regex"') else ""
        raise ValueError(place + complaint(error) + hint) from None
    except jsonschema_rs.ReferencingError as error:
        raise ValueError(str(error).splitlines()[0]) from None


def _refuse(address: str) -> Any:
    raise ValueError(f"a schema may not refer to {address}; put the definition under $defs")


def complaint(error: "ValidationError") -> str:
    """Its message, less the middle of a long value."""
    message = error.message
    return message if len(message) < 200 else f"{message[:90]} ... {message[-90:]}"


def target_of(part: dict[str, Any], schema: dict[str, Any]) -> dict[str, Any]:
    """What the local `$ref` of a part of the schema points to."""
    pointer = part.get("$ref", "")
    if not pointer.startswith("#/"):
        return {}
    target: Any = schema
    for key in pointer[2:].split("/"):
        target = target.get(key, {}) if isinstance(target, dict) else {}
    return target if isinstance(target, dict) and "$ref" not in target else {}
