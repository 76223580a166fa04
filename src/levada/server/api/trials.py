"""Trying one step of a draft."""

import asyncio
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal, TypedDict

import msgspec

from levada.data.lazy import Lazy
from levada.data.work import Work
from levada.engine.result import Run
from levada.engine.step import StepRun
from levada.flow.load import split_python
from levada.flow.model import CheckedFlow, Graph, Step
from levada.flow.pruning import pruned
from levada.problems import Failure, Invalid
from levada.server.api.routes import Routes
from levada.server.api.runs import find_run
from levada.server.api.steps import Carried, pages, shown
from levada.server.drafts import Draft, checked, lenient
from levada.server.service import Service
from levada.server.trying import TRYING_SECONDS, Attempt, Ended, Held, without_positions
from levada.store.history import History, StepRecord
from levada.store.store import Store

routes = Routes()

ROWS_SHOWN = 100
_HANDLER = "on_failure/"


class Trial(Draft):
    step: Annotated[str, msgspec.Meta(description="Such as `send`, `each/send` or `on_failure/tell`.")]
    run_id: Annotated[str | None, msgspec.Meta(description="The run whose input and results it is tried on.")] = None
    input: Annotated[Any, msgspec.Meta(description="Without a run: the value of `trigger`.")] = None


class Tried(TypedDict):
    status: Literal["succeeded", "failed", "skipped", "waiting", "held"]
    step: Annotated[str | None, msgspec.Meta(description="The one tried, or another that stopped the trial.")]
    error: dict[str, Any] | None
    settings: Annotated[dict[str, Any] | None, msgspec.Meta(description="Of a write that was held back.")]
    inputs: dict[str, Carried]
    outputs: dict[str, Carried]
    logs: list[dict[str, str]]


@routes.add("POST", "/drafts/try", refusals=(404,))
def try_step(service: Service, body: Trial) -> Tried:
    """Run one step, and those before it that the given run lacks. No write is carried out, and nothing is stored."""
    in_handler, path = body.step.startswith(_HANDLER), body.step.removeprefix(_HANDLER)
    flow = _leading_to(service, body, path.split("/"), in_handler)
    history = service.store.history(find_run(service, body.run_id).id) if body.run_id else None
    input, past = body.input, {}
    if history and in_handler:
        if not (input := history.error):
            raise Invalid(f"run {body.run_id} has not failed, so it has no error to try this step on")
    elif history:
        input, past = history.input, _ended_before(history, flow.graph, path.partition("/")[0])
    with TemporaryDirectory(prefix="levada-try-") as home, closing(Store(home)) as store:
        attempt = Attempt(flow, path, service.store, store)
        run = asyncio.run(attempt.go(input, past, history))
        tried = Work(folder=Path(home), spool_key=attempt.spool_key).run(lambda: _tried(attempt, run))
    if in_handler and tried["step"]:
        tried["step"] = _HANDLER + tried["step"]
    return tried


def _leading_to(service: Service, draft: Draft, ids: list[str], in_handler: bool) -> CheckedFlow:
    """Steps that it does not need are left out, and their problems with them."""
    if split_python(draft.file):
        raise Invalid("a step of a flow in Python cannot be tried alone; run the flow")
    whole, document = lenient(service, draft.file, draft.document), draft.document
    graph = whole.on_failure if in_handler else whole.graph
    if graph is None:
        raise Invalid("the flow has no steps under on_failure")
    kept = {key: document[key] for key in ("name", "packages", *(() if in_handler else ("input",))) if key in document}
    kept["state"] = {name: {"initial": value, "next": None} for name, value in whole.initial_state.items()}
    kept["steps"] = pruned((document["on_failure"] if in_handler else document).get("steps") or {}, graph, ids)
    flow = checked(service, draft.file, kept)
    step = _step_at(flow.graph, ids)
    # It has no readers now, and a step need not give what nothing reads.
    step.wanted, step.is_spooled = {"out": 1} | _step_at(graph, ids).wanted, True
    return flow


def _step_at(graph: Graph, ids: list[str]) -> Step:
    step = graph.steps[ids[0]]
    return _step_at(step.body, ids[1:]) if step.body and ids[1:] else step


def _ended_before(history: History, graph: Graph, step_id: str) -> dict[str, StepRecord]:
    """A table of which the run has no copy is made again, as in a resume."""
    records = history.scopes.get("", {}).items()
    ended = {name: record for name, record in records if record.outputs is not None and name in graph.steps}
    ended.pop(step_id, None)
    history.show_copies()
    for record in ended.values():
        now = record.outputs or {}
        record.unspooled = {port: was for port, was in record.unspooled.items() if not isinstance(now.get(port), Lazy)}
    return ended


def _tried(attempt: Attempt, run: Run) -> Tried:
    outcome, mask, page = attempt.outcome, attempt.mask, slice(0, ROWS_SHOWN)
    logs = [{"step": line.step, "level": line.level, "message": line.message} for line in attempt.logs]
    tried = Tried(status="skipped", step=None, error=None, settings=None, inputs={}, outputs={}, logs=logs)

    def paged(values: dict[str, Any]) -> dict[str, Carried]:
        found: dict[str, Carried] = {}
        for name, value in values.items():
            try:
                found |= pages({name: value}, page, mask)
            except Failure as failure:
                found |= pages({name: failure}, page, mask)
        return found

    if outcome:
        tried["step"], tried["inputs"] = without_positions(outcome.step.path), paged(_inputs(outcome.step))
    if isinstance(outcome, Held):
        tried["status"], tried["settings"] = "held", shown(outcome.settings, ROWS_SHOWN, mask)
    elif isinstance(outcome, Ended):
        tried["status"], tried["outputs"] = "failed" if outcome.error else "succeeded", paged(outcome.outputs)
        tried["error"] = shown(outcome.error, ROWS_SHOWN, mask)
    elif attempt.is_late:
        message = f"a step is tried for at most {TRYING_SECONDS} s; run the flow instead"
        tried["status"], tried["error"] = "failed", {"code": "timeout", "message": message}
    elif run.error:
        tried["status"], tried["step"], tried["error"] = "failed", run.error.step, msgspec.to_builtins(run.error)
    elif waiting := [name for name, status in run.steps.items() if status == "waiting"]:
        tried["status"], tried["step"] = "waiting", waiting[0]
    return tried


def _inputs(step: StepRun) -> dict[str, Any]:
    """A step's `data` is its one input, or all of them by name. Items that flowed into it were not kept."""
    if step.step.parent:
        return {"in": Failure("its items come as a stream")}
    if any(feed.name == "in" for feed in step.step.feeds):
        return {"in": step.data}
    return step.data or {}
