"""One call of `Flow(...)`: what it says, and whether another process could make the same flow."""

import os
import tokenize
import warnings
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from types import FrameType
from typing import Any

from levada.chaining import Line, Part
from levada.flow.catalog import Catalog
from levada.flow.draft import Draft, Lines, fingerprint
from levada.flow.importing import importing
from levada.flow.load import check_draft, importable_as
from levada.flow.model import CheckedFlow
from levada.flow.python_file import variables_of
from levada.problems import Invalid
from levada.sdk.building import Builder


class Definition:
    def __init__(self, parts: Sequence[Part], keys: dict[str, Any], caller: FrameType) -> None:
        """Raises `Invalid`."""
        line = Line(caller.f_code.co_filename, caller.f_lineno)
        in_file = os.path.isfile(caller.f_globals.get("__file__") or "")
        file = Path(os.path.abspath(caller.f_globals["__file__"] if in_file else "<flow>.py"))
        top = _top_of_file(caller) if in_file else None
        self._variables, self._top_line = (top.f_globals, top.f_lineno) if top else ({}, 0)

        catalog = _catalog_of(keys.get("packages"), file.parent)
        builder = Builder(line, catalog)
        written = builder.graph(parts, keys.pop("output", ...))
        if "on_failure" in keys:
            handler = Builder(line, catalog)
            written["on_failure"] = {"steps": handler.graph([keys.pop("on_failure")], None, ("on_failure",))["steps"]}
            builder.lines |= handler.lines
        written |= builder.value(keys)
        self.draft = Draft(written, Lines(builder.lines), file, _text_of(file) if top else None, fingerprint(written))
        self._checked = check_draft(self.draft)
        # A command that imports the file shows them itself.
        for problem in () if importing.get() else self._checked.warnings:
            message = "; ".join(filter(None, (problem.message, problem.hint)))
            warnings.warn_explicit(message, UserWarning, problem.file or line.file, problem.line or line.number)

    def checked_as(self, flow: object) -> CheckedFlow:
        """`flow` is what the call gave. It can be imported if the statement that made it put it in a variable."""
        for name, lines in variables_of(self.draft.source or "").items():
            if self._top_line in lines and self._variables.get(name) is flow:
                return importable_as(name, self._checked, self.draft)
        return self._checked


def _catalog_of(packages: object, folder: Path) -> Catalog:
    """What is wrong with a package is left for the check to report."""
    catalog = Catalog(folder)
    for path in packages if isinstance(packages, list | tuple) else ():
        with suppress(Invalid):
            catalog.add(str(path))
    return catalog


def _top_of_file(caller: FrameType) -> FrameType | None:
    """The frame of the caller's module, if that is what is running."""
    frame: FrameType | None = caller
    while frame and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    return frame if frame and frame.f_globals is caller.f_globals else None


def _text_of(file: Path) -> str:
    if (current := importing.get()) and current[0] == file:
        return current[1]
    with tokenize.open(file) as source:
        return source.read()
