"""What each name in a flow refers to, and so what each step waits for."""

from collections.abc import Iterator
from typing import NamedTuple

from levada.expressions import Reference
from levada.flow.model import Edge, Reader, Step
from levada.flow.report import MOST_PROBLEMS_WITH_GUESSES, Place
from levada.node.reading import Use
from levada.problems import suggest

GLOBALS = ("trigger", "state", "run")
RESERVED = frozenset({*GLOBALS, "ports", "data", "record", "item", "index", "secret", "true", "false", "null"})
_ONLY_IN = {
    "record": "it is the row, in settings that apply to each row; the step's whole input is data",
    "item": "it exists only in a loop",
    "index": "it exists only in a loop",
    "data": "it is the step's own input, which needs a from",
}


class Known(NamedTuple):
    """A step, as others may name it."""

    step: Step
    ports: list[str] | None
    """None if its node is unknown: then any port will do, as that fault is reported already."""


class Level:
    """The names of one graph, within those of the graphs around it."""

    def __init__(self, state: tuple[str, ...], variables: tuple[str, ...] = ()) -> None:
        self.state = state
        self.variables = variables
        self.steps: dict[str, Known] = {}
        self.outer: tuple[Level, Step] | None = None
        """The level around this one, and the step there whose body this is."""

    def body_of(self, step: Step, variables: tuple[str, ...]) -> "Level":
        body = Level(self.state, variables)
        body.outer = self, step
        return body

    def levels(self) -> Iterator["Level"]:
        yield self
        if self.outer:
            yield from self.outer[0].levels()

    def find(self, name: str) -> Known | None:
        return next((level.steps[name] for level in self.levels() if name in level.steps), None)

    def is_variable(self, name: str) -> bool:
        return name in GLOBALS or any(name in level.variables for level in self.levels())

    def _guess(self, name: str, place: Place, what: str, *others: str) -> str | None:
        if len(place.report.problems) >= MOST_PROBLEMS_WITH_GUESSES:
            return None
        names = [each for level in self.levels() for each in (*level.steps, *level.variables)]
        return suggest(name, [*(each for each in (*names, "trigger") if each != place.step), *others], what)

    def link(self, reader: Reader, edge: Edge, place: Place, *, reads: bool = True) -> bool:
        """Make `reader` wait for a step's port, if there is one."""
        known = self.find(edge.step)
        if known is None:
            hint = self._guess(edge.step, place, "steps")
            place.problem(f'names "{edge.step}", which is no step', hint, piece=edge.step)
            return False
        if edge.port and known.ports and edge.port not in known.ports:
            hint = suggest(edge.port, known.ports, "ports")
            place.problem(f'names the port "{edge.port}", which "{edge.step}" does not have', hint, piece=edge.port)
            return False
        for port in [edge.port] if edge.port else set(known.ports or ()) - {"error"}:
            known.step.wanted[port] = known.step.wanted.get(port, 0) + reads
        self._depend(reader, edge.step, reads)
        known.step.outlives |= reads and edge.step not in self.steps
        return True

    def _depend(self, reader: Reader, name: str, reads: bool) -> None:
        if reads:
            reader.names.add(name)
        if name in self.steps:
            reader.waits_for.add(name)
        elif self.outer and name not in self.variables:
            level, loop = self.outer
            level._depend(loop, name, reads)

    def link_uses(self, reader: Reader, uses: list[Use], place: Place, *, has_data: bool = False) -> list[Edge]:
        """Link all that some expressions name. Gives the edges without which they cannot be evaluated."""
        needs = []
        for use in uses:
            reader.expressions.append(use.expression)
            for reference in use.references:
                if has_data and reference.name == "data":
                    continue
                edge = self._link_reference(reader, reference, place.at(*use.trail), use, has_data)
                if edge and not reference.guarded:
                    needs.append(edge)
                    reader.needs_of.setdefault(use.expression, []).append(edge)
        return needs

    def _link_reference(
        self, reader: Reader, reference: Reference, place: Place, use: Use, has_data: bool
    ) -> Edge | None:
        name = reference.name
        hint: str | None
        if name == "ports" and not reference.path:
            place.problem('uses "ports" alone', "write ports.STEP.PORT", piece=name)
        elif name == "ports" or self.find(name):
            edge = Edge.named_by(reference)
            if name == "ports":
                reader.port_owners.add(edge.step)
            return edge if self.link(reader, edge, place) else None
        elif name == "state" and reference.path and reference.path[0] not in self.state:
            hint = suggest(reference.path[0], self.state, "names under state")
            place.problem(f'reads "state.{reference.path[0]}", which the flow does not keep', hint, piece=name)
        elif self.is_variable(name):
            self._depend(reader, name, reads=True)
        elif not (has_data and _sees_fields(use)):
            hint = _ONLY_IN.get(name) or self._guess(name, place, "names", "data", "state", "run")
            if "record" in use.own_names and not (hint and hint.endswith("?")):
                hint = f"a field of the row is record.{name}"
            place.problem(f'uses the name "{name}", which is not known here', hint, piece=name)
        return None


def _sees_fields(use: Use) -> bool:
    """In these settings a bare name that is no step is a field of the input."""
    setting = str(use.trail[0]) if use.trail else ""
    return setting == "template" or setting.endswith(("_template", "_message"))
