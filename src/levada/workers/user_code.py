"""`UserCode`: what names a piece of users' Python, in this process or another."""

import linecache
import os
import re
import sys
import threading
from functools import cache
from itertools import count
from types import CodeType, ModuleType
from typing import Any, NamedTuple

from levada.problems import Failure, suggest
from levada.workers.folders import builtins_for, import_from
from levada.workers.tracebacks import INLINE, user_failure

_IMPORT_PATH = re.compile(r"\w+(\.\w+)*:\w+(\.\w+)*")
_numbers = count(1)
_modules: dict[tuple[str, str], ModuleType] = {}
_locks: dict[tuple[str, str], threading.Lock] = {}


class UserCode(NamedTuple):
    given: Any
    """Inline code; or the function, class or instance itself."""
    import_path: str | None
    folder: str
    entry: str | None
    """The name that inline code defines. With None, `load` gives its whole module."""

    @classmethod
    def of(
        cls, code: Any, import_path: str | None, folder: str | os.PathLike[str], entry: str | None = "run"
    ) -> "UserCode":
        return cls(code, import_path, os.path.abspath(folder), entry)

    @staticmethod
    def check(code: Any, import_path: Any = None, setting: str = "code", entry: str | None = "run") -> None:
        """For `check_step`: raise `ValueError` for a fault that shows without running anything."""
        if callable(import_path):
            raise ValueError(f'takes the function or class itself as "{setting}", not as "import_path"')
        if isinstance(import_path, str) and not _IMPORT_PATH.fullmatch(import_path):
            raise ValueError(f'needs "import_path" as module:name, such as tools:clean, not "{import_path}"')
        if isinstance(code, str):
            try:
                names = _compiled(code).co_names
            except SyntaxError as error:
                raise ValueError(f'has a fault in "{setting}", at line {error.lineno}: {error.msg}') from None
            if entry and entry not in names and "import *" not in code:
                raise ValueError(f'needs "{setting}" to define "{entry}"')

    def load(self) -> Any:
        """The function or class. Its module runs once in a process; what goes wrong there is `invalid_config`."""
        try:
            if self.import_path:
                return self._imported(*self.import_path.split(":"))
            if not isinstance(self.given, str):
                return self.given
            module = _module(self.given, self.folder)
            return _member(module, self.entry, "the code") if self.entry else module
        except (Exception, SystemExit) as error:
            failure = user_failure(error)
            # It is no item's fault, so no step that goes on past failed items may go on past this.
            failure.code = "invalid_config"
            raise failure from None

    def _imported(self, module: str, names: str) -> Any:
        try:
            found = import_from(self.folder, module)
        except ModuleNotFoundError as error:
            if not error.name or error.name.rpartition(".")[2] not in module.split("."):
                raise
            message = f'there is no module "{module}" in the flow\'s folder or among the installed packages'
            raise Failure(message, "invalid_config") from None
        for name in names.split("."):
            found = _member(found, name, f'"{module}"')
        return found


def _member(owner: object, name: str, what: str) -> Any:
    if not hasattr(owner, name):
        names = [each for each in dir(owner) if not each.startswith("_")]
        raise Failure(f'{what} does not define "{name}"; {suggest(name, names, "names")}', "invalid_config")
    return getattr(owner, name)


@cache
def _compiled(source: str) -> CodeType:
    file = f"{INLINE}{os.getpid()}-{next(_numbers)}>"
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
    return compile(source, file, "exec", dont_inherit=True)


def _module(source: str, folder: str) -> ModuleType:
    key = source, folder
    if key not in _modules:
        with _locks.setdefault(key, threading.Lock()):
            if key not in _modules:
                module = ModuleType(f"{INLINE}{os.getpid()}-{next(_numbers)}>")
                vars(module)["__builtins__"] = builtins_for(folder)
                # Dataclasses look their module up by name.
                sys.modules[module.__name__] = module
                exec(_compiled(source), vars(module))
                _modules[key] = module
    return _modules[key]
