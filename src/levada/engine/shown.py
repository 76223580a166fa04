"""A run as programs are shown it, by the command line and by the server: with its secrets masked."""

from typing import Any, TypedDict

from levada.engine.result import Run, RunError
from levada.store.history import StepStatus
from levada.store.masking import Mask
from levada.store.runs import RunStatus


class RunObject(TypedDict):
    run_id: str
    status: RunStatus
    output: Any
    error: RunError | None
    steps: dict[str, StepStatus]


def masked(value: Any, mask: Mask | None) -> Any:
    return mask.hide_within(value) if mask and mask.secrets else value


def shown_output(run: Run) -> Any:
    return masked(run.output, run.mask)


def as_object(run: Run) -> RunObject:
    return {"run_id": run.id, "status": run.status, "output": shown_output(run), "error": run.error, "steps": run.steps}
