"""Flow files as an editor has them: named by their path from the served folder, and perhaps not saved."""

import math
import os
from pathlib import Path
from typing import Annotated, Any

import msgspec

from levada.flow.finding import looks_like_flow
from levada.flow.load import SUFFIXES, examine, split_python
from levada.flow.model import CheckedFlow
from levada.flow.report import Report
from levada.flow.spelling import NOT_FINITE, Style
from levada.problems import Invalid
from levada.server.library import Library
from levada.server.replies import Refusal
from levada.server.service import Service

_NUMBER = "$number"
"""JSON lacks YAML's `.inf` and `.nan`, so an editor has them as `{"$number": ".inf"}`."""


def for_editor(number: float) -> float | dict[str, str]:
    return number if math.isfinite(number) else {_NUMBER: NOT_FINITE[repr(number)]}


def from_editor(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(from_editor, value))
    if not isinstance(value, dict):
        return value
    if _NUMBER in value:
        for number, word in NOT_FINITE.items():
            if value == {_NUMBER: word}:
                return float(number)
    return dict(zip(value, map(from_editor, value.values()), strict=True))


class Draft(msgspec.Struct, forbid_unknown_fields=True):
    file: Annotated[str, msgspec.Meta(description="The path of a flow file, from the served folder.")]
    document: Annotated[dict[str, Any], msgspec.Meta(description="What the file would say.")]

    def __post_init__(self) -> None:
        self.document = {key: from_editor(part) for key, part in self.document.items()}


def checked(service: Service, file: str, document: dict[str, Any]) -> CheckedFlow:
    """The flow that the file would be with this document. Raises `Invalid` with every problem. Blocks."""
    flow, report = examined(service, file, document)
    if report and report.problems:
        raise _invalid(report)
    return flow


def lenient(service: Service, file: str, document: dict[str, Any]) -> CheckedFlow:
    """The same despite its problems: to be looked at, and never run."""
    return examined(service, file, document)[0]


def examined(service: Service, file: str, document: dict[str, Any]) -> tuple[CheckedFlow, Report | None]:
    """A flow in Python cannot be edited, and so is the one that is served, with no report."""
    path = locate(service.library, file)
    if split_python(path):
        if flow := served_from(service.library, path):
            return flow, None
        raise Invalid(service.library.problems.get(shown(service.library, path)) or f"{file} is not served")
    flow, report = examine(Style(is_json=path.suffix == ".json").document(document), path)
    if flow is None:
        raise _invalid(report)
    return flow, report


def _invalid(report: Report) -> Invalid:
    """Without lines, as those are of a text that nobody has seen."""
    unplaced = dict.fromkeys(("file", "line", "column", "excerpt"))
    return Invalid([msgspec.structs.replace(problem, **unplaced) for problem in dict.fromkeys(report.problems)])


def locate(library: Library, file: str) -> Path:
    """Only what the library takes for a flow is found: nothing hidden, outside its folder or behind a linked one."""
    path = library.folder / file
    if in_python := split_python(path):
        path = in_python[0]
    is_plain = "\0" not in file and all(part and not part.startswith(".") for part in file.split("/"))
    if not (is_plain and os.path.isfile(path) and _is_flow(library, path)):
        raise Refusal(404, f'there is no flow file "{file}"; GET /flows lists them', "not_found")
    library.refuse_if_watched(str(path))
    return path


def _is_flow(library: Library, path: Path) -> bool:
    if path.parent.resolve() != library.folder.resolve() / path.parent.relative_to(library.folder):
        return False
    if shown(library, path) in library.problems or served_from(library, path):
        return True
    return path.name.endswith(SUFFIXES) and looks_like_flow(path)


def served_from(library: Library, path: Path) -> CheckedFlow | None:
    return next((flow for flow in library.flows.values() if file_of(flow) == path), None)


def file_of(flow: CheckedFlow) -> Path:
    in_python = split_python(flow.path)
    return in_python[0] if in_python else flow.path


def shown(library: Library, path: Path) -> str:
    return os.path.relpath(path, library.folder)
