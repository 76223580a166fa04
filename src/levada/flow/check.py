"""From what a flow file says to its graphs, with every problem found on the way."""

from typing import Any

from msgspec import UNSET

from levada.data.yaml import Trail
from levada.flow.model import OUTPUT, Graph, Reader, Result, Step
from levada.flow.names import RESERVED, Known, Level
from levada.flow.order import ordered
from levada.flow.report import Place
from levada.flow.syntax import StepKeys, read_keys
from levada.flow.wiring import check_inputs, wire
from levada.node import Node
from levada.node.declaration import Declaration
from levada.node.groups import group_of
from levada.node.reading import Reading, Use
from levada.node.shapes import Anything
from levada.problems import Failure

MAX_NESTING = 8


class _Unknown(Node):
    """Stands in for a node that was not found, so that the step's edges are still checked."""

    def run(self) -> None: ...


_Unknown.declaration = Declaration(_Unknown, "unknown")


def check_graph(written: dict[str, Any], results: dict[Trail, Any], level: Level, place: Place) -> Graph:
    """`place` is where `steps` is written. `results` are evaluated once those have ended."""
    declared = [_declare(name, keys, level, place.at("steps", name)) for name, keys in written.items()]
    for step, where, uses in declared:
        wire(step, level, where)
        step.needs += level.link_uses(step, uses, where, has_data=bool(step.keys.source))
        if step.node is not _Unknown:
            _read_settings(step, level, where)
            _read_body(step, level, where)
            check_inputs(step, where)
    read = {trail: _read_result(value, level, place.at(*trail)) for trail, value in results.items()}
    steps = ordered({step.id: step for step, _, _ in declared}, list(read.values()), place.at("steps"))
    for step, where, _ in declared:
        if step.node.declaration.decides:
            _warn_if_unheeded(step, where, list(read.values()))
    return Graph(steps, level.variables, read)


def _warn_if_unheeded(step: Step, place: Place, results: list[Result]) -> None:
    readers: list[Reader] = [*results, *step.successors]
    expressions = [expression for reader in readers for expression in reader.expressions]
    is_named = any(reference.name in (step.id, "data") for each in expressions for reference in each.references)
    is_named |= any(later.node.declaration.joins for later in step.successors)
    if step.successors and step.wanted.keys() <= {"out", "error"} and not is_named:
        port = step.node.all_ports(step.keys.config or {})[1]
        hint = f'to follow the decision, write "{step.id}.{port}" there'
        place.warning(f'decides nothing: "{step.successors[0].id}" runs whatever the outcome', hint, on_key=True)


def _read_result(written: Any, level: Level, place: Place) -> Result:
    reading = Reading(place.report.folder)
    result = Result(reading.read(Anything(loads_tables=False), written))
    place.faults(reading.faults)
    level.link_uses(result, reading.uses, place)
    return result


def _declare(name: str, written: Any, level: Level, place: Place) -> tuple[Step, Place, list[Use]]:
    place = place._replace(subject=f'step "{name}"', step=name)
    _check_id(name, level, place)
    reading = Reading(place.report.folder, templates=False, noun="key")
    keys = read_keys(StepKeys, written if isinstance(written, dict) else {}, reading)
    if isinstance(written, dict) and written.get("when", True) is None:
        reading.fault(("when",), 'has an empty "when"', "write a condition, or remove the key", on_key=True)
    node = _find_node(keys.type, place)
    if node:
        place = place._replace(subject=f'step "{name}" ({keys.type})')
        reading.faults = [
            fault._replace(hint="it is a setting, so it belongs under config")
            if len(fault.trail) == 1 and fault.on_key and fault.trail[0] in group_of(node).fields
            else fault
            for fault in reading.faults
        ]
    place.faults(reading.faults)
    step = Step(name, written, keys, node or _Unknown)
    if package := place.report.catalog.packages.get(keys.type.partition(".")[0]):
        step.versions.add(package.digest)
    step.line = place.document.span(place.trail, of_key=True).line + 1
    level.steps[name] = Known(step, node.all_ports(keys.config or {}) if node else None)
    return step, place, reading.uses


def _find_node(name: str, place: Place) -> type[Node] | None:
    if not name:
        place.problem('needs the key "type"', "such as {type: noop}", on_key=True)
        return None
    catalog, unknown = place.report.catalog, place.report.unknown_types
    if catalog.is_refused(name):
        return None
    try:
        if name not in unknown:
            if node := catalog.find(name):
                return node
            unknown[name] = catalog.suggest(name)
        place.at("type").problem(f'has the type "{name}", which is no node', unknown[name])
    except Failure as failure:
        place.at("type").problem(f'has the type "{name}", which cannot be loaded: {failure.message}')
    return None


def _check_id(name: str, level: Level, place: Place) -> None:
    if not name.isidentifier():
        place.problem("needs another id", "use letters, digits and _, and start with a letter", on_key=True)
    elif name in RESERVED or level.is_variable(name):
        place.problem("needs another id", f'expressions already give "{name}" a meaning', on_key=True)


def _read_settings(step: Step, level: Level, place: Place) -> None:
    config = step.keys.config or {}
    reading = Reading(place.report.folder)
    step.settings = reading.read(group_of(step.node), config)
    place.at("config").faults(reading.faults)
    # An expression that the node evaluates for each item sees the item under the name that the step gives it.
    body_names = step.node.body_names(config)
    uses = [use._replace(own_names=body_names) if body_names and use.own_names else use for use in reading.uses]
    step.uses = uses
    step.needs += level.link_uses(step, uses, place.at("config"), has_data=bool(step.keys.source))
    for trail, message, hint in reading.doubts:
        place.at("config", *trail).warning(message, hint)
    if step.node.keeps_state(config) and level.outer:
        place.problem("keeps state between runs, which a step in a loop cannot", "move it out of the loop", on_key=True)
    if reading.faults:
        return
    source = step.keys.source
    try:
        step.node.check_step(config, 1 if isinstance(source, str) else len(source or ()), step.keys.steps is not None)
    except (ValueError, Failure) as error:
        place.problem(str(error), on_key=True)


def _read_body(step: Step, level: Level, place: Place) -> None:
    keys = step.keys
    variables = step.node.body_names(keys.config or {})
    if keys.steps is None or variables is None:
        if keys.steps is not None or keys.output is not UNSET:
            key = "output" if keys.steps is None else "steps"
            place.at(key).problem(f'cannot have "{key}"', "only a loop with steps has a body", on_key=True)
        return
    if sum(1 for _ in level.levels()) > MAX_NESTING:
        place.problem(f"nests loops more than {MAX_NESTING} deep", "move the inner ones to a subflow", on_key=True)
        return
    if level.find(variables[0]) or (variables[0] != "item" and variables[0] in RESERVED):
        place.at("config").problem(f'calls its item "{variables[0]}", a name that is taken', piece=variables[0])
    output = None if keys.output is UNSET else keys.output
    step.body = check_graph(keys.steps, {OUTPUT: output}, level.body_of(step, variables), place)
    step.waits |= any(inner.waits for inner in step.body.steps.values())
    step.versions.update(*(inner.versions for inner in step.body.steps.values()))
