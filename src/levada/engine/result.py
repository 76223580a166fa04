"""`Run`: how a run went, or how far it has come."""

from datetime import UTC, datetime
from typing import Any

import msgspec

from levada.data.values import from_json
from levada.store.history import History, StepStatus
from levada.store.runs import RunRow, RunStatus
from levada.store.store import Store


class RunError(msgspec.Struct, frozen=True):
    step: str | None
    """None for a failure outside any step."""
    code: str
    message: str

    def __str__(self) -> str:
        return f'step "{self.step}" failed: {self.message}' if self.step else self.message


class RunFailed(Exception):
    def __init__(self, run: "Run") -> None:
        super().__init__(str(run.error) if run.error else f"run {run.id} is {run.status}")
        self.run = run


class Run:
    """A table in `output` is a `Table`, which behaves as its list of records."""

    def __init__(self, row: RunRow, flow: str, output: Any, steps: dict[str, StepStatus]) -> None:
        self.id = row.id
        self.flow = flow
        self.status: RunStatus = row.status
        self.output = output
        self.error = RunError(**from_json(row.error)) if row.error else None
        self.steps = steps
        self._row = row

    @classmethod
    def from_history(cls, store: Store, row: RunRow, history: History) -> "Run":
        flow = store.runs.flow(row.digest)
        assert flow, "a run is committed with its flow"
        records = history.scopes.get("", {})
        steps: dict[str, StepStatus] = {
            name: records[name].status if name in records else "pending" for name in flow.steps.split()
        }
        return cls(row, flow.name, history.output if row.status == "succeeded" else None, steps)

    @property
    def started_at(self) -> datetime:
        return datetime.fromtimestamp(self._row.created_at, UTC)

    @property
    def ended_at(self) -> datetime | None:
        return None if self._row.ended_at is None else datetime.fromtimestamp(self._row.ended_at, UTC)

    @property
    def resumes_at(self) -> datetime | None:
        """When a waiting run next goes on by itself."""
        return None if self._row.wake_at is None else datetime.fromtimestamp(self._row.wake_at, UTC)

    def raise_for_status(self) -> "Run":
        """Raise `RunFailed` unless the run succeeded."""
        if self.status != "succeeded":
            raise RunFailed(self)
        return self

    def __repr__(self) -> str:
        return f"<Run {self.id} of {self.flow}: {self.error or self.status}>"
