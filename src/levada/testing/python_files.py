"""The flows with tests in a folder's Python files. No file is run to find them."""

import ast
import os
from collections.abc import Iterator
from pathlib import Path

from levada.flow.load import MAX_FILE_BYTES


def tested_python_flows(path: Path) -> Iterator[Path]:
    """Each as `file.py:flow`."""
    for folder, folders, names in os.walk(path):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "site-packages")
        for file in (Path(folder, name) for name in sorted(names) if name.endswith(".py")):
            if file.is_file() and file.stat().st_size <= MAX_FILE_BYTES:
                yield from (Path(f"{file}:{variable}") for variable in _tested_variables(file.read_bytes()))


def _tested_variables(source: bytes) -> list[str]:
    if not all(word in source for word in (b"levada", b"Flow(", b"tests")):
        return []
    try:
        statements = ast.parse(source).body
    except (SyntaxError, ValueError):
        # A broken flow must count, or its tests would pass by being left out. Loading it shows the fault.
        return ["flow"]
    return [name for statement in statements if (name := _tested_variable(statement))]


def _tested_variable(statement: ast.stmt) -> str | None:
    match statement:
        case ast.Assign([ast.Name(name)], ast.Call() as call) | ast.AnnAssign(ast.Name(name), _, ast.Call() as call):
            is_flow = ast.unparse(call.func) in ("Flow", "levada.Flow")
            return name if is_flow and any(keyword.arg == "tests" for keyword in call.keywords) else None
    return None
