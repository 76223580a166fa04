"""Finding runs, and steering them."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from typing import Annotated, TypedDict

import msgspec

from levada.engine.recovery import Resumption
from levada.engine.result import Run, RunError
from levada.engine.shown import RunObject, as_object
from levada.problems import Invalid
from levada.server.api.routes import Limit, Offset, Routes, not_found
from levada.server.kept import shown_history
from levada.server.replies import Refusal
from levada.server.service import Service
from levada.store.history import LogLine, Verdict
from levada.store.listing import newest_runs, runs_that_may_ask
from levada.store.runs import RunRow, RunStatus
from levada.store.spending import Usage

routes = Routes()

LONGEST_NAME = 200
LONGEST_COMMENT = 10_000
Before = Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{23}$", description="The `next` of the page before.")]


class RunId(TypedDict):
    run_id: str


class RunSummary(TypedDict):
    run_id: str
    flow: str
    version: str
    parent: str | None
    status: RunStatus
    started_at: datetime
    ended_at: datetime | None
    resumes_at: datetime | None
    error: RunError | None


class Question(TypedDict):
    run_id: str
    step: str
    message: str


class RunDetails(RunSummary, RunObject):
    questions: list[Question]
    children: list[str]
    usage: list[Usage]


class RunPage(TypedDict):
    runs: list[RunSummary]
    next: str | None


class QuestionPage(TypedDict):
    approvals: list[Question]
    next: str | None


class Line(TypedDict):
    time: datetime
    level: str
    step: str
    message: str


class LogPage(TypedDict):
    lines: list[Line]
    total: int


class Resume(msgspec.Struct, forbid_unknown_fields=True):
    latest: Annotated[bool, msgspec.Meta(description="Use the flow file as it is now.")] = False
    verdict: Annotated[Verdict | None, msgspec.Meta(description="For a write of unknown outcome.")] = None


class Decision(msgspec.Struct, forbid_unknown_fields=True):
    approved: bool
    by: Annotated[str, msgspec.Meta(max_length=LONGEST_NAME)] | None = None
    comment: Annotated[str, msgspec.Meta(max_length=LONGEST_COMMENT)] | None = None


@routes.add("GET", "/runs")
def list_runs(
    service: Service,
    flow: str | None = None,
    status: RunStatus | None = None,
    limit: Limit = 50,
    before: Before | None = None,
) -> RunPage:
    """Runs, newest first."""
    found = newest_runs(service.store, limit + 1, flow, status, before)
    shown = [summary(row, name) for row, name in found[:limit]]
    return {"runs": shown, "next": shown[-1]["run_id"] if len(found) > limit else None}


@routes.add("GET", "/runs/{run_id}")
def show_run(service: Service, run_id: str, output: bool = True) -> RunDetails:
    """A run, with its whole output; with `output=false`, null in its place."""
    row = find_run(service, run_id)
    run = Run.stored(service.store, row, shown_history(service.store, run_id))
    if not output:
        run.output = None
    children = sorted(child.id for child in service.store.runs.children(run_id))
    return {
        **summary(row, run.flow),
        **as_object(run),
        "questions": questions_of(run),
        "children": children,
        "usage": run.usage,
    }


@routes.add("GET", "/runs/{run_id}/logs")
def show_logs(service: Service, run_id: str, offset: Offset = 0, limit: Limit = 1000) -> LogPage:
    """The last 10,000 lines of a run's log, oldest first."""
    lines = list(shown_history(service.store, find_run(service, run_id).id).logs)
    return {"lines": [as_line(line) for line in lines[offset : offset + limit]], "total": len(lines)}


@routes.add("POST", "/runs/{run_id}/cancel", 202, refusals=(409,))
async def cancel_run(service: Service, run_id: str) -> RunId:
    """Cancel a run and its children, whichever process has it."""
    async with _steering(service, run_id):
        await service.cancel(run_id)
    return {"run_id": run_id}


@routes.add("POST", "/runs/{run_id}/resume", 202, refusals=(409,))
async def resume_run(service: Service, run_id: str, body: Resume) -> RunId:
    """Go on with a run that failed or was cancelled."""
    async with _steering(service, run_id):
        await service.resume(run_id, Resumption(body.latest, body.verdict))
    return {"run_id": run_id}


@routes.add("POST", "/runs/{run_id}/approvals/{step:path}", 202, refusals=(409,))
async def answer_approval(service: Service, run_id: str, step: str, body: Decision) -> RunId:
    """Record a decision on a step that waits for a person."""
    async with _steering(service, run_id):
        await service.answer(run_id, step, body.approved, body.by, body.comment)
    return {"run_id": run_id}


@routes.add("GET", "/approvals")
def list_approvals(
    service: Service, before: Before | None = None, limit: Limit = 1000, oldest_first: bool = False
) -> QuestionPage:
    """The steps that wait for a person, newest run first unless `oldest_first`.

    A page covers `limit` runs that may be asking, so it may be empty and still have a `next`.
    """
    store = service.store
    rows = runs_that_may_ask(store, limit + 1, before, oldest_first)
    page = rows[:limit]
    asked = [each for row in page for each in questions_of(Run.stored(store, row)) if each["run_id"] == row.id]
    return {"approvals": asked, "next": page[-1].id if len(rows) > limit else None}


def find_run(service: Service, run_id: str) -> RunRow:
    if row := service.store.runs.find(run_id):
        return row
    raise not_found(f'there is no run "{run_id}"; GET /runs lists them')


def summary(row: RunRow, flow: str) -> RunSummary:
    run = Run(row, flow)
    return {
        "run_id": run.id,
        "flow": flow,
        "version": run.version,
        "parent": row.parent,
        "status": run.status,
        "started_at": run.started_at,
        "ended_at": run.ended_at,
        "resumes_at": run.resumes_at,
        "error": run.error,
    }


def questions_of(run: Run) -> list[Question]:
    return [{"run_id": run_id, "step": step, "message": message} for run_id, step, message in run.questions]


def as_line(line: LogLine) -> Line:
    time = datetime.fromtimestamp(line.time, UTC)
    return {"time": time, "level": line.level, "step": line.step, "message": line.message}


@asynccontextmanager
async def _steering(service: Service, run_id: str) -> AsyncIterator[None]:
    """What is refused of a run that exists is refused for the state that it is in."""
    await asyncio.to_thread(find_run, service, run_id)
    try:
        yield
    except Invalid as invalid:
        raise Refusal(409, str(invalid), "conflict") from None
