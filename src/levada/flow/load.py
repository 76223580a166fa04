"""Read a flow file and check it whole."""

import os
import re
from hashlib import blake2b
from pathlib import Path
from typing import TYPE_CHECKING, Any

from levada.data.yaml import Document, Malformed
from levada.flow.check import check_graph
from levada.flow.input_schema import InputSchema
from levada.flow.model import OUTPUT, CheckedFlow, next_of
from levada.flow.names import Level
from levada.flow.report import Place, Report
from levada.flow.syntax import FlowKeys, read_keys
from levada.flow.test_check import faults_of
from levada.flow.test_keys import FlowTest
from levada.flow.triggers import trigger_faults
from levada.node.reading import Reading
from levada.problems import Invalid, Problem, listing, suggest

if TYPE_CHECKING:
    from levada.flow.draft import Draft
    from levada.packages.package import Package

SUFFIXES = (".yaml", ".yml", ".json")
LAYOUT_SUFFIX = ".layout.json"
"""Of the file beside a flow that says where the canvas draws its steps."""
MAX_FILE_BYTES = 10_000_000
UNBOUND = "<flow>"
"""In place of the variable in `file.py:flow`, for a flow that no other process can import."""

_IN_PYTHON = re.compile(r"(.+\.py)(?::([^:/]+))?")

# JSON escapes a character past U+FFFF as two halves, which YAML refuses.
_ESCAPE = re.compile(r"\\u(d[89ab]\w\w)\\u(d[c-f]\w\w)|\\.", re.IGNORECASE)


def load_file(path: str | os.PathLike[str]) -> CheckedFlow:
    """In place of the file's name, the path may end in the flow's `name`. Raises `Invalid` with every problem."""
    if in_python := split_python(path):
        return _load_python(*in_python)
    file = Path(path)
    if not file.is_file() and not file.name.endswith(SUFFIXES):
        file = _file_named(file.name, file.parent) or file
    return load_text(read_flow(file), file)


def _file_named(name: str, folder: Path) -> Path | None:
    from levada.flow.finding import files_named

    files = files_named(name, folder)
    if len(files) > 1:
        raise Invalid(f'the files {listing([file.name for file in files])} share the name "{name}"; name the file')
    return files[0] if files else None


def split_python(path: str | os.PathLike[str]) -> tuple[Path, str | None] | None:
    """The file and the variable of `file.py:flow`. None for another kind of flow."""
    found = _IN_PYTHON.fullmatch(os.fspath(path))
    return (Path(os.path.abspath(found[1])), found[2]) if found else None


def read_flow(file: Path, verbatim: bool = False) -> str:
    """With `verbatim`, the byte order mark and the line ends are left as they are."""
    try:
        if file.stat().st_size > MAX_FILE_BYTES:
            raise Invalid(f"{file} is too large for a flow file: the limit is {MAX_FILE_BYTES:,} bytes")
        return file.read_bytes().decode() if verbatim else file.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        near = suggest(file.name, (other.name for other in file.parent.glob("*.*")))
        raise Invalid([Problem(message=f"there is no file {file}", hint=near if near[-1] == "?" else None)]) from None
    except OSError as error:
        raise Invalid(f"{file} cannot be read: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise Invalid([Problem(message="the file is not in UTF-8", file=str(file), line=line)]) from None


def load_text(text: str, path: Path) -> CheckedFlow:
    """Check a flow as if `path` held this text. Raises `Invalid` with every problem."""
    flow, report = examine(text, path)
    if report.problems or flow is None:
        raise Invalid(sorted(dict.fromkeys(report.problems), key=lambda problem: (problem.line, problem.column)))
    return flow


def examine(text: str, path: Path) -> tuple[CheckedFlow | None, Report]:
    """What can be made of a text despite its problems. A flow that has any must not be run."""
    whole_path = Path(os.path.abspath(path))
    report = Report(whole_path, str(path), text)
    flow = None
    try:
        document = parse(text, path)
    except Malformed as error:
        report.add(f"the file cannot be parsed: {error.slip.message}", error.slip.span)
    else:
        for slip in document.duplicates:
            report.add(slip.message, slip.span, "remove or rename one")
        flow = _check(document.value, whole_path, text, Place(report, document))
    return flow, report


def _load_python(file: Path, variable: str | None) -> CheckedFlow:
    from levada.flow.python_file import drafts_of

    if variable == UNBOUND:
        raise Invalid("the flow is in no variable at the top of a Python file, so it has no latest version")
    drafts = drafts_of(file, read_flow(file))
    if variable is None and len(drafts) == 1:
        (variable,) = drafts
    if variable is None or variable not in drafts:
        if not drafts:
            raise Invalid(f"{file.name} has no flow; write flow = Flow(...) at its top level")
        if variable is None:
            raise Invalid(f"{file.name} has the flows {listing(list(drafts))}; name one, as {file.name}:{min(drafts)}")
        raise Invalid(f'{file.name} has no flow "{variable}"; {suggest(variable, drafts, "flows")}')
    return importable_as(variable, check_draft(drafts[variable]), drafts[variable])


def check_draft(draft: "Draft") -> CheckedFlow:
    """Check a flow that Python wrote, as one that no other process can import. Raises `Invalid` with every problem."""
    from levada.flow.draft import PlaceInPython

    report = Report(draft.file, str(draft.file), "")
    flow = _check(draft.written, draft.file, "", PlaceInPython(report, draft.lines))
    if report.problems or flow is None:
        raise Invalid(sorted(dict.fromkeys(report.problems), key=lambda problem: problem.line or 0))
    return flow._replace(
        name=flow.keys.name or flow.name.strip("<>"),
        key=flow.keys.name or f"{draft.file}:{draft.mark}",
        path=Path(f"{draft.file}:{UNBOUND}"),
        digest=os.urandom(8).hex(),
    )


def importable_as(variable: str, flow: CheckedFlow, draft: "Draft") -> CheckedFlow:
    """Its text is the file's, and then a line with the mark of what that made."""
    path, text = Path(f"{draft.file}:{variable}"), f"{draft.source}\n{draft.mark}"
    name = flow.keys.name or (flow.name.removesuffix(".flow") if variable == "flow" else variable)
    digest = _digest(path, text, flow.packages)
    return flow._replace(name=name, key=flow.keys.name or str(path), path=path, text=text, digest=digest)


def parse(text: str, path: Path) -> Document:
    """Raises `Malformed`."""
    if in_python := split_python(path):
        from levada.flow.python_file import drafts_of

        drafts = drafts_of(in_python[0], text.rpartition("\n")[0])
        return drafts[in_python[1] or min(drafts)].lines
    return Document(json_as_yaml(text) if path.suffix == ".json" else text)


def json_as_yaml(text: str) -> str:
    return _ESCAPE.sub(_join_halves, text)


def _digest(path: Path, text: str, packages: "tuple[Package, ...]") -> str:
    parts = [str(path), text, *(package.digest for package in packages)]
    return blake2b("\0".join(parts).encode(), digest_size=8).hexdigest()


def _join_halves(escape: re.Match[str]) -> str:
    return bytes.fromhex(escape[1] + escape[2]).decode("utf-16-be") if escape[1] else escape[0]


def _check(written: Any, path: Path, text: str, place: Place) -> CheckedFlow | None:
    if not isinstance(written, dict):
        place.problem('must be a mapping with the key "steps"')
        return None
    reading = Reading(path.parent, templates=False, noun="key")
    keys = read_keys(FlowKeys, written, reading)
    place.faults(reading.faults)
    if keys.steps is None and not reading.faults:
        place.at("steps").problem('needs the key "steps", with the steps under it', on_key=True)
    _add_packages(keys.packages, place.at("packages"))

    state = tuple(written["state"]) if isinstance(written.get("state"), dict) else ()
    for name, kept in keys.state.items():
        if isinstance(kept.initial, str) and "{{" in kept.initial:
            hint = f"leave it out, and write default(state.{name}, ...) where it is read"
            place.at("state", name, "initial").problem('takes no template in "initial"', hint)
    results = {OUTPUT: keys.output} | {next_of(name): kept.next for name, kept in keys.state.items()}
    graph = check_graph(keys.steps or {}, results, Level(state), place)
    on_failure = None
    if keys.on_failure:
        on_failure = check_graph(keys.on_failure.steps, {OUTPUT: None}, Level(state), place.at("on_failure"))
    packages = tuple(package for _, package in sorted(place.report.catalog.packages.items()))
    flow = CheckedFlow(
        name=keys.name or path.stem,
        key=keys.name or str(path),
        path=path,
        text=text,
        digest=_digest(path, text, packages),
        keys=keys,
        graph=graph,
        on_failure=on_failure,
        input_schema=_input_schema(keys, place),
        warnings=place.report.warnings,
        packages=packages,
        written=written,
    )
    uses = [use for use in reading.uses if use.trail[0] == "triggers"]
    place.faults(list(trigger_faults(keys.triggers, uses, flow.input_schema)))
    if isinstance(written.get("tests"), list):
        _check_tests(written["tests"], flow, place.at("tests")._replace(subject="the test"))
    return flow


def _add_packages(paths: list[str], place: Place) -> None:
    for position, path in enumerate(paths):
        try:
            place.report.catalog.add(path)
        except Invalid as invalid:
            for problem in invalid.problems:
                if problem.line:
                    place.report.problems.append(problem)
                else:
                    place.at(position).problem(f"has a package that cannot be used: {problem.message}", problem.hint)


def _check_tests(written: list[Any], flow: CheckedFlow, place: Place) -> None:
    for position, given in enumerate(written):
        # Each is read again by itself, so that a fault in one key hides no wrong name in another.
        test = read_keys(FlowTest, given if isinstance(given, dict) else {}, Reading(flow.folder, templates=False))
        place.at(position).faults(list(faults_of(test, flow)))


def _input_schema(keys: FlowKeys, place: Place) -> InputSchema | None:
    try:
        return None if keys.input is None else InputSchema(keys.input)
    except ValueError as error:
        place.at("input").problem(f'has an "input" that is no JSON Schema: {error}', on_key=True)
        return None
