"""`@node`: a function as a node."""

import inspect
from collections.abc import Callable
from types import new_class
from typing import Any, get_type_hints, overload

from levada.node.declaration import Node

_Function = Callable[..., Any]


@overload
def node(function: _Function, /) -> Callable[..., Node]: ...
@overload
def node(**options: Any) -> Callable[[_Function], Callable[..., Node]]: ...
def node(function: _Function | None = None, /, **options: Any) -> Any:
    """Declare a node. The function's keyword-only parameters are its settings, and the others its inputs.

    `options` are those of a `Node` class. `type` is by default the function's name.
    """
    if function is None:
        return lambda function: node(function, **options)
    hints = get_type_hints(function, include_extras=True)
    parameters = inspect.signature(function).parameters.values()
    settings = [each for each in parameters if each.kind is each.KEYWORD_ONLY]
    run = _method(function, [each.name for each in settings])
    instance = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    run.__signature__ = inspect.Signature([instance, *(each for each in parameters if each not in settings)])
    run.__annotations__ = hints
    namespace = {each.name: each.default for each in settings if each.default is not each.empty} | {
        "__annotations__": {each.name: hints.get(each.name, Any) for each in settings},
        "__module__": function.__module__,
        "__doc__": function.__doc__,
        "run": run,
    }
    options = {"type": function.__name__} | options
    return new_class(function.__name__, (Node,), options, lambda body: body.update(namespace))


def _method(function: _Function, settings: list[str]) -> Any:
    def run(self: Node, /, *given: Any, **named: Any) -> Any:
        return function(*given, **named, **{name: getattr(self, name) for name in settings})

    async def run_async(self: Node, /, *given: Any, **named: Any) -> Any:
        return await run(self, *given, **named)

    return run_async if inspect.iscoroutinefunction(function) else run
