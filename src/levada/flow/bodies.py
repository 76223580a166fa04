"""Whether a loop's body can go to a cluster whole, and the form in which it travels."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from levada.chaining import Line
from levada.flow.check import check_graph
from levada.flow.draft import Lines, PlaceInPython
from levada.flow.model import OUTPUT, Graph, Reader, Step
from levada.flow.names import Known, Level
from levada.flow.report import Report
from levada.flow.syntax import StepKeys
from levada.node import Node
from levada.node.functions import Function
from levada.node.placement import why_local
from levada.node.reading import Pending
from levada.problems import Failure
from levada.workers import UserCode

_SECRET = re.compile(r"\bsecret\s*\(")
_SELF_CONTAINED = ("control", "data", "code")
"""The categories whose pure nodes need nothing but their input and their settings."""
_TRUSTED_CODE = {"python_function": "code", "batch_processor": "batch_code", "loop": "body_code"}


def body_placement(step: Step) -> tuple[bool, str]:
    """Whether the iterations of a step with a body go whole, and why."""
    assert step.body
    if step.keys.local:
        return False, "it is marked local"
    inner = list(steps_within(step.body))
    if not any(map(_has_code, inner)):
        return False, "its body has no code to send"
    obstacles = [(f'"{each.id}"', _obstacle(each)) for each in inner]
    for subject, obstacle in [*obstacles, ("its output", _reading_obstacle(step.body.output))]:
        if obstacle:
            return False, f"its steps are placed one by one, as {subject} {obstacle}"
    return True, "its iterations go whole, as its body is pure and has code"


def steps_within(graph: Graph) -> Iterator[Step]:
    for step in graph.steps.values():
        yield step
        if step.body:
            yield from steps_within(step.body)


def trusted_code(graph: Graph, folder: Path) -> Iterator[UserCode]:
    """The functions in a body that would be given a `Context` if they asked for one."""
    for step in steps_within(graph):
        config = step.keys.config or {}
        if (setting := _TRUSTED_CODE.get(step.keys.type)) and (setting in config or "import_path" in config):
            yield UserCode.of(config.get(setting), config.get("import_path"), folder)


def _has_code(step: Step) -> bool:
    if step.node.declaration.is_built_in:
        return step.node.cluster_work(step.keys.config or {}) is not None
    return why_local(step.node) is None


def _obstacle(step: Step) -> str | None:
    declaration, config = step.node.declaration, step.keys.config or {}
    if step.keys.local:
        return "is marked local"
    if declaration.waits or step.keys.retry or config.get("delay_seconds"):
        return "may wait"
    if not _is_pure(step):
        return "is not pure"
    if declaration.is_built_in:
        is_movable = declaration.category in _SELF_CONTAINED and not declaration.streams
    else:
        # A worker finds the node by what the flow says, so that must name its module.
        is_movable = ":" in step.keys.type and not declaration.streams and why_local(step.node) is None
    if not is_movable:
        return "needs the coordinator"
    return _reading_obstacle(step) or (_reading_obstacle(step.body.output) if step.body else None)


def _is_pure(step: Step) -> bool:
    if not isinstance(step.settings, Pending):
        return step.settings.step_effect() == "pure"
    if step.node.step_effect is Node.step_effect:
        return step.node.declaration.effect == "pure"
    return step.body is not None or (step.keys.config or {}).get("pure") is True


def _reading_obstacle(reader: Reader) -> str | None:
    if any(isinstance(expression, Function) for expression in reader.expressions):
        return "has a function for a setting"
    return "names a secret" if any(_SECRET.search(each.source) for each in reader.expressions) else None


class WrittenBody(NamedTuple):
    """A checked graph holds closures, so a body travels as it is written, and is checked again."""

    id: str
    keys: dict[str, Any]
    """Those of the loop that make its body."""
    variables: tuple[str, ...]
    outer_steps: tuple[str, ...]
    outer_variables: tuple[str, ...]
    state: tuple[str, ...]

    def checked(self, path: Path, node: type[Node]) -> tuple[Step, Graph]:
        """The loop, and a graph round it in which only the names of the other steps mean anything."""
        level = Level(self.state, self.outer_variables)
        for name in self.outer_steps:
            level.steps[name] = Known(Step(name, None, StepKeys(), node), None)
        loop = Step(self.id, None, StepKeys(), node)
        report = Report(path, str(path), "")
        place = PlaceInPython(report, Lines({(): Line(str(path), 1)}))
        body = level.body_of(loop, self.variables)
        loop.body = check_graph(self.keys["steps"], {OUTPUT: self.keys["output"]}, body, place)
        if report.problems:
            raise Failure(f"on the cluster, {report.problems[0].message}", "invalid_config")
        around = {name: known.step for name, known in level.steps.items()}
        return loop, Graph(around, self.outer_variables, loop.body.results)
