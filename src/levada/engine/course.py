"""The course of a run: its turn, its steps, `on_failure` if they fail, and the commit of its end."""

import asyncio
from contextlib import suppress
from typing import Any

from levada.data.values import to_json
from levada.engine.acknowledging import acknowledge
from levada.engine.control import cancel_children
from levada.engine.failures import as_failure
from levada.engine.result import Run, RunError
from levada.engine.run import ActiveRun
from levada.engine.scope import Scope
from levada.engine.state import current_state, next_state
from levada.flow.model import kept_by
from levada.problems import Failure
from levada.store import entries
from levada.store.journal import Unsaved
from levada.store.runs import RunRow, RunStatus


async def drive(run: ActiveRun) -> Run:
    # This commit happens when the run first pauses, so a run that never does needs only the one at its end.
    run.journal.flush()
    try:
        try:
            await _go(run)
        except asyncio.CancelledError:
            await _stop(run)
        if run.was_resumed and run.journal.row.ended_at:
            # It may have ended before its steps got to the children that they had. The commit reports a bad store.
            with suppress(Failure):
                cancel_children(run.engine.store, run.id)
        await run.journal.commit()
        if run.stored_keeps:
            await acknowledge(run, run.stored_keeps)
    except Unsaved as unsaved:
        _end(run, "failed", RunError(None, unsaved.failure.code, unsaved.failure.message))
    if run.copies:
        run.copies.abandon()
    steps = run.statuses()
    return Run(run.journal.row, run.flow.name, run.output, steps, run.questions, run.mask, run.spending)


async def _go(run: ActiveRun) -> None:
    if run.error:
        run.scope.restore()
    else:
        try:
            await _succeed(run)
            return
        except Exception as error:
            run.error = run.scope.error or _outside_any_step(run, as_failure(error))
        run.journal.add(entries.FAILED, run.error)
    if run.flow.on_failure:
        run.current = Scope(run, run.flow.on_failure, f"on_failure.{len(run.reopenings)}.", {"trigger": run.error})
        try:
            await run.current.go()
        except Failure as failure:
            run.log(f"on_failure.{failure.step}", failure.message, "error")
    if run.copies:
        await run.copies.finish()
    _end(run, "failed", RunError(run.error["step"], run.error["code"], run.error["message"]))


def _outside_any_step(run: ActiveRun, failure: Failure) -> dict[str, Any]:
    message = run.masked(failure.message)
    return {"step": None, "code": failure.code, "message": message, "attempts": 1, "output": None}


async def _succeed(run: ActiveRun) -> None:
    if run.journal.row.status == "queued":
        await _take_turn(run)
    if run.flow.keys.timeout is None:
        output = await run.scope.go()
    else:
        start = max(run.journal.row.created_at, run.reopened_at)
        async with run.deadline(start, run.flow.keys.timeout, "the run", is_durable=True):
            output = await run.scope.go()
    if run.copies:
        await run.copies.finish()
    state = await next_state(run) if run.flow.keeps_state else {}
    run.journal.add(entries.FINISHED, output)
    run.output, run.journal.state = output, state
    if run.keeps:
        run.stored_keeps = {step: kept for step, kept in run.keeps.items() if kept_by(step) in state}
    _end(run, "succeeded")


async def _take_turn(run: ActiveRun) -> None:
    ancestor = run.parent
    while ancestor and ancestor.flow.key != run.flow.key:
        ancestor = ancestor.parent
    # A flow that calls itself would wait for the place that it holds.
    if run.flow.most_runs and not ancestor:
        await run.engine.queues.wait_for_turn(run, run.flow.most_runs)
    run.journal.row = run.journal.row._replace(status="running")
    if run.flow.keeps_state:
        stored = current_state(run)
        run.engine.store.state.tidy(run.flow.key, stored)
        run.state = stored | run.state
    run.journal.add(entries.ADMITTED, run.state)


def _end(run: ActiveRun, status: RunStatus, error: RunError | None = None) -> None:
    row, reason = run.journal.row, to_json(error) if error else None
    run.journal.row = RunRow(
        row.id, row.flow, row.digest, row.parent, row.created_at, status, None, None, run.clock.now(), reason
    )


async def _stop(run: ActiveRun) -> None:
    """Only a wish to cancel ends a run. An event loop that is closing leaves it to be resumed."""
    if run.copies and run.leaving:
        with suppress(asyncio.CancelledError):
            await run.copies.finish()
    if (run.cancelled or run.halted) and not run.leaving:
        _end(run, "cancelled")
    else:
        run.journal.row = run.journal.row._replace(owner=None)
