"""What an editor must know of a flow beyond its text: each step's inputs and ports, and where the problems are."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, TypedDict

from levada.data.yaml import Trail
from levada.expressions import Reference, Template
from levada.flow.model import CheckedFlow, Edge, Graph, Step
from levada.flow.report import Report
from levada.problems import Problem

Severity = Literal["error", "warning"]


class PlacedProblem(TypedDict):
    message: str
    hint: str | None
    severity: Severity
    step: str | None
    trail: list[str | int]
    line: int | None


class InputOutline(TypedDict):
    name: str
    required: bool


class Read(TypedDict):
    step: str
    port: str


class StepOutline(TypedDict):
    inputs: list[InputOutline]
    takes_many: bool
    ports: list[str]
    takes_body: bool
    reads: list[Read]
    category: str


class Outline(TypedDict):
    steps: dict[str, StepOutline]
    problems: list[PlacedProblem]


def outline(flow: CheckedFlow | None, report: Report | None = None) -> Outline:
    steps = dict(_outlines(flow.graph, "", {})) if flow else {}
    if flow and flow.on_failure:
        steps.update(_outlines(flow.on_failure, "on_failure/", {}))
    trails = report.trails if report else {}
    errors = sorted(dict.fromkeys(report.problems if report else ()), key=lambda problem: problem.line or 0)
    problems = [placed(problem, "error", trails.get(problem, ())) for problem in errors]
    problems += [placed(problem, "warning", trails.get(problem, ())) for problem in (flow.warnings if flow else ())]
    return {"steps": steps, "problems": problems}


def placed(problem: Problem, severity: Severity = "error", trail: Trail = ()) -> PlacedProblem:
    step, rest = split_trail(trail)
    return {
        "message": problem.message,
        "hint": problem.hint,
        "severity": severity,
        "step": step,
        "trail": list(rest),
        "line": problem.line,
    }


def split_trail(trail: Trail) -> tuple[str | None, Trail]:
    """The path of the innermost step that a trail enters, such as `each/send`, and the trail from there."""
    top = rest = trail[1:] if trail[:1] == ("on_failure",) else trail
    path = [] if top is trail else ["on_failure"]
    while len(rest) > 1 and rest[0] == "steps":
        path.append(str(rest[1]))
        rest = rest[2:]
    return (None, trail) if rest is top else ("/".join(path), rest)


def _outlines(graph: Graph, prefix: str, around: Mapping[str, str]) -> Iterator[tuple[str, StepOutline]]:
    paths = {**around, **{name: prefix + name for name in graph.steps}}
    for step in graph.steps.values():
        config: dict[str, Any] = step.keys.config or {}
        edges = dict.fromkeys(Edge.named_by(each) for each in _references(step) if each.name != "ports" or each.path)
        inputs, takes_many = _inputs(step, config)
        own: StepOutline = {
            "inputs": inputs,
            "takes_many": takes_many,
            "ports": step.node.all_ports(config),
            "takes_body": step.node.body_names(config) is not None,
            "reads": [{"step": paths[name], "port": port or "out"} for name, port in edges if name in paths],
            "category": step.node.declaration.category,
        }
        yield paths[step.id], own
        if step.body:
            yield from _outlines(step.body, f"{paths[step.id]}/", paths)


def _inputs(step: Step, config: dict[str, Any]) -> tuple[list[InputOutline], bool]:
    signature = step.node.declaration.signature
    names = step.node.input_names(config)
    if signature.many and step.node.input_faults(config, {name: name for name in (*names, "any other")}):
        # The node names its inputs itself, and so one is required if the node misses it.
        others = {name: {other: other for other in names if other != name} for name in names}
        return [{"name": name, "required": bool(step.node.input_faults(config, others[name]))} for name in names], False
    inputs: list[InputOutline] = [{"name": port.port, "required": port.required} for port in signature.inputs.values()]
    # Any step may have a main input, which its expressions see as `data`.
    return inputs or [{"name": "in", "required": False}], signature.many is not None


def _references(step: Step) -> Iterable[Reference]:
    expressions = [step.keys.when] if step.keys.when else []
    expressions += [
        each for feed in step.feeds if isinstance(feed.source, Template) for each in feed.source.expressions
    ]
    for expression in expressions:
        yield from expression.references
    for use in step.uses:
        yield from use.references
    if step.body:
        for expression in step.body.output.expressions:
            yield from (each for each in expression.references if each.name not in step.body.steps)
