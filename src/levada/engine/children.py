"""Runs that a step starts. A step has one child of each name, over all its attempts and resumes."""

import asyncio
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from levada.data.disk import Stamp
from levada.engine.recovery import stored_flow
from levada.engine.result import Run
from levada.flow.load import load_file
from levada.flow.model import CheckedFlow
from levada.flow.tools import input_from, tool_description, tool_name, tool_schema
from levada.node.context import Child
from levada.node.tools import FlowTool
from levada.problems import Failure, Invalid
from levada.store.runs import new_run_id

if TYPE_CHECKING:
    from levada.engine.run import ActiveRun
    from levada.engine.step import StepRun

MAX_DEPTH = 32
_TOO_DEEP = f"flows call each other more than {MAX_DEPTH} deep"


async def run_child(step: "StepRun", child: Child) -> Any:
    run = step.run
    if child.name not in step.notes:
        step.note(child.name, new_run_id())
    await step.commit()
    try:
        started = await _start_or_continue(step, child)
    except Invalid as invalid:
        raise _cannot_run(child.path, invalid) from None
    if not child.is_awaited:
        if not isinstance(started, Run):
            await started.journal.commit()
        return {"run_id": started.id}
    if not isinstance(started, Run):
        start = max(step.started_at, step.tried_at, run.reopened_at)
        async with run.deadline(start, child.timeout, "the flow", is_durable=not step.tried_at):
            started = await _outcome(step, started)
    for secret in started.mask.secrets if started.mask else ():
        run.mask.add(secret)
    if started.status == "succeeded":
        if run.flow.keeps_state or run.parent:
            steps = (await step.in_thread(lambda: run.engine.store.history(started.id))).scopes.get("", {})
            if any(record.notes.get("troubled") for record in steps.values()):
                step.pass_over_failure()
        return started.output
    step.note(f"{child.name} has failed", True)
    if started.error is None:
        raise Failure(f"the run {started.id} of {started.flow} was cancelled", "cancelled", retryable=False)
    if started.error.code == "limit_exceeded" and started.error.message.endswith(_TOO_DEEP):
        raise Failure(_TOO_DEEP, "limit_exceeded")
    raise Failure(f"in {started.flow} (run {started.id}), {started.error}", started.error.code)


async def _start_or_continue(step: "StepRun", child: Child) -> "ActiveRun | Run":
    run, engine = step.run, step.run.engine
    row = engine.store.runs.find(step.notes[child.name])
    parent = run if child.is_awaited else None
    if row is None:
        depth = run.terms.get("depth", 0) + 1
        if depth > MAX_DEPTH:
            raise Failure(_TOO_DEEP, "limit_exceeded")
        terms = {"depth": depth, "secrets": child.has_secrets and run.terms.get("secrets", True)}
        terms["deadline"] = child.is_awaited and (child.timeout is not None or step.has_deadline)
        flow = _flow_at(child.path) if child.version is None else stored_flow(engine.store, child.version)
        if not child.is_awaited:
            engine.on_detach(flow)
        return engine.start(flow, child.input, step.notes[child.name], parent, terms, run.mask)
    # A child that failed just before a crash has not been given up on, and so is not to be tried again.
    is_news = (
        row.status == "failed"
        and (row.ended_at or 0) > run.reopened_at
        and not step.notes.get(f"{child.name} has failed")
    )
    if row.status == "succeeded" or is_news or not child.is_awaited or engine.store.signals.get(run.id, row.id):
        return Run.stored(engine.store, row)
    step.note(f"{child.name} has failed", False)
    await step.commit()
    return await engine.resume(row, run.resumption, parent, child.input)


async def _outcome(step: "StepRun", child: "ActiveRun") -> Run:
    step.inner.add(child)
    try:
        result = await asyncio.shield(child.task)
    except asyncio.CancelledError:
        child.leave() if step.run.leaving else child.cancel()
        await asyncio.wait([child.task])
        raise
    finally:
        step.inner.discard(child)
    if child.journal.failure:
        # The child has not failed: it is to be resumed, which it can be only as part of its parent.
        raise step.run.give_up(child.journal.failure)
    if step.halted and result.status == "cancelled":
        raise asyncio.CancelledError
    return result


def flow_as_tool(path: Path) -> FlowTool:
    try:
        flow = _flow_at(path)
    except Invalid as invalid:
        raise _cannot_run(path, invalid) from None

    def admit(arguments: dict[str, Any]) -> Any:
        input = input_from(flow, arguments)
        try:
            return flow.input_schema.admit(input) if flow.input_schema else input
        except Invalid as invalid:
            raise Failure(str(invalid)) from None

    steps = [step for graph in (flow.graph, flow.on_failure) if graph for step in graph.steps.values()]
    waits = bool(flow.most_runs) or any(step.waits or step.keys.retry for step in steps)
    return FlowTool(tool_name(flow), tool_description(flow), tool_schema(flow), admit, waits)


def _cannot_run(path: Path, invalid: Invalid) -> Failure:
    return Failure(f"the flow {path.name} cannot run: {invalid}", "invalid_config")


def _flow_at(path: Path) -> CheckedFlow:
    for candidate in (path, *(path.with_name(path.name + suffix) for suffix in (".yaml", ".yml", ".json"))):
        if candidate.is_file():
            return _load(candidate, Stamp.of(candidate))
    return load_file(path)


@lru_cache(maxsize=64)
def _load(path: Path, stamp: Stamp) -> CheckedFlow:
    return load_file(path)
