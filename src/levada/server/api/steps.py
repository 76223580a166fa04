"""One step of a run: how it went, what it gave and what it was given."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, Literal, NoReturn, NotRequired, TypedDict

from levada.data.lazy import Lazy
from levada.data.table import Table
from levada.engine.recovery import stored_flow
from levada.engine.result import Run
from levada.engine.shown import masked
from levada.expressions import Environment, Missing
from levada.flow.model import CheckedFlow, Edge, Feed, Graph
from levada.problems import Failure, Invalid, suggest
from levada.server.api.routes import Limit, Offset, Routes, not_found
from levada.server.api.runs import find_run
from levada.server.service import Service
from levada.store import entries
from levada.store.history import History, StepRecord, StepStatus
from levada.store.masking import Mask
from levada.store.runs import RunRow
from levada.store.store import Store

routes = Routes()

_NOT_SPOOLED = "this table was never spooled: its rows went straight to the steps that read it"


class Column(TypedDict):
    name: str
    type: str


class Carried(TypedDict):
    """What an edge carried. Of a list or a table, `value` is one page, and `total` its whole length."""

    kind: Literal["value", "list", "table", "not_kept"]
    value: NotRequired[Any]
    total: NotRequired[int]
    columns: NotRequired[list[Column]]
    reason: NotRequired[str]


class StepDetails(TypedDict):
    step: str
    status: StepStatus
    attempts: int
    started_at: datetime | None
    ended_at: datetime | None
    error: dict[str, Any] | None
    inputs: dict[str, Carried] | None
    outputs: dict[str, Carried]


@routes.add("GET", "/runs/{run_id}/steps/{step:path}")
def show_step(service: Service, run_id: str, step: str, offset: Offset = 0, limit: Limit = 50) -> StepDetails:
    """A step by its path, such as `send` or `each/3/send`.

    A port or an input that carried nothing is left out. `inputs` is null if the flow can no longer be loaded.
    """
    row = find_run(service, run_id)
    history = _HistoryWith(service.store, run_id, step)
    status, record = _find_step(service, row, history, step)

    def pages(values: dict[str, Any]) -> dict[str, Carried]:
        return {name: _carried(value, slice(offset, offset + limit), history.mask) for name, value in values.items()}

    try:
        inputs = pages(_Kept(stored_flow(service.store, row.digest), history, step).inputs())
    except Invalid:
        inputs = None
    return {
        "step": step,
        "status": status,
        "attempts": record.attempts,
        "started_at": datetime.fromtimestamp(record.started_at, UTC) if record.started_at else None,
        "ended_at": datetime.fromtimestamp(record.ended_at, UTC) if record.ended_at else None,
        "error": masked(_within(record.error, limit, history.mask), history.mask),
        "inputs": inputs,
        "outputs": pages(record.outputs or {}),
    }


def given_to(service: Service, run_id: str, step: str) -> tuple[StepRecord, dict[str, Any]]:
    """A step, and what fed each input. What was not kept is `Unspooled`, or the `Failure` that says why."""
    row = find_run(service, run_id)
    history = _HistoryWith(service.store, run_id, step)
    _, record = _find_step(service, row, history, step)
    return record, _Kept(stored_flow(service.store, row.digest), history, step).inputs()


def _find_step(service: Service, row: RunRow, history: History, step: str) -> tuple[StepStatus, StepRecord]:
    records = dict(history.steps())
    statuses = {path: record.status for path, record in records.items()} | Run.stored(service.store, row, history).steps
    if step not in statuses:
        raise not_found(f'run {row.id} has no step "{step}"; {suggest(step, statuses, "steps")}')
    return statuses[step], records.get(step, StepRecord())


class _HistoryWith(History):
    """Keeps the finished iterations that one step is in."""

    def __init__(self, store: Store, run_id: str, path: str) -> None:
        self._path = path
        super().__init__(store.runs, run_id, Mask(store.cipher))

    def apply(self, kind: int, *fields: Any) -> None:
        scope = f"{fields[0]}/{fields[1]}/" if kind == entries.ITERATED else None
        kept = {scope: self.scopes.get(scope, {})} if scope and self._path.startswith(scope) else {}
        super().apply(kind, *fields)
        self.scopes |= kept


class _Kept(Environment):
    """The names that a step saw, as far as the journal has them. Inputs are not stored, but follow from these."""

    def __init__(self, flow: CheckedFlow, history: History, path: str) -> None:
        self._ports: dict[str, dict[str, Any]] = {}
        self._feeds: list[Feed] = []
        in_handler = path.startswith("on_failure.")
        scope = path[: path.index(".", len("on_failure.")) + 1] if in_handler else ""
        self._variables = {"trigger": history.error if in_handler else history.input}
        graph: Graph | None = flow.on_failure if in_handler else flow.graph
        parts: Iterator[str] = iter(path.removeprefix(scope).split("/"))
        for step_id in parts:
            self._ports |= {name: record.outputs or {} for name, record in history.scopes.get(scope, {}).items()}
            step = graph.steps.get(step_id) if graph else None
            self._feeds, graph = (step.feeds, step.body) if step else ([], None)
            scope += f"{step_id}/{next(parts, '')}/"

    def inputs(self) -> dict[str, Any]:
        live = [feed for feed in self._feeds if all(map(self._is_live, feed.needs))]
        return {feed.name: self._value_of(feed) for feed in live}

    def _is_live(self, edge: Edge) -> bool:
        ports = self._ports.get(edge.step, {})
        return edge.port in ports if edge.port else bool(ports)

    def _value_of(self, feed: Feed) -> Any:
        if isinstance(feed.source, Edge):
            return self._ports[feed.source.step][feed.source.port or "out"]
        named = [self._ports[edge.step].get(edge.port or "out") for edge in feed.needs]
        if unspooled := [value for value in named if isinstance(value, entries.Unspooled)]:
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


def _carried(value: Any, page: slice, mask: Mask) -> Carried:
    if isinstance(value, entries.Unspooled | Failure):
        return {"kind": "not_kept", "reason": mask.hide(value.message) if isinstance(value, Failure) else _NOT_SPOOLED}
    is_list = isinstance(value, list | Lazy)
    shown = masked(_within(list(value[page]) if is_list else value, page.stop - page.start, mask), mask)
    if isinstance(value, Table):
        columns = [Column(name=mask.hide(column.name), type=column.type) for column in value.columns]
        return {"kind": "table", "value": shown, "total": len(value), "columns": columns}
    return {"kind": "list", "value": shown, "total": len(value)} if is_list else {"kind": "value", "value": shown}


def _within(value: Any, limit: int, mask: Mask) -> Any:
    """A table inside a value is shown as a port's is, by its first rows."""
    if isinstance(value, Lazy | entries.Unspooled):
        return _carried(value, slice(0, limit), mask)
    if isinstance(value, dict):
        return {key: _within(part, limit, mask) for key, part in value.items()}
    return [_within(part, limit, mask) for part in value] if isinstance(value, list) else value
