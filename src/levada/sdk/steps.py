"""What can be a step: a function, a node, an item-stream class, or a node's type."""

import re
from collections.abc import Callable
from typing import Any

import msgspec

from levada.chaining import Chainable, Line, Step
from levada.node import Node, Settings
from levada.problems import Invalid, Problem
from levada.streams.classes import StreamStep

_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])")


def step(what: str | Callable[..., Any] | Node | Chainable, id: str | None = None, /, **settings: Any) -> Step:
    """A new step from a function, a node (its class, an instance or its type) or an item-stream instance."""
    line = Line.of_caller()
    base = Step(what, {}, None, line, what.rpartition(":")[2]) if isinstance(what, str) else as_step(what, line)
    made = Step(base.type, {**base.config, **settings}, id or base.id, line, base.called)
    made.keys = base.keys
    return made


def as_step(what: Any, line: Line) -> Step:
    if isinstance(what, Step):
        return what
    kind = what if isinstance(what, type) else type(what)
    if isinstance(what, StreamStep):
        return Step(*what.as_step(), what.step_id, line, _WORD_START.sub("_", kind.__name__).lower())
    if issubclass(kind, Node) and "declaration" in vars(kind):
        return Step(kind.declaration.type, {} if what is kind else settings_of(what), None, line)
    if issubclass(kind, Node):
        hint = f'declare it as class {kind.__name__}(Node, type="...")'
    elif issubclass(kind, StreamStep):
        hint = f"write {kind.__name__}()"
    elif getattr(what, "__module__", None) == "levada.nodes":
        hint = f"call it: nodes.{what.__name__}(...)"
    elif callable(what):
        name = getattr(what, "__name__", "")
        return Step("python_function", {"code": what}, None, line, name if name.isidentifier() else "function")
    else:
        hint = "steps come from levada.nodes, functions, nodes of your own and the item-stream classes"
    name = getattr(what, "__name__", None) or f"a Python {kind.__name__}"
    raise Invalid([Problem(message=f"{name} cannot be a step", hint=hint, file=line.file, line=line.number)])


def settings_of(group: Settings) -> dict[str, Any]:
    """What a file would write to get this instance."""
    config = group.__struct_config__
    given = {config.tag_field: config.tag} if config.tag_field else {}
    return given | {
        field.encode_name: value
        for field in msgspec.structs.fields(group)
        if (value := getattr(group, field.name)) is not field.default
    }
