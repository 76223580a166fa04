"""Read a flow file and check it whole."""

import os
import re
from hashlib import blake2b
from pathlib import Path
from typing import Any

import msgspec

from levada.data.yaml import Document, Malformed
from levada.flow.check import check_graph
from levada.flow.input_schema import InputSchema
from levada.flow.model import OUTPUT, CheckedFlow, next_of
from levada.flow.names import Level
from levada.flow.report import Place, Report
from levada.flow.syntax import FlowKeys, read_keys
from levada.flow.test_check import faults_of
from levada.flow.test_keys import FlowTest
from levada.node.reading import Reading
from levada.problems import Invalid, Problem, suggest

MAX_FILE_BYTES = 10_000_000

# JSON escapes a character past U+FFFF as two halves, which YAML refuses.
_ESCAPE = re.compile(r"\\u(d[89ab]\w\w)\\u(d[c-f]\w\w)|\\.", re.IGNORECASE)


def load_file(path: str | os.PathLike[str]) -> CheckedFlow:
    """Raises `Invalid` with every problem."""
    file = Path(path)
    try:
        if file.stat().st_size > MAX_FILE_BYTES:
            raise Invalid(f"{file} is too large for a flow file: the limit is {MAX_FILE_BYTES:,} bytes")
        text = file.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        near = suggest(file.name, (other.name for other in file.parent.glob("*.*")))
        raise Invalid([Problem(message=f"there is no file {file}", hint=near if near[-1] == "?" else None)]) from None
    except OSError as error:
        raise Invalid(f"{file} cannot be read: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise Invalid([Problem(message="the file is not in UTF-8", file=str(file), line=line)]) from None
    return load_text(text, file)


def load_text(text: str, path: Path) -> CheckedFlow:
    """Check a flow as if `path` held this text. Raises `Invalid` with every problem."""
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
    if report.problems or flow is None:
        raise Invalid(sorted(dict.fromkeys(report.problems), key=lambda problem: (problem.line, problem.column)))
    return flow


def load_value(written: dict[str, Any], path: Path) -> CheckedFlow:
    """Check a flow that is given as a value. Its problems have no place."""
    whole_path = Path(os.path.abspath(path))
    report = Report(whole_path, str(path), "")
    flow = _check(written, whole_path, msgspec.json.encode(written, enc_hook=str).decode(), Place(report, Document("")))
    if report.problems or flow is None:
        raise Invalid([Problem(message=each.message, hint=each.hint, step=each.step) for each in report.problems])
    return flow


def parse(text: str, path: Path) -> Document:
    """Raises `Malformed`."""
    return Document(_ESCAPE.sub(_join_halves, text) if path.suffix == ".json" else text)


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
    flow = CheckedFlow(
        name=keys.name or path.stem,
        key=keys.name or str(path),
        path=path,
        text=text,
        digest=blake2b(f"{path}\0{text}".encode(), digest_size=8).hexdigest(),
        keys=keys,
        graph=graph,
        on_failure=on_failure,
        input_schema=_input_schema(keys, place),
        warnings=place.report.warnings,
    )
    if isinstance(written.get("tests"), list):
        _check_tests(written["tests"], flow, place.at("tests")._replace(subject="the test"))
    return flow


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
