"""One step of a run: how it went, what it gave and what it was given."""

from datetime import UTC, datetime
from typing import Any, Literal, NotRequired, TypedDict

from levada.data.lazy import Lazy
from levada.data.table import Table
from levada.engine.recovery import stored_flow
from levada.engine.result import Run
from levada.engine.shown import masked
from levada.problems import Failure, Invalid, suggest
from levada.server.api.routes import Limit, Offset, Routes, not_found
from levada.server.api.runs import find_run
from levada.server.kept import Kept, shown_history
from levada.server.service import Service
from levada.store import entries
from levada.store.history import History, StepRecord, StepStatus
from levada.store.masking import Mask
from levada.store.runs import RunRow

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
    history = shown_history(service.store, run_id, step)
    status, record = _find_step(service, row, history, step)

    page = slice(offset, offset + limit)
    try:
        inputs = pages(Kept(stored_flow(service.store, row.digest), history, step).inputs(), page, history.mask)
    except Invalid:
        inputs = None
    return {
        "step": step,
        "status": status,
        "attempts": record.attempts,
        "started_at": datetime.fromtimestamp(record.started_at, UTC) if record.started_at else None,
        "ended_at": datetime.fromtimestamp(record.ended_at, UTC) if record.ended_at else None,
        "error": shown(record.error, limit, history.mask),
        "inputs": inputs,
        "outputs": pages(record.outputs or {}, page, history.mask),
    }


def given_to(service: Service, run_id: str, step: str) -> tuple[StepRecord, dict[str, Any]]:
    """A step, and what fed each input. What was not kept is `Unspooled`, or the `Failure` that says why."""
    row = find_run(service, run_id)
    history = shown_history(service.store, run_id, step)
    _, record = _find_step(service, row, history, step)
    return record, Kept(stored_flow(service.store, row.digest), history, step).inputs()


def _find_step(service: Service, row: RunRow, history: History, step: str) -> tuple[StepStatus, StepRecord]:
    records = dict(history.steps())
    statuses = {path: record.status for path, record in records.items()} | Run.stored(service.store, row, history).steps
    if step not in statuses:
        raise not_found(f'run {row.id} has no step "{step}"; {suggest(step, statuses, "steps")}')
    return statuses[step], records.get(step, StepRecord())


def pages(values: dict[str, Any], page: slice, mask: Mask) -> dict[str, Carried]:
    return {name: carried(value, page, mask) for name, value in values.items()}


def shown(value: Any, limit: int, mask: Mask) -> Any:
    return masked(_within(value, limit, mask), mask)


def carried(value: Any, page: slice, mask: Mask) -> Carried:
    if isinstance(value, entries.Unspooled | Failure):
        return {"kind": "not_kept", "reason": mask.hide(value.message) if isinstance(value, Failure) else _NOT_SPOOLED}
    is_list = isinstance(value, list | Lazy)
    part = shown(list(value[page]) if is_list else value, page.stop - page.start, mask)
    if isinstance(value, Table):
        columns = [Column(name=mask.hide(column.name), type=column.type) for column in value.columns]
        return {"kind": "table", "value": part, "total": len(value), "columns": columns}
    return {"kind": "list", "value": part, "total": len(value)} if is_list else {"kind": "value", "value": part}


def _within(value: Any, limit: int, mask: Mask) -> Any:
    """A table inside a value is shown as a port's is, by its first rows."""
    if isinstance(value, Lazy | entries.Unspooled):
        return carried(value, slice(0, limit), mask)
    if isinstance(value, dict):
        return {key: _within(part, limit, mask) for key, part in value.items()}
    return [_within(part, limit, mask) for part in value] if isinstance(value, list) else value
