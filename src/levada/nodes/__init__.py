"""The built-in nodes: one file each, named for its type, in the folder of its category.

`nodes.sort(by=["n"])` makes a step. Every registered node has such a factory, and none imports its node.
Those of an installed package are `nodes.tools.query`, or `nodes.tools` if it has just one.
"""

import sys
from collections.abc import Callable
from keyword import iskeyword
from types import ModuleType, SimpleNamespace
from typing import Any

from levada.chaining import Line, Step
from levada.node import registry


def _step(type: str, id: str | None, settings: dict[str, Any], line: Line) -> Step:
    config = {name[:-1] if name.endswith("_") and iskeyword(name[:-1]) else name: v for name, v in settings.items()}
    return Step(type, config, id, line)


def _factory(type: str) -> Callable[..., Step]:
    def factory(id: str | None = None, /, **settings: Any) -> Step:
        return _step(type, id, settings, Line.of_caller())

    factory.__name__ = factory.__qualname__ = type
    return factory


class _CategoryAndFactory(ModuleType):
    """A category with the name of a node, as `code` is: importing it puts it where the factory would be."""

    def __call__(self, id: str | None = None, /, **settings: Any) -> Step:
        return _step(self.__name__.rpartition(".")[2], id, settings, Line.of_caller())


class _Factories(ModuleType):
    def __getattr__(self, name: str) -> Callable[..., Step] | SimpleNamespace:
        if name.startswith("_"):
            raise AttributeError(name)
        if name in registry.built_in() or name in registry.node_types():
            return _factory(name)
        from levada.packages import installed

        package = installed.find(name)
        if package is None:
            raise AttributeError(f'there is no node "{name}"; {registry.suggest_type(name, installed.names())}')
        factories = {node_id: _factory(type) for type, node_id in package.types.items()}
        return factories.get("") or SimpleNamespace(**factories)

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(value, ModuleType) and name in registry.built_in():
            value.__class__ = _CategoryAndFactory
        super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return registry.node_types()


sys.modules[__name__].__class__ = _Factories
