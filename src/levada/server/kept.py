"""What a step of a run saw, read back from the journal."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, NoReturn

from levada.expressions import Environment, Missing
from levada.flow.model import CheckedFlow, Edge, Feed, Graph, Step
from levada.problems import Failure
from levada.server.readings import reading
from levada.store import entries
from levada.store.history import History
from levada.store.masking import Mask
from levada.store.store import Store


def shown_history(store: Store, run_id: str, path: str = "") -> History:
    """With its copies of tables, and the finished iterations that the step at `path` is in. Not to be changed."""
    scope = path[: path.rfind("/") + 1]
    return reading(store, run_id, scope, lambda: _HistoryWith(store, run_id, scope))


class _HistoryWith(History):
    """Keeps the finished iterations that one step is in."""

    def __init__(self, store: Store, run_id: str, path: str) -> None:
        self._path = path
        super().__init__(store.runs, run_id, Mask(store.cipher))
        self.show_copies()

    def apply(self, kind: int, *fields: Any) -> None:
        if kind == entries.ITERATED and self._path.startswith(scope := f"{fields[0]}/{fields[1]}/"):
            kept = self.scopes.get(scope, {})
            super().apply(kind, *fields)
            self.scopes[scope] = kept
        else:
            super().apply(kind, *fields)


class Kept(Environment):
    """The names that a step saw, as far as the journal has them. Inputs are not stored, but follow from these."""

    def __init__(self, flow: CheckedFlow, history: History | None, path: str) -> None:
        self._ports: dict[str, dict[str, Any]] = {}
        self._levels: list[tuple[Graph, Step | None]] = []
        """The graphs around the step, outermost first, each with its step that is on the path."""
        in_handler = path.startswith("on_failure.")
        scope = path[: path.index(".", len("on_failure.")) + 1] if in_handler else ""
        self._variables = {"trigger": history.error if in_handler else history.input} if history else {}
        graph: Graph | None = flow.on_failure if in_handler else flow.graph
        scopes = history.scopes if history else {}
        parts: Iterator[str] = iter(path.removeprefix(scope).split("/"))
        self._step: Step | None = None
        for step_id in parts:
            self._ports |= {name: record.outputs or {} for name, record in scopes.get(scope, {}).items()}
            self._step = graph.steps.get(step_id) if graph else None
            self._levels += [(graph, self._step)] if graph else []
            graph = self._step.body if self._step else None
            scope += f"{step_id}/{next(parts, '')}/"

    def inputs(self) -> dict[str, Any]:
        return self._inputs_of(self._step) if self._step else {}

    def _inputs_of(self, step: Step) -> dict[str, Any]:
        live = [feed for feed in step.feeds if all(map(self._is_live, feed.needs))]
        return {feed.name: self._value_of(feed) for feed in live}

    def _is_live(self, edge: Edge) -> bool:
        ports = self._ports.get(edge.step, {})
        return edge.port in ports if edge.port else bool(ports)

    def _value_of(self, feed: Feed) -> Any:
        if isinstance(feed.source, Edge):
            return self._ports[feed.source.step][feed.source.port or "out"]
        named = [self._ports[edge.step].get(edge.port or "out") for edge in feed.needs]
        if unspooled := [value for value in named if isinstance(value, entries.Unspooled | Failure)]:
            return unspooled[0]
        try:
            return feed.source.evaluate(self)
        except Failure as failure:
            return failure

    def lookup(self, name: str) -> Any:
        if name in self._ports and "out" not in self._ports[name]:
            raise Missing(f'step "{name}" gave no output')
        known = self._variables | {step: ports.get("out") for step, ports in self._ports.items()}
        return self._ports if name == "ports" else known[name] if name in known else _not_kept(name)

    def now(self) -> datetime:
        _not_kept("the time")

    def entropy(self, size: int) -> bytes:
        _not_kept("chance")

    def secret(self, name: str) -> str:
        _not_kept("a secret")


def _not_kept(what: str) -> NoReturn:
    raise Failure(f"it depends on {what}, which is not kept")
