"""The nodes that one flow may use: the registry's, those of the packages that it names, and installed ones."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING

from levada.node import Node
from levada.node.registry import all_nodes, find_node, suggest_type
from levada.problems import Failure, Invalid, suggest

if TYPE_CHECKING:
    from levada.packages.package import Package

Stamps = list[tuple[str, int, int, int]]

# These are context variables because a flow in a Python file is checked by that file's own call of `Flow`.
_pinned: "ContextVar[tuple[Package, ...]]" = ContextVar("pinned", default=())
_sources: ContextVar[dict[Path, Stamps] | None] = ContextVar("sources", default=None)


class Catalog:
    def __init__(self, folder: str | os.PathLike[str] = ".", named: "Iterable[Package]" = ()) -> None:
        self._folder = folder
        self.packages = {package.name: package for package in named}
        """Those that were named, and the installed ones whose nodes were asked for."""
        self._refused: set[str] = set()

    def add(self, written: str | os.PathLike[str]) -> None:
        """Take in a package by its path. Raises `Invalid`."""
        from levada.packages.installed import refuse_taken_name
        from levada.packages.package import name_of, open_package

        path = Path(self._folder, os.path.expanduser(written))
        name = name_of(path)
        if name in self.packages:
            raise Invalid(f'two packages have the name "{name}"; remove or rename one')
        _note_source(path)
        try:
            if not (package := _pinned_as(name)):
                refuse_taken_name(package := open_package(path))
        except Invalid:
            self._refused.add(name)
            raise
        self.packages[name] = package

    def is_refused(self, type: str) -> bool:
        """Whether it is of a package that could not be added."""
        return type.partition(".")[0] in self._refused

    def find(self, type: str) -> "type[Node] | None":
        """Raises `Failure` if there is such a node, but it cannot be used."""
        name = "" if ":" in type else type.partition(".")[0]
        package = self.packages.get(name) or _pinned_as(name)
        if package is None and (node := find_node(type, self._folder)):
            return node
        try:
            package = package or _installed(name)
            if package is None:
                return None
            self.packages[name] = package
            return _node_of(package, type) if type in package.types else None
        except Invalid as invalid:
            raise Failure(str(invalid), "invalid_config") from None

    def suggest(self, type: str) -> str:
        package = self.packages.get(type.partition(".")[0])
        if package:
            return suggest(type, package.types, "package's nodes")
        if "." in type and ":" not in type:
            return 'name its package under "packages", or install it with `levada packages install`'
        return suggest_type(type, [each for package in self.packages.values() for each in package.types])


def every_node(named: "Iterable[Package]" = ()) -> list[type[Node]]:
    """The registry's, and then those of packages. Of two packages with one name, a named one is taken."""
    from levada.packages import installed
    from levada.packages.declaring import declare

    packages = {package.name: package for package in [*filter(None, map(installed.find, installed.names())), *named]}
    return all_nodes() + [declare(each, node_id) for _, each in sorted(packages.items()) for node_id in each.nodes]


def is_trusted(package: "Package") -> bool:
    """Whether what has begun with this version may go on with it."""
    from levada.packages.installed import was_installed

    return "python" not in package.runtimes or was_installed(package)


@contextmanager
def pinning(packages: "tuple[Package, ...]") -> Iterator[None]:
    """Flows that are checked within take these in place of any packages with the same names."""
    token = _pinned.set(packages)
    try:
        yield
    finally:
        _pinned.reset(token)


@contextmanager
def noting_sources(sources: dict[Path, Stamps]) -> Iterator[None]:
    """Fills `sources` with where the flows that are checked within look for packages, and what was there."""
    token = _sources.set(sources)
    try:
        yield
    finally:
        _sources.reset(token)


def stamps_of(source: Path) -> Stamps:
    """It differs once a package's files have."""
    from levada.packages.contents import MANIFEST, walk

    with suppress(OSError):
        files = walk(source) if (source / MANIFEST).exists() else [(source, source.stat())]
        return [(str(path), status.st_ino, status.st_mtime_ns, status.st_size) for path, status in files]
    return []


def _note_source(path: Path) -> None:
    if (sources := _sources.get()) is not None and path not in sources:
        sources[path] = stamps_of(path)


def _pinned_as(name: str) -> "Package | None":
    return next((package for package in _pinned.get() if package.name == name), None)


def _installed(name: str) -> "Package | None":
    from levada.packages import installed

    if not name.isidentifier():
        return None
    _note_source(installed.file_of(name))
    return installed.find(name)


def _node_of(package: "Package", type: str) -> "type[Node]":
    from levada.packages import installed
    from levada.packages.declaring import declare

    node_id = package.types[type]
    if package.module_of(package.nodes[node_id])[0] == "python":
        _note_source(installed.file_of(package.name))
        is_pinned = package in _pinned.get()
        if not (is_trusted(package) if is_pinned else installed.is_installed(package)):
            raise Invalid(
                f'its module is Python, which runs outside any sandbox, and this version of "{package.name}" is not '
                "installed; if you trust it, install it with `levada packages install`"
            )
    return declare(package, node_id)
