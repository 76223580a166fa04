"""Prints `levada/nodes/__init__.pyi`, by which editors and type checkers know the factories."""

import inspect
from keyword import iskeyword
from typing import Any

from levada.node import Node
from levada.node.groups import group_of
from levada.node.registry import built_in, find_node

_HEAD = '''\
# Written by `make docs`, from the nodes' declarations.
# fmt: off
# ruff: noqa
from collections.abc import Callable, Mapping, Sequence
from datetime import date, timedelta
from decimal import Decimal
from pathlib import PurePath
from typing import Any, Literal, TypeAlias

from levada.chaining import Port, Step
from levada.node import Settings

_Function: TypeAlias = Callable[..., Any]
_Later: TypeAlias = str | _Function | Step | Port
"""What gives a setting when the step runs: a template, a function, or a step's output."""
'''
_TYPES = {"integer": "int", "number": "float | Decimal | timedelta", "boolean": "bool", "string": "PurePath"}
_FORMATS = {
    "expression": "str | float | _Function",
    "code": "object",
    "date": "date | _Later",
    "date-time": "date | _Later",
}


def stub() -> str:
    return _HEAD + "".join(_factory(node) for name in sorted(built_in()) if (node := find_node(name)))


def _factory(node: type[Node]) -> str:
    schema = group_of(node).schema()
    parameters = ["id: str | None = None", "/"] + ["*"] * bool(schema["properties"])
    notes = [inspect.cleandoc(node.__doc__ or "").split("\n\n")[0].replace("\n", " "), ""]
    for key, setting in schema["properties"].items():
        name = key + "_" * iskeyword(key)
        default = (
            "" if key in schema["required"] else f" = {repr(setting['default']) if 'default' in setting else '...'}"
        )
        parameters.append(f"{name}: {_annotation(setting)}{default}")
        notes += [f"{name}: {setting['description']}"] if "description" in setting else []
    signature = "".join(f"    {parameter},\n" for parameter in parameters)
    text = "".join(f"    {note}".rstrip() + "\n" for note in notes).strip().replace("\\", "\\\\").replace('"""', "'''")
    return f'\ndef {node.declaration.type}(\n{signature}) -> Step:\n    """{text}\n    """\n'


def _annotation(schema: dict[str, Any]) -> str:
    if "anyOf" in schema:
        return " | ".join(dict.fromkeys(part for each in schema["anyOf"] for part in _annotation(each).split(" | ")))
    if schema.get("format") in _FORMATS:
        return _FORMATS[schema["format"]]
    if "enum" in schema:
        return f"Literal[{', '.join(map(repr, schema['enum']))}] | _Later"
    kinds = _TYPES | {"array": "Sequence[Any]", "object": "Mapping[str, Any] | Settings"}
    return f"{kinds[schema['type']]} | _Later" if "type" in schema else "Any"


if __name__ == "__main__":
    print(stub(), end="")
