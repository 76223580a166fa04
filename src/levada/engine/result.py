"""`Run`: how a run went, or how far it has come."""

from datetime import UTC, datetime
from typing import Any, NamedTuple

import msgspec

from levada.data.values import from_json
from levada.store.history import History, StepStatus
from levada.store.masking import Mask
from levada.store.runs import RunRow, RunStatus
from levada.store.spending import Spending
from levada.store.store import Store


class RunError(msgspec.Struct, frozen=True):
    step: str | None
    """None for a failure outside any step."""
    code: str
    message: str

    def __str__(self) -> str:
        return f'step "{self.step}" failed: {self.message}' if self.step else self.message


class Question(NamedTuple):
    """What a waiting run asks of a person."""

    run_id: str
    """The run's own id, or that of a child run."""
    step: str
    message: str


class RunFailed(Exception):
    def __init__(self, run: "Run") -> None:
        super().__init__(str(run.error) if run.error else f"run {run.id} is {run.status}")
        self.run = run


class Run:
    """A table in `output` is a `Table`, which behaves as its list of records."""

    def __init__(
        self,
        row: RunRow,
        flow: str,
        output: Any = None,
        steps: dict[str, StepStatus] | None = None,
        questions: list[Question] | None = None,
        mask: Mask | None = None,
        spending: Spending | None = None,
    ) -> None:
        self.id = row.id
        self.flow = flow
        self.version = row.digest
        """The hash of the flow's text."""
        self.status: RunStatus = row.status
        self.output: Any = output if row.status == "succeeded" else None
        self.error = RunError(**from_json(row.error)) if row.error else None
        self.steps = steps or {}
        for name, status in self.steps.items():
            if status in ("running", "waiting") and (row.ended_at or row.status == "waiting"):
                self.steps[name] = "cancelled" if row.ended_at else "waiting"
        self.questions = questions or []
        self.usage = list(spending.values()) if spending else []
        """The tokens that were used, by step and model. A child run has its own."""
        self.mask = mask
        """Hides the secrets that `output` may hold, for whoever shows it."""
        self._row = row

    @classmethod
    def stored(cls, store: Store, row: RunRow, history: History | None = None) -> "Run":
        history = history or store.history(row.id)
        flow = store.runs.flow(row.digest)
        assert flow, "a run is committed with its flow"
        steps: dict[str, StepStatus] = dict.fromkeys(flow.steps.split(), "pending")
        steps |= {name: record.status for name, record in history.scopes.get("", {}).items() if name in steps}
        questions = _questions(store, row, history) if row.ended_at is None else []
        return cls(row, flow.name, history.output, steps, questions, history.mask, history.spending)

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

    @property
    def tokens(self) -> int:
        """All that were sent to models, and all that they gave."""
        return sum(usage["input_tokens"] + usage["output_tokens"] for usage in self.usage)

    def raise_for_status(self) -> "Run":
        """Raise `RunFailed` unless the run succeeded."""
        if self.status != "succeeded":
            raise RunFailed(self)
        return self

    def __repr__(self) -> str:
        return f"<Run {self.id} of {self.flow}: {self.error or self.status}>"


def _questions(store: Store, row: RunRow, history: History) -> list[Question]:
    found = [
        Question(row.id, path, record.question or "")
        for path, record in history.asking().items()
        if not store.signals.get(row.id, path)
    ]
    for child in store.runs.children(row.id):
        if child.ended_at is None:
            found += _questions(store, child, store.history(child.id))
    return found
