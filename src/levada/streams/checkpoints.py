"""Which of an extractor's positions is safe to restart from.

The extractor's buckets are numbered from 1. A *mark* on an edge says that all that comes of the buckets up to that
number has passed along it. A position is safe once every stage has a mark at or past the bucket that offered it.
"""

import time
from collections import deque
from collections.abc import Sequence
from typing import Any

from levada.data import codec
from levada.problems import Failure
from levada.streams.context import Context
from levada.streams.segment import Report
from levada.streams.stage import Stage

SECONDS_BETWEEN_NOTES = 0.25
_NOTE = "checkpoint"


class Checkpoints:
    def __init__(self, stages: Sequence[Stage], context: Context) -> None:
        self._context = context
        self._path = stages[0].path
        # A spool is not kept over a restart, so its items must all come again.
        self._is_used = not any(stage.is_spooled for stage in stages)
        noted = context.notes.get(_NOTE) if self._is_used else None
        if noted and any(stage.path not in noted["taken"] for stage in stages):
            # A mended flow has added a step, which has had none of the items.
            noted = None
        self.last: Any = noted and noted["position"]
        self.taken_before: dict[str, int] = noted["taken"] if noted else {}
        """How many items each stage had taken on the way to `last`."""
        self.marks = {stage.path: 0 for stage in stages}
        self._marks_in = dict(self.marks)
        self._counts = dict(self.marks) | self.taken_before
        self._offers: deque[tuple[int, Any]] = deque()
        self._safe: dict[str, Any] | None = None
        self._next_note_at = 0.0

    def advance(self, stages: Sequence[Stage], mark: int, report: Report) -> None:
        """Take in what a segment has done with a bucket that bore `mark`."""
        if report.checkpoint is not None and self._is_used:
            self._offers.append((mark, report.checkpoint))
        for stage in stages:
            path = stage.path
            mark_in = self.marks[stage.parent] if stage.parent and stage is not stages[0] else mark
            if path not in report.holding:
                self.marks[path] = mark_in
            elif report.given[path]:
                # All that it held before has gone out, and what it holds now came in this bucket.
                self.marks[path] = self._marks_in[path]
            self._marks_in[path] = mark_in
            self._counts[path] += report.taken[path]
        while self._offers and self._offers[0][0] <= min(self.marks.values()):
            self._safe = {"position": self._offers.popleft()[1], "taken": dict(self._counts)}
        if self._safe and time.monotonic() > self._next_note_at:
            self.save()

    def save(self) -> None:
        if safe := self._safe:
            self._safe, self._next_note_at = None, time.monotonic() + SECONDS_BETWEEN_NOTES
            try:
                safe = codec.decode(codec.encode(safe))
            except Failure as failure:
                raise Failure(f"its checkpoint must be a value: {failure.message}", step=self._path) from None
            self._context.note(_NOTE, safe)

    def clear(self) -> None:
        """The stream has ended, so if it runs again, as a mended flow may have it do, it starts anew."""
        if self._context.notes.get(_NOTE):
            self._context.note(_NOTE, None)
