"""A node's entry in the catalog, and its page in the manual, both made from its declaration."""

import inspect
from typing import Any

import yaml

from levada.data.values import from_json, to_json
from levada.node.declaration import Example, Node
from levada.node.groups import group_of

_STANDARD_PORTS = {"out": "The result.", "error": "`{step, code, message, attempts, output}`, if the step fails."}
_INPUT_KINDS = {"rows": "rows", "table": "rows", "data": "anything", "value": "a value", "many": "any number of inputs"}
_TYPE_WORDS = {"string": "text", "integer": "whole number", "object": "mapping", "array": "list"}


def heading(node: type[Node]) -> dict[str, str]:
    """What a list of nodes shows of each."""
    declaration = node.declaration
    return {
        "type": declaration.type,
        "category": declaration.category,
        "effect": declaration.effect,
        "summary": " ".join(inspect.cleandoc(node.__doc__ or "").partition("\n\n")[0].split()),
    }


def entry(node: type[Node]) -> dict[str, Any]:
    declaration = node.declaration
    return {
        **heading(node),
        "description": inspect.cleandoc(node.__doc__ or ""),
        "inputs": [
            {"name": port.port, "takes": _INPUT_KINDS[port.kind], "required": port.required}
            for port in declaration.signature.inputs.values()
        ],
        "ports": [
            {"name": name, "description": {**_STANDARD_PORTS, **node.ports}.get(name, "")}
            for name in node.all_ports({})
        ],
        "settings": group_of(node).schema(),
        **node.catalog_notes(),
    }


def page(node: type[Node]) -> str:
    """In Markdown."""
    known = entry(node)
    inputs = [
        f"`{port['name']}` ({port['takes']}{'' if port['required'] else ', optional'})" for port in known["inputs"]
    ]
    parts = [f"## {known['type']}", known["description"]]
    parts.append(f"Effect: {known['effect']}. Inputs: {', '.join(inputs) or 'none'}.")
    if settings := _setting_rows(known["settings"]):
        parts.append(_table(["Setting", "Type", "Default", "Meaning"], settings))
    if node.ports:
        parts.append(_table(["Port", "Carries"], [[f"`{name}`", carries] for name, carries in node.ports.items()]))
    parts += [_example(known["type"], example) for example in node.examples]
    return "\n\n".join(parts) + "\n"


def _setting_rows(schema: dict[str, Any], prefix: str = "") -> list[list[str]]:
    rows = []
    choice = [option["required"][0] for option in schema.get("oneOf", ())]
    for name, setting in schema.get("properties", {}).items():
        default = f"`{to_json(setting['default'])}`" if "default" in setting else ""
        if name in schema["required"]:
            default = "required"
        elif name in choice:
            default = "this or " + " or ".join(f"`{other}`" for other in choice if other != name)
        rows.append([f"`{prefix}{name}`", _type_words(setting), default, setting.get("description", "")])
        for option in setting.get("anyOf", [setting]):
            for inner in option.get("items", {}).get("anyOf", [option.get("items", option)]):
                nested = _setting_rows(inner, f"{prefix}{name}{'[]' if 'items' in option else ''}.")
                rows += [row for row in nested if row not in rows]
    return rows


def _type_words(schema: dict[str, Any]) -> str:
    if "anyOf" in schema:
        return " or ".join(dict.fromkeys(map(_type_words, schema["anyOf"])))
    if "enum" in schema:
        return ", ".join(f"`{choice}`" for choice in schema["enum"])
    kind: str = schema.get("format") or schema.get("type", "any")
    return _TYPE_WORDS.get(kind, kind)


def _table(head: list[str], rows: list[list[str]]) -> str:
    lines = [head, ["---"] * len(head), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


def _example(type: str, example: Example) -> str:
    step = {"type": type} | ({"config": from_json(to_json(example.config))} if example.config else {})
    facts = {
        **{f"file {name}": text for name, text in example.files.items()},
        **({} if example.given is None else {"in": example.given}),
        **example.inputs,
        **({} if example.out is None else {"out": example.out}),
        **({"fails as": example.fails} if example.fails else {}),
        **example.ports,
        **{f"writes {name}": text for name, text in example.writes.items()},
    }
    written = yaml.safe_dump(
        step, sort_keys=False, allow_unicode=True, default_flow_style=None if example.config else False, width=110
    )
    return "```yaml\n" + written + "".join(f"# {name}: {to_json(value)}\n" for name, value in facts.items()) + "```"


def reference(nodes: list[type[Node]]) -> str:
    """The manual's page of all nodes."""
    categories: dict[str, list[str]] = {}
    for node in nodes:
        name = node.declaration.type
        categories.setdefault(node.declaration.category, []).append(f"[{name}](#{name})")
    index = _table(["Category", "Nodes"], [[name, ", ".join(links)] for name, links in sorted(categories.items())])
    head = "# Nodes\n\nMade from the nodes' declarations by `make docs`. Every step also has an `error` port."
    return "\n".join([f"{head}\n\n{index}\n", *map(page, nodes)])
