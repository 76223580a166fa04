"""Steering a run from outside, whichever process has it: answering its questions, and cancelling it."""

import time
from datetime import UTC, datetime
from typing import Any

from levada.problems import Invalid, suggest
from levada.store.runs import RunRow
from levada.store.signals import CANCEL
from levada.store.store import Store


def answer(store: Store, run_id: str, step: str, approved: bool, by: str | None, comment: str | None = None) -> None:
    """Record a person's decision. The run goes on when its owner notices, or when it is resumed."""
    row = store.runs.get(run_id)
    asking = store.history(run_id).asking() if row.ended_at is None else {}
    # Within a loop, a step's id will do for its path if only one iteration is asking.
    paths = [step] if step in asking else [path for path in asking if path.endswith(f"/{step}")]
    if len(paths) != 1:
        hint = suggest(step, paths or asking, "waiting steps") if asking else f"it is {row.status}"
        raise Invalid(f'run {run_id} is not waiting at "{step}"; {hint}')
    until = asking[paths[0]].until
    if until is not None and until < time.time():
        raise Invalid(f'the time to answer "{step}" has run out')
    if not decide(store, run_id, paths[0], approved, by, comment):
        raise Invalid(f'"{step}" has been answered already')


def decide(
    store: Store, run_id: str, path: str, approved: bool, by: str | None, comment: str | None
) -> dict[str, Any] | None:
    """For a step that is known to be asking. Gives what was recorded, or None if another decision came first."""
    decision = {
        "decision": "approved" if approved else "rejected",
        "by": by,
        "at": datetime.now(UTC),
        "comment": comment,
    }
    return decision if store.signals.send(run_id, path, decision) else None


def cancel(store: Store, row: RunRow) -> None:
    """End a run that has no owner, with its children; ask the owner of any other to stop it."""
    if row.ended_at:
        return
    store.signals.send(row.id, CANCEL, True)
    if row.parent:
        # Or the parent, when it is resumed, would take the child up again.
        store.signals.send(row.parent, row.id, True)
    if claimed := store.runs.claim(row):
        cancel_children(store, row.id)
        store.runs.release(claimed._replace(status="cancelled", wake_at=None, ended_at=time.time()))


def cancel_children(store: Store, run_id: str) -> None:
    for child in store.runs.children(run_id):
        cancel(store, child)
