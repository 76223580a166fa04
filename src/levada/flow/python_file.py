"""Finding the flows that a Python file makes. The file is run as an import would run it, never as `__main__`."""

import ast
import os
import sys
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from hashlib import blake2b
from pathlib import Path
from types import ModuleType
from typing import Any

from levada.flow.draft import Draft
from levada.flow.importing import MainPart, importing
from levada.problems import Invalid, Problem
from levada.workers.folders import builtins_for
from levada.workers.tracebacks import user_failure


def drafts_of(file: Path, source: str) -> dict[str, Draft]:
    """By the name of the variable. Raises `Invalid` if the file fails."""
    for module in list(sys.modules.values()):
        if isinstance(module, ModuleType) and vars(module).get("__file__") == str(file):
            drafts = _drafts_in(vars(module))
            if drafts and all(draft.source == source for draft in drafts.values()):
                return drafts
    return _drafts_in(_run(file, source))


def _drafts_in(names: Mapping[str, Any]) -> dict[str, Draft]:
    flows = {name: value for name, value in names.items() if hasattr(type(value), "draft")}
    drafts = {name: flow.draft for name, flow in flows.items() if isinstance(flow.draft, Draft)}
    return {name: draft for name, draft in drafts.items() if str(draft.file) == names["__file__"]}


def _run(file: Path, source: str) -> dict[str, Any]:
    module = ModuleType(f"{file.stem.replace('.', '_')}-{blake2b(bytes(file), digest_size=4).hexdigest()}")
    vars(module).update(__file__=str(file), __package__=_package_of(file), __builtins__=builtins_for(str(file.parent)))
    sys.modules[module.__name__] = module
    token = importing.set((file, source))
    try:
        with suppress(MainPart):
            exec(compile(source, file, "exec", dont_inherit=True), vars(module))
    except Invalid:
        del sys.modules[module.__name__]
        raise
    except (Exception, SystemExit) as error:
        del sys.modules[module.__name__]
        message = f"the file cannot be imported: {user_failure(error).message}"
        hint = 'put its main part under if __name__ == "__main__"' if isinstance(error, SystemExit) else None
        raise Invalid([Problem(message=message, hint=hint, file=str(file))]) from None
    finally:
        importing.reset(token)
    return vars(module)


def _package_of(file: Path) -> str:
    """The package that the file is in, which is made importable, for the file's relative imports."""
    folder, names = file.parent, list[str]()
    while (folder / "__init__.py").is_file() and folder.name.isidentifier():
        names.insert(0, folder.name)
        folder = folder.parent
    if names and os.fspath(folder) not in sys.path:
        sys.path.append(os.fspath(folder))
    return ".".join(names)


@lru_cache(maxsize=16)
def variables_of(source: str) -> dict[str, range]:
    """The variables that one statement at the top of a file sets, each with the lines of that statement."""
    try:
        statements = ast.parse(source).body
    except SyntaxError:
        return {}
    found = [
        (target.id, range(statement.lineno, (statement.end_lineno or 0) + 1))
        for statement in statements
        if isinstance(statement, ast.Assign | ast.AnnAssign)
        for target in (statement.targets if isinstance(statement, ast.Assign) else [statement.target])
        if isinstance(target, ast.Name)
    ]
    counts = Counter(name for name, _ in found)
    return {name: lines for name, lines in found if counts[name] == 1}
