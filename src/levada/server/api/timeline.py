"""When each step of a run ran, attempt by attempt."""

from datetime import UTC, datetime
from typing import TypedDict

from levada.engine.result import Run
from levada.server.api.routes import Routes
from levada.server.api.runs import find_run
from levada.server.readings import reading
from levada.server.service import Service
from levada.store.history import StepStatus
from levada.store.masking import Mask
from levada.store.runs import RunRow
from levada.store.timeline import Attempt, Timeline, Track

routes = Routes()


class AttemptTimes(TypedDict):
    status: StepStatus
    started_at: datetime
    ended_at: datetime | None


class StepSpan(TypedDict):
    step: str
    status: StepStatus
    attempt_count: int
    attempts: list[AttemptTimes]


class RunTimeline(TypedDict):
    ended_at: datetime | None
    statuses: dict[str, StepStatus]
    spans: list[StepSpan]
    left_out: int


@routes.add("GET", "/runs/{run_id}/timeline")
def show_timeline(service: Service, run_id: str) -> RunTimeline:
    """The steps that have begun, in the order of their starts, each with its last 20 attempts.

    Of the steps in loops it has the first 500, and 100 more that failed. `statuses` covers them all.
    """
    row = find_run(service, run_id)
    store = service.store
    timeline = reading(store, run_id, "timeline", lambda: Timeline(store.runs, run_id, Mask(store.cipher)))
    spans = [_span(path, track, timeline, row) for path, track in timeline.tracks.items()]
    return {
        "ended_at": _moment(row.ended_at),
        "statuses": {path: _status_within(row, status) for path, status in timeline.statuses().items()},
        "spans": sorted(
            (span for span in spans if span["attempts"]), key=lambda span: span["attempts"][0]["started_at"]
        ),
        "left_out": timeline.left_out,
    }


def _span(path: str, track: Track, timeline: Timeline, row: RunRow) -> StepSpan:
    status = _status_within(row, track.record.status)
    start = timeline.start_of(track)
    is_open = track.record.status in ("running", "waiting")
    has_begun = start <= (row.ended_at or datetime.now(UTC).timestamp())
    going_on = [Attempt(status, start, row.ended_at)] if is_open and has_begun else []
    return {
        "step": path,
        "status": status,
        "attempt_count": track.count + len(going_on),
        "attempts": [
            {"status": how, "started_at": datetime.fromtimestamp(began, UTC), "ended_at": _moment(ended)}
            for how, began, ended in (*track.attempts, *going_on)
        ],
    }


def _moment(time: float | None) -> datetime | None:
    return None if time is None else datetime.fromtimestamp(time, UTC)


def _status_within(row: RunRow, status: StepStatus) -> StepStatus:
    """The journal does not say that a step stopped with its run."""
    return Run(row, "", steps={"": status}).steps[""]
