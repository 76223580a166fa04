"""Reading a journal for when each step ran: in memory that does not grow with the run's loops."""

import re
from collections import deque
from typing import Any, NamedTuple

from levada.store import entries
from levada.store.history import History, StepRecord, StepStatus
from levada.store.masking import Mask
from levada.store.runs import Runs

MOST_IN_LOOPS = 500
MOST_FAILED_IN_LOOPS = 100
"""Kept besides, as a failure late in a loop is what one looks for."""
MOST_ATTEMPTS = 20

_ITERATION = re.compile(r"/\d+(?=/)")
_HANDLER = re.compile(r"^on_failure\.(\d+)\.")
_MOST_TELLING_FIRST = ("running", "waiting", "failed", "cancelled", "succeeded", "skipped", "pending")


class Attempt(NamedTuple):
    status: StepStatus
    started_at: float
    ended_at: float | None


class Track:
    """The attempts of one step that have ended."""

    def __init__(self) -> None:
        self.attempts: deque[Attempt] = deque(maxlen=MOST_ATTEMPTS)
        self.count = 0
        self.record = StepRecord()
        self.not_before = 0.0

    def add(self, attempt: Attempt) -> None:
        self.attempts.append(attempt)
        self.count += 1


class Timeline(History):
    def __init__(self, runs: Runs, run_id: str, mask: Mask) -> None:
        self.tracks: dict[str, Track] = {}
        self.left_out = 0
        self._in_loops = 0
        self._of_finished: dict[str, StepStatus] = {}
        super().__init__(runs, run_id, mask)

    def apply(self, kind: int, *fields: Any) -> None:
        if kind == entries.ITERATED:
            scope = f"{fields[0]}/{fields[1]}/"
            for name, record in self.scopes.get(scope, {}).items():
                _fold(self._of_finished, scope + name, record.status)
        super().apply(kind, *fields)
        if kind == entries.FORGOTTEN and not fields[2]:
            within = _ITERATION.sub("", f"{fields[0]}{fields[1]}/")
            self._of_finished = {path: was for path, was in self._of_finished.items() if not path.startswith(within)}
        elif kind in (entries.STARTED, entries.PARKED, entries.ENDED):
            self._note(kind, fields[0] + fields[1], self._step(*fields[:2]))

    def statuses(self) -> dict[str, StepStatus]:
        """By where each step is written: `each/send` for all its iterations, `on_failure/tell` for the last failure."""
        folded = dict(self._of_finished)
        for path, record in self.steps():
            _fold(folded, path, record.status)
        latest = f"on_failure.{len(self.reopenings)}."
        return {
            _HANDLER.sub("on_failure/", path): status
            for path, status in folded.items()
            if path.startswith(latest) or not _HANDLER.match(path)
        }

    def start_of(self, track: Track) -> float:
        """Of the present attempt. The journal has only the step's first start, which retries and resumes keep."""
        return max(track.record.started_at, track.not_before, *self.reopenings[-1:])

    def _note(self, kind: int, path: str, record: StepRecord) -> None:
        track = self.tracks.get(path) or self._admit(path, record)
        if track is None:
            self.left_out += kind == entries.ENDED
            return
        # A copy, so that the outputs of a finished iteration are let go.
        track.record = StepRecord(record.status, record.started_at)
        start = self.start_of(track)
        if kind == entries.ENDED:
            ended_at = record.ended_at or start
            # Otherwise no attempt was going on: the step was cancelled in a pause, or settled by a verdict.
            if start <= ended_at:
                track.add(Attempt(record.status, start, ended_at))
            track.not_before = min(start, ended_at)
        elif kind == entries.PARKED and record.attempts and record.until and record.until != track.not_before:
            # A failed attempt is logged just before its pause, and nothing else has its time.
            track.add(Attempt("failed", start, max(start, self.logs[-1].time if self.logs else start)))
            track.not_before = record.until

    def _admit(self, path: str, record: StepRecord) -> Track | None:
        if "/" in path:
            if self._in_loops >= MOST_IN_LOOPS + (MOST_FAILED_IN_LOOPS if record.status == "failed" else 0):
                return None
            self._in_loops += 1
        return self.tracks.setdefault(path, Track())


def _fold(statuses: dict[str, StepStatus], path: str, status: StepStatus) -> None:
    place = _ITERATION.sub("", path)
    statuses[place] = min(status, statuses.get(place, status), key=_MOST_TELLING_FIRST.index)
