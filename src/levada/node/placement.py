"""Whether a user's node can run on a cluster, and the form in which it travels."""

import io
import sys
from functools import cache
from types import MemberDescriptorType
from typing import Any, get_args

import msgspec

from levada.node.declaration import Node
from levada.node.setting_types import FilePath

_DECLARING = frozenset({"declaration", "examples", "__slots__", "__annotations__", "__annotate_func__"})


@cache
def why_local(node: type[Node]) -> str | None:
    """Why the `run` of a user's node needs the coordinator, or is not worth the trip."""
    if node.declaration.signature.context:
        return "it takes a Context"
    if node.declaration.quick:
        return "it is declared quick"
    return "a setting names a file of this machine" if _names_file(node, set()) else None


def _names_file(kind: Any, seen: set[type]) -> bool:
    if not isinstance(kind, type):
        return any(_names_file(part, seen) for part in get_args(kind))
    if kind in seen or not issubclass(kind, msgspec.Struct):
        return issubclass(kind, FilePath)
    seen.add(kind)
    return any(_names_file(field.type, seen) for field in msgspec.structs.fields(kind))


def portable(node: Node) -> Any | None:
    """An object with the node's `run` and settings that another process can unpickle; None if there is none."""
    import cloudpickle

    class Trial(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, part: Any) -> Any:
            if isinstance(part, msgspec.StructMeta) and not _is_importable(part):
                raise TypeError("a struct class cannot be pickled by value")
            return super().reducer_override(part)

    sent = node
    if not _is_importable(type(node)):
        sent = object.__new__(_plain_class(type(node)))
        vars(sent).update(msgspec.structs.asdict(node))
    try:
        Trial(io.BytesIO()).dump(sent)
    except Exception:
        return None
    return sent


@cache
def _is_importable(kind: type) -> bool:
    from levada.workers.folders import find_top

    top = kind.__module__.partition(".")[0]
    if top == "__main__" or getattr(sys.modules.get(kind.__module__), kind.__qualname__, None) is not kind:
        return False
    found, here = find_top(top), getattr(sys.modules.get(top), "__spec__", None)
    return bool(found and here and found.origin == here.origin)


@cache
def _plain_class(node: type[Node]) -> type[Any]:
    """The methods and constants of a node from a script or a notebook, in a class that can be pickled by value."""
    members = {
        name: member
        for base in reversed(node.__mro__)
        if base not in Node.__mro__
        for name, member in vars(base).items()
        if not (name in _DECLARING or name.startswith(("__struct_", "__msgspec_")))
        and not isinstance(member, MemberDescriptorType)
    }
    return type(node.__name__, (), members)
