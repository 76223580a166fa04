"""Reading a journal back: where a run stands."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from io import BytesIO
from typing import Any, Literal, NamedTuple

import msgspec

from levada.data import codec
from levada.data.items import Collector
from levada.data.work import Work
from levada.node.context import Iteration
from levada.problems import Failure
from levada.store import entries
from levada.store.masking import Mask
from levada.store.repeats import REPEAT, Repeats
from levada.store.runs import Runs
from levada.store.spending import Spending

StepStatus = Literal["pending", "running", "waiting", "succeeded", "failed", "skipped", "cancelled"]
Verdict = Literal["repeat", "assume_done"]
"""What a person says of a write whose outcome is unknown."""

MOST_LOG_LINES = 10_000
ASKING, WRITING = "asking", "writing"
"""The notes that hold the names of the latest question and the latest write of a step that has several."""


def named(stem: str, name: str) -> str:
    return f"{stem}:{name}" if name else stem


def question_path(step_path: str, notes: Mapping[str, Any]) -> str:
    """Where the answer to a step's latest question is sent. No answer can be taken for that to a later one."""
    return named(step_path, notes.get(ASKING, ""))


class StepRecord(msgspec.Struct):
    status: StepStatus = "running"
    started_at: float = 0
    ended_at: float | None = None
    attempts: int = 0
    seed: bytes | None = None
    """With `started_at`, all that is needed to fill its settings again to the same values."""
    outputs: dict[str, Any] | None = None
    """None until it has ended, and after a failure that nothing handled."""
    holds_lazy: bool = False
    unspooled: dict[str, entries.Unspooled] = {}
    """The tables that it gave and that were not kept, by port. They outlast a later failure: others have read them."""
    error: dict[str, Any] | None = None
    is_writing: bool = False
    """A write has begun, and its outcome is not known."""
    has_written: bool = False
    """It has begun a write at some time, or a step of its body has."""
    until: float | None = None
    question: str | None = None
    notes: dict[str, Any] = {}

    def reopen(self) -> None:
        self.status, self.attempts = "pending", 0
        self.outputs = self.error = self.ended_at = self.until = None


class Finished:
    """The iterations of one loop that have finished, in flat memory however many they are."""

    def __init__(self, mask: Mask) -> None:
        self._in_order = Collector(Work(), mask.found_in)
        self._count = 0
        self._early: dict[int, list[Any]] = {}

    def add(self, index: int, iteration: list[Any]) -> None:
        self._early[index] = iteration
        while self._count in self._early:
            self._in_order.append(self._early.pop(self._count))
            self._count += 1

    @cached_property
    def _first(self) -> Sequence[Any]:
        return self._in_order.finish()

    def get(self, index: int) -> Iteration | None:
        """Nothing may be added after this."""
        found = self._first[index] if index < self._count else self._early.get(index)
        return Iteration(*found) if found else None


class LogLine(NamedTuple):
    step: str
    time: float
    level: str
    message: str


class History:
    """What is within a finished iteration, or a finished loop, is dropped as it is read."""

    def __init__(self, runs: Runs, run_id: str, mask: Mask) -> None:
        self.mask = mask
        self.input: Any = None
        self.input_is_lazy = False
        self.terms: dict[str, Any] = {}
        self.state: dict[str, Any] | None = None
        self.output: Any = None
        self.error: dict[str, Any] | None = None
        """Set once the run has failed, though its `on_failure` steps may still be to come."""
        self.reopenings: list[float] = []
        self.scopes: dict[str, dict[str, StepRecord]] = {}
        self.iterations: dict[str, Finished] = {}
        self.logs: deque[LogLine] = deque(maxlen=MOST_LOG_LINES)
        self.spending = Spending()
        self._copies: dict[tuple[str, float], dict[str, Any]] = {}
        self.position = -1
        self._folder = runs.folder(run_id)
        self._met_lazy = False
        self._repeats = Repeats()
        for position, data in runs.journal(run_id):
            self.position = position
            for kind, *fields in codec.decode_all(BytesIO(mask.open(data)), self._restore):
                self.apply(kind, *fields)
                self._met_lazy = False

    def _restore(self, code: int, data: bytes) -> Any:
        if code == REPEAT:
            return self._repeats.recall(data)
        self._met_lazy |= code >= codec.FIRST_FREE_EXTENSION
        return entries.restore(code, data, self._folder)

    def steps(self) -> Iterator[tuple[str, StepRecord]]:
        """Each with its path."""
        return ((scope + name, record) for scope, known in self.scopes.items() for name, record in known.items())

    def show_copies(self) -> None:
        """Put the copies of tables in the outputs that lack them. That is for showing: no run may go on from it."""
        for path, record in self.steps():
            if record.status != "failed" and (copies := self._copies.get((path, record.started_at))):
                kept = {port: value for port, value in (record.outputs or {}).items() if port not in record.unspooled}
                shown = {port: Failure(copy) if isinstance(copy, str) else copy for port, copy in copies.items()}
                record.outputs = (record.outputs or {}) | shown | kept

    def asking(self) -> dict[str, StepRecord]:
        """The steps that wait for a person, by the paths of their questions."""
        return {
            question_path(path, record.notes): record
            for path, record in self.steps()
            if record.status == "waiting" and record.question is not None
        }

    def apply(self, kind: int, *fields: Any) -> None:
        match kind:
            case entries.ENDED:
                self._end(*fields)
            case entries.ITERATED:
                loop, index, *iteration = fields
                if loop not in self.iterations:
                    self.iterations[loop] = Finished(self.mask)
                self.iterations[loop].add(index, iteration)
                self.scopes.pop(f"{loop}/{index}/", None)
            case entries.STARTED:
                self._start(*fields)
            case entries.PARKED:
                step = self._step(*fields[:2])
                step.status, step.is_writing = "waiting", False
                step.until, step.question, step.attempts = fields[2:]
            case entries.NOTED:
                self._step(*fields[:2]).notes[fields[2]] = fields[3]
            case entries.LOGGED:
                self.logs.append(LogLine(*fields))
            case entries.SPENT:
                self.spending.add(*fields)
            case entries.COPIED:
                self._copies.setdefault(fields[:2], {})[fields[2]] = fields[3]
            case entries.BEGUN:
                (self.input, self.terms), self.input_is_lazy = fields, self._met_lazy
            case entries.ADMITTED:
                (self.state,) = fields
            case entries.FINISHED:
                (self.output,) = fields
            case entries.FAILED:
                (self.error,) = fields
            case entries.REOPENED:
                self._reopen(*fields)
            case entries.REPEATABLE:
                slot, *place = fields
                self._repeats.remember(
                    slot, list((self._step(*place).outputs or {}).values()) if place else [self.input]
                )
            case entries.FORGOTTEN:
                self._forget(*fields)

    def _step(self, scope: str, step_id: str) -> StepRecord:
        known = self.scopes.setdefault(scope, {})
        return known.get(step_id) or known.setdefault(step_id, StepRecord())

    def _start(self, scope: str, step_id: str, started_at: float, seed: bytes | None, is_writing: bool) -> None:
        step = self._step(scope, step_id)
        step.status, step.started_at, step.seed, step.is_writing = "running", started_at, seed, is_writing
        step.has_written |= is_writing
        parts = scope.split("/")[:-1] if is_writing else []
        for depth in range(0, len(parts), 2):
            self._step("".join(f"{part}/" for part in parts[:depth]), parts[depth]).has_written = True

    def _end(self, scope: str, step_id: str, status: StepStatus, *fields: Any) -> None:
        step = self._step(scope, step_id)
        step.started_at, step.ended_at, attempts, step.seed, step.outputs, step.error = fields
        step.status, step.holds_lazy = status, self._met_lazy
        if status != "cancelled":
            step.attempts = attempts
            step.is_writing = (step.error or {}).get("code") == "outcome_unknown" and step.is_writing
        if step.holds_lazy and step.outputs:
            step.unspooled = {port: value for port, value in step.outputs.items() if type(value) is entries.Unspooled}
        if status == "succeeded":
            self.iterations.pop(scope + step_id, None)

    def _reopen(self, time: float, within: str) -> None:
        """Steps that failed or were cancelled are to run again. `within` is a loop that is retried, or empty."""
        if not within:
            self.reopenings.append(time)
            self.error = None
        for path, step in self.steps():
            awaits_verdict = step.is_writing and step.status == "failed"
            if step.outputs is None and path.startswith(within) and not awaits_verdict:
                step.reopen()

    def _forget(self, scope: str, step_id: str, keeps_start: bool) -> None:
        if keeps_start:
            self._step(scope, step_id).reopen()
            return
        self.scopes[scope].pop(step_id, None)
        path = scope + step_id
        self.scopes = {name: known for name, known in self.scopes.items() if not name.startswith(f"{path}/")}
        self.iterations = {
            name: done for name, done in self.iterations.items() if not f"{name}/".startswith(f"{path}/")
        }
