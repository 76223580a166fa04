"""What the names at a place in a draft would stand for, going by an earlier run."""

from datetime import UTC, datetime
from typing import Any

from levada.data.json_schema import target_of
from levada.data.lazy import Lazy
from levada.engine.shown import masked
from levada.expressions import Environment, Missing
from levada.flow.model import CheckedFlow, Graph, Step
from levada.problems import Failure, suggest
from levada.server.kept import Kept, shown_history
from levada.store.entries import Unspooled
from levada.store.masking import HIDDEN
from levada.store.runs import RunRow
from levada.store.store import Store

_OF_TYPE = {"string": "", "integer": 0, "number": 0, "boolean": False}


class NoSample(Failure):
    """The expression may well be right, but the run lacks what it needs."""


class Sampled(Kept):
    """A loop is seen in its first pass. Secrets are masked before an expression can reshape them.

    `path` is a draft's: `each/send`, or `each/` for the loop's output. `own` are the names of one setting.
    """

    def __init__(self, store: Store, flow: CheckedFlow, run: RunRow | None, path: str, own: list[str]) -> None:
        self._in_handler = path.startswith("on_failure/")
        in_run = "on_failure.0." * self._in_handler + path.removeprefix("on_failure/").replace("/", "/0/")
        self._history = shown_history(store, run.id, in_run) if run else None
        super().__init__(flow, self._history, in_run)
        if self._in_handler and self._history and not self._history.error:
            self._variables.clear()
        self._flow, self._run = flow, run
        self._own = [name for name in own if name != "item"]
        self._finding: set[str] = set()
        self.mask = self._history.mask if self._history else None
        self.steps = {name: step for graph, _ in self._levels for name, step in graph.steps.items()}
        self._items: dict[str, Step] = {}
        """The names of a row or an item, each with the step whose input it is from."""
        for _, step in self._levels:
            if step and (step is not self._step or own):
                names = step.node.body_names(step.keys.config or {}) or ["record"] * ("record" in own)
                self._items |= dict.fromkeys(names, step)

    def sketch_trigger(self) -> None:
        """Let `trigger` have the shape that the flow's input schema gives."""
        if self._flow.input_schema and not self._in_handler:
            schema = self._flow.input_schema.schema
            self._variables["trigger"] = _sketch(schema, schema, {})

    def variables(self) -> list[str]:
        has = {"data": self._step and self._step.keys.source, "state": self._flow.keys.state}
        names = [*self._items, *self._own, "trigger", *(name for name in has if has[name]), "ports", "run"]
        return list(dict.fromkeys(names))

    def nameable(self) -> list[Step]:
        """The steps that can be named without closing a cycle."""
        return [step for graph, own in self._levels for step in _not_after(graph, own)]

    def rows_behind(self, name: str) -> Any:
        """The input that `name` is a row of, if it is."""
        return self._data_of(self._items[name]) if name in self._items and name != "index" else None

    def lookup(self, name: str) -> Any:
        # A draft may feed a loop from its own item.
        if name in self._finding:
            raise NoSample(f'"{name}" depends on itself')
        self._finding.add(name)
        try:
            return masked(self._find(name), self.mask)
        finally:
            self._finding.remove(name)

    def _find(self, name: str) -> Any:
        if name in self._items:
            return 0 if name == "index" else _first(self.rows_behind(name), name)
        if name in self._own:
            raise NoSample(f"{name} is known only while the step runs")
        if name == "state":
            return self._flow.initial_state | (self._history.state or {} if self._history else {})
        if name == "run":
            return self._about_run()
        if name == "ports":
            kept = {step: ports.items() for step, ports in self._ports.items()}
            return {
                step: {port: v for port, v in kept[step] if not isinstance(v, Unspooled | Failure)} for step in kept
            }
        if name in self.steps or name == "trigger":
            if name not in self._ports and name not in self._variables:
                raise self._lacks(name)
            return _kept(super().lookup(name))
        if self._step and self._step.keys.source and name == "data":
            return self._data_of(self._step)
        return self._field(name)

    def _field(self, name: str) -> Any:
        """Some settings see the fields of the input by their bare names."""
        data = self.inputs().get("in")
        if isinstance(data, dict) and name in data:
            return data[name]
        raise Missing(f'"{name}" has no value; {suggest(name, [*self.steps, *self.variables()], "names")}')

    def _data_of(self, step: Step) -> Any:
        given = {name: _kept(value) for name, value in self._inputs_of(step).items()}
        if not given or (len(given) < len(step.feeds) and not step.node.declaration.joins):
            raise self._lacks(f"the input of {step.id}")
        return given.get("in", given)

    def _lacks(self, what: str) -> NoSample:
        return NoSample(f"the run has no data for {what}" if self._run else f"run the flow to see {what}")

    def _about_run(self) -> dict[str, Any]:
        started_at = datetime.fromtimestamp(self._run.created_at, UTC) if self._run else self.now()
        terms = self._history.terms if self._history else {}
        return {
            "id": self._run.id if self._run else "…",
            "flow": self._flow.name,
            "folder": str(self._flow.folder),
            "started_at": started_at,
            "scheduled_at": terms.get("scheduled_at", started_at),
            "key": "…",
        }

    def now(self) -> datetime:
        return Environment.now(self)

    def entropy(self, size: int) -> bytes:
        return Environment.entropy(self, size)

    def secret(self, name: str) -> str:
        return HIDDEN


def _kept(value: Any) -> Any:
    if isinstance(value, Failure):
        raise NoSample(value.message)
    if isinstance(value, Unspooled):
        raise NoSample("the run did not keep this table; run the flow from the canvas")
    return value


def _first(rows: Any, name: str) -> Any:
    if not isinstance(rows, list | Lazy):
        return rows
    if not len(rows):
        raise NoSample(f"the input was empty, so there is no {name}")
    return rows[0]


def _not_after(graph: Graph, own: Step | None) -> list[Step]:
    later = {own.id} if own else set()
    for step in graph.steps.values():
        if not later.isdisjoint(step.waits_for):
            later.add(step.id)
    return [step for step in graph.steps.values() if step.id not in later]


def _sketch(part: Any, schema: dict[str, Any], made: dict[int, Any]) -> Any:
    """A value of that shape. Each part of the schema is visited once, however its references go."""
    if not isinstance(part, dict):
        return None
    if id(part) not in made:
        made[id(part)] = None
        options = [option for key in ("allOf", "anyOf", "oneOf") for option in part.get(key, ())]
        target = target_of(part, schema)
        sketches = [_sketch(option, schema, made) for option in ([target] if target else []) + options]
        if "properties" in part:
            sketches.append({key: _sketch(each, schema, made) for key, each in part["properties"].items()})
        if "items" in part:
            sketches.append([_sketch(part["items"], schema, made)])
        sketches.append(_OF_TYPE.get(str(part.get("type"))))
        fields = {key: value for each in sketches if isinstance(each, dict) for key, value in each.items()}
        first = next((each for each in sketches if each is not None), None)
        made[id(part)] = fields or first
    return made[id(part)]
