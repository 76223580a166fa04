"""Find a node by its type, importing its module and no other.

A built-in node is the file `levada/nodes/<category>/<type>.py`, so the folder is the index.
"""

import os
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from pathlib import Path

from levada.node.declaration import DECLARED, Node
from levada.problems import Failure, suggest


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
    return sorted({*built_in(), *DECLARED, *_installed()})


def suggest_type(name: str, others: Iterable[str] = ()) -> str:
    types = [*node_types(), *others]
    hint = suggest(name, [each for each in types if name in each.split("_")] or types)
    return (
        hint if hint.endswith("?") or f"_{name}" in hint or f"{name}_" in hint else "`levada nodes list` shows them all"
    )


def all_nodes() -> list[type[Node]]:
    return [node for name in node_types() if (node := find_node(name))]


def find_node(name: str, folder: str | os.PathLike[str] = ".") -> type[Node] | None:
    """`name` is a type, or `module:Class` from `folder`. Raises `Failure` if a user's module cannot give its node."""
    if name in DECLARED:
        return DECLARED[name]
    if name in built_in():
        import_module(built_in()[name])
        return DECLARED.get(name)
    path = name if name.count(":") == 1 else name and _installed().get(name)
    return _imported(path, folder) if path else None


def _imported(path: str, folder: str | os.PathLike[str]) -> type[Node]:
    from levada.workers import UserCode

    found = UserCode.of(None, path, folder).load()
    if not (isinstance(found, type) and issubclass(found, Node) and "declaration" in vars(found)):
        raise Failure(f'{path} is not declared with class ...(Node, type="...") or with @node', "invalid_config")
    return found


def _installed() -> dict[str, str]:
    """Where the nodes of Python distributions are, by type. Looking takes tens of milliseconds."""
    from importlib.metadata import entry_points

    return {point.name: f"{point.module}:{point.attr}" for point in entry_points(group="levada.nodes")}
