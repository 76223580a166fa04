"""Imports that start at a flow's folder.

Each folder is a package of its own, so that two flows may each have a `tools.py`. The package's name spells the folder,
so what is pickled by name in one process is found in another.
"""

import builtins
import os
import sys
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

_PREFIX = "flow:"
_copies: dict[str, str] = {}


def relocate(folder: str, copy: str, is_on_path: bool) -> None:
    """On another machine, before anything is imported from the folder: its modules are to be found in `copy`."""
    _copies[folder] = copy
    if is_on_path and copy not in sys.path:
        sys.path.insert(0, copy)


def import_from(folder: str, name: str) -> ModuleType:
    """The module `name`: the folder's own, if it has one."""
    return import_module(_package_for(folder, name.partition(".")[0]) + name)


@cache
def builtins_for(folder: str) -> dict[str, Any]:
    """The built-in names of code whose `import` statements look in the folder first."""

    def import_(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> ModuleType:
        top = name.partition(".")[0]
        if level or not (package := _package_for(folder, top)):
            return builtins.__import__(name, globals, locals, fromlist, level)
        module = builtins.__import__(package + name, fromlist=fromlist)
        return module if fromlist else sys.modules[package + top]

    return vars(builtins) | {"__import__": import_}


def find_top(name: str) -> ModuleSpec | None:
    """Where a fresh process with this one's path would find a top-level module."""
    return next(filter(None, (finder.find_spec(name, None) for finder in sys.meta_path)), None)


def _package_for(folder: str, top: str) -> str:
    """What goes before a module's name: nothing, if a plain import gives the right one."""
    package = _PREFIX + folder.replace("%", "%25").replace(".", "%2E") + "."
    if package + top in sys.modules:
        return package
    if not (own := PathFinder.find_spec(top, [_copies.get(folder, folder)])) or top == "levada":
        return ""
    plain = getattr(sys.modules[top], "__spec__", None) if top in sys.modules else find_top(top)
    if plain and not own.origin:
        # A subfolder without `__init__.py` hides no installed module, though two may be the same namespace.
        return "" if plain.origin else package
    is_same = plain and plain.origin and own.origin and os.path.realpath(plain.origin) == os.path.realpath(own.origin)
    return "" if is_same else package


def _folder_of(name: str) -> str:
    return name.partition(".")[0].removeprefix(_PREFIX).replace("%2E", ".").replace("%25", "%")


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = builtins_for(_folder_of(self.name))
        super().exec_module(module)


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if not name.startswith(_PREFIX):
            return None
        if path is None:
            package = ModuleSpec(name, None, is_package=True)
            folder = _folder_of(name)
            package.submodule_search_locations = [_copies.get(folder, folder)]
            return package
        spec = PathFinder.find_spec(name, path)
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path)
        return spec


sys.meta_path.insert(0, _Finder())
