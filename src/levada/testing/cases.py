"""The ways in: the tests that flow files hold, and a run under mocks that Python gives."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from levada.data.lazy import loaded
from levada.engine.result import Run
from levada.flow.finding import flow_files
from levada.flow.load import load_file, parse
from levada.flow.model import CheckedFlow
from levada.flow.syntax import read_keys
from levada.flow.test_check import faults_of
from levada.flow.test_keys import FlowTest
from levada.node.reading import Reading
from levada.problems import Invalid, Problem
from levada.sdk.flow import Flow
from levada.testing.judging import mismatches
from levada.testing.python_files import tested_python_flows
from levada.testing.trial import tried


class Case:
    """One of a flow file's tests."""

    def __init__(self, flow: CheckedFlow, test: FlowTest, name: str, file: Path, line: int) -> None:
        self.name = name
        self.file = file
        self.line = line
        self._flow = flow
        self._test = test

    def mismatches(self) -> list[str]:
        """Run it, and give each way in which it fails."""
        return mismatches(self._flow, self._test)

    def run(self) -> None:
        """Raises `AssertionError` if it fails."""
        __tracebackhide__ = True
        if found := self.mismatches():
            raise AssertionError("\n  ".join([f"{self.file}:{self.line}: {self.name}", *found]))

    def __repr__(self) -> str:
        return f"{self.file.name}: {self.name}"


def flow_tests(*paths: str | os.PathLike[str]) -> list[Case]:
    """The tests in these flow files and folders. Raises `Invalid`, with the problems of every flow, or for no test."""
    found = (find(Path(path)) for path in paths for find in (flow_files, tested_python_flows))
    files = {file.absolute(): file for each in found for file in each}
    cases: list[Case] = []
    problems: list[Problem] = []
    for file in files.values():
        try:
            cases += _cases(file)
        except Invalid as invalid:
            problems += invalid.problems
    if problems or not cases:
        raise Invalid(problems or f'no flow in {", ".join(map(str, paths))} has "tests"')
    return cases


def _cases(file: Path) -> Iterator[Case]:
    flow = load_file(file)
    document = parse(flow.text, file)
    for position, test in enumerate(flow.keys.tests):
        yield Case(flow, test, test.name or f"test {position + 1}", file, document.span(("tests", position)).line + 1)


def run_flow(flow: Flow | str | os.PathLike[str], input: Any = None, *, allow_writes: bool = False, **keys: Any) -> Run:
    """Run a flow as a test would. `keys` are those of a test: `mock`, `ports`, `fail`, `answers`, `now` and so on.

    Raises `AssertionError` for a write that is not mocked, unless `allow_writes`; and `Invalid` for a wrong name.
    """
    __tracebackhide__ = True
    if "expect" in keys:
        raise Invalid('run_flow takes no "expect"; assert on the run that it gives')
    checked = flow.checked if isinstance(flow, Flow) else load_file(flow)
    reading = Reading(checked.folder, templates=False, noun="key")
    test = read_keys(FlowTest, loaded(keys) | {"input": input}, reading)
    if faults := [*reading.faults, *faults_of(test, checked)]:
        raise Invalid([Problem(message=f"the test {fault.message}", hint=fault.hint) for fault in faults])
    with tried(checked, test, allow_writes) as trial:
        if trial.mocks.objections:
            raise AssertionError("\n".join(trial.mocks.objections))
        trial.run.output = loaded(trial.run.output)
        return trial.run
