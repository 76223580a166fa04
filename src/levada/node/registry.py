"""Find a node by its type, importing its module and no other.

A built-in node is the file `levada/nodes/<category>/<type>.py`, so the folder is the index.
"""

import os
from functools import cache
from importlib import import_module
from pathlib import Path

from levada.node.declaration import DECLARED, Node
from levada.problems import suggest


@cache
def built_in() -> dict[str, str]:
    """The module of each built-in node, by type."""
    return {
        name[:-3]: f"levada.nodes.{category.name}.{name[:-3]}"
        for category in os.scandir(Path(__file__).parent.parent / "nodes")
        if category.is_dir()
        for name in os.listdir(category)
        if name.endswith(".py") and not name.startswith("_")
    }


def node_types() -> list[str]:
    return sorted({*built_in(), *DECLARED})


def suggest_type(name: str) -> str:
    hint = suggest(name, [each for each in node_types() if name in each.split("_")] or node_types())
    return (
        hint if hint.endswith("?") or f"_{name}" in hint or f"{name}_" in hint else "`levada nodes list` shows them all"
    )


def all_nodes() -> list[type[Node]]:
    return [node for name in node_types() if (node := find_node(name))]


def find_node(name: str) -> type[Node] | None:
    if name not in DECLARED and name in built_in():
        import_module(built_in()[name])
    return DECLARED.get(name)
