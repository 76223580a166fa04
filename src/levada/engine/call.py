"""Getting a step ready to run: its inputs gathered, its `when` tested, its settings filled."""

from functools import cache
from typing import TYPE_CHECKING, Any

from levada.engine.decide import are_live
from levada.flow.model import Edge
from levada.node import Inputs, Node
from levada.node.groups import shape_of
from levada.node.ports import Input
from levada.node.reading import Pending, Reading, Shape
from levada.problems import Failure

if TYPE_CHECKING:
    from levada.engine.step import StepRun

LONGEST_QUICK_LIST = 500


class Call:
    """A node, with its settings, and what to call it with."""

    __slots__ = ("arguments", "is_small", "node")

    def __init__(self, node: Node, arguments: dict[str, Any], is_small: bool) -> None:
        self.node = node
        self.arguments = arguments
        self.is_small = is_small


def gather_inputs(step: "StepRun") -> dict[str, Any] | None:
    """The live inputs by name, or None if the step's `when` does not hold."""
    ports_of, when = step.scope.ports_of, step.step.keys.when
    joins = step.step.node.declaration.joins
    given = {}
    for name, source, needs in step.step.feeds:
        if not joins or are_live(needs, ports_of):
            given[name] = ports_of(source.step)[source.port or "out"] if type(source) is Edge else source.evaluate(step)  # type: ignore[union-attr]
    step.data = given.get("in", given or None)
    return given if when is None or when.evaluate(step) else None


def prepare(step: "StepRun", given: dict[str, Any], may_block: bool) -> Call:
    settings = step.step.settings
    node = settings.fill(step) if isinstance(settings, Pending) else settings
    signature = node.declaration.signature
    arguments: dict[str, Any] = {signature.context: step} if signature.context else {}
    is_small = not may_block
    if signature.many:
        inputs = arguments[signature.many.parameter] = Inputs(given)
        inputs.names = [feed.name for feed in step.step.feeds]
        inputs.listed = isinstance(step.step.keys.source, list)
    for name, value in given.items():
        if type(value) is list and len(value) > LONGEST_QUICK_LIST:
            is_small = False
        if not signature.many and (port := signature.inputs.get(name)):
            if may_block or port.kind != "value":
                value = port.adapt(value)
            arguments[port.parameter] = _checked(value, port, step) if port.kind == "value" else value
    return Call(node, arguments, is_small)


def _checked(value: Any, port: Input, step: "StepRun") -> Any:
    """Hold a value against the annotation of the parameter that takes it."""
    if type(value) is port.annotation or not (shape := _shape(port.annotation)):
        return value
    reading = Reading(step.folder, written=False)
    result = shape.read(value, ("input" if port.port == "in" else port.port,), reading)
    if reading.faults:
        raise Failure(f"the step {reading.faults[0].message}")
    return result


@cache
def _shape(annotation: Any) -> Shape | None:
    try:
        return None if annotation is Any else shape_of(annotation)
    except TypeError:
        return None
