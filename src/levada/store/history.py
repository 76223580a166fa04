"""Reading a journal back: where a run stands."""

from io import BytesIO
from typing import Any, Literal, NamedTuple

import msgspec

from levada.data import codec
from levada.store import entries
from levada.store.runs import Runs

StepStatus = Literal["pending", "running", "waiting", "succeeded", "failed", "skipped", "cancelled"]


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
    error: dict[str, Any] | None = None
    is_writing: bool = False
    """A write has begun, and its outcome is not known."""
    until: float | None = None
    question: str | None = None
    notes: dict[str, Any] = {}


class LogLine(NamedTuple):
    step: str
    time: float
    level: str
    message: str


class History:
    def __init__(self, runs: Runs, run_id: str) -> None:
        self.input: Any = None
        self.input_is_lazy = False
        self.state: dict[str, Any] = {}
        self.output: Any = None
        self.scopes: dict[str, dict[str, StepRecord]] = {}
        self.logs: list[LogLine] = []
        self.position = -1
        self._folder = runs.folder(run_id)
        self._met_lazy = False
        for position, data in runs.journal(run_id):
            self.position = position
            for kind, *fields in codec.decode_all(BytesIO(data), self._restore):
                self._apply(kind, fields)
                self._met_lazy = False

    def _restore(self, code: int, data: bytes) -> Any:
        self._met_lazy |= code >= codec.FIRST_FREE_EXTENSION
        return entries.restore(code, data, self._folder)

    def _apply(self, kind: int, fields: list[Any]) -> None:
        match kind:
            case entries.BEGUN:
                self.input, self.state = fields
                self.input_is_lazy = self._met_lazy
            case entries.STARTED:
                step = self._step(fields)
                step.status = "running"
                step.started_at, step.seed, step.is_writing = fields[2:]
            case entries.PARKED:
                step = self._step(fields)
                step.status, step.is_writing = "waiting", False
                step.until, step.question, step.attempts = fields[2:]
            case entries.ENDED:
                step = self._step(fields)
                step.status, step.started_at, step.ended_at, step.attempts, step.seed = fields[2:7]
                step.outputs, step.error = fields[7:]
                step.holds_lazy = self._met_lazy
                if step.status != "cancelled" and (step.error or {}).get("code") != "outcome_unknown":
                    step.is_writing = False
            case entries.NOTED:
                self._step(fields).notes[fields[2]] = fields[3]
            case entries.LOGGED:
                self.logs.append(LogLine(*fields))
            case entries.FINISHED:
                (self.output,) = fields

    def _step(self, fields: list[Any]) -> StepRecord:
        return self.scopes.setdefault(fields[0], {}).setdefault(fields[1], StepRecord())
