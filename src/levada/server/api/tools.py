"""A flow as a tool for a language model: its description, and a call of it."""

import asyncio
import time
from typing import Any

from levada.data.values import from_json
from levada.engine.result import Run
from levada.engine.shown import as_object
from levada.flow.model import CheckedFlow
from levada.flow.tools import input_from, tool_description, tool_name, tool_schema
from levada.node.tools import result_as_json
from levada.problems import Failure, Invalid
from levada.server.api.runs import questions_of
from levada.server.service import Overloaded, Service, Unavailable
from levada.store.runs import RunRow
from levada.store.store import Store

PATIENCE_SECONDS = 50
"""Clients commonly give up after a minute."""


def describe_tool(flow: CheckedFlow) -> dict[str, Any]:
    description, schema = tool_description(flow), tool_schema(flow)
    return {"name": tool_name(flow), "title": flow.name, "description": description, "inputSchema": schema}


async def call_tool(service: Service, flow: CheckedFlow, arguments: dict[str, Any]) -> dict[str, Any]:
    try:
        accepted = await service.submit(flow, input_from(flow, arguments), triggered=False)
    except (Invalid, Overloaded, Unavailable) as refusal:
        return _result(str(refusal), is_error=True)
    try:
        return await _await_outcome(service.store, accepted.run_id)
    except Failure as failure:
        return _result(f"Run {accepted.run_id} has started, but cannot be read: {failure.message}", is_error=True)


async def _await_outcome(store: Store, run_id: str) -> dict[str, Any]:
    give_up_at, pause = time.time() + PATIENCE_SECONDS, 0.005
    while True:
        row = await asyncio.to_thread(store.runs.get, run_id)
        waits_longer = row.status == "waiting" and (row.wake_at or give_up_at) >= give_up_at
        if row.ended_at or waits_longer or time.time() > give_up_at:
            return await asyncio.to_thread(_outcome, store, row)
        await asyncio.sleep(pause := min(pause * 2, 0.25))


def _outcome(store: Store, row: RunRow) -> dict[str, Any]:
    run = Run.stored(store, row)
    shown: dict[str, Any] = dict(as_object(run))
    if run.ended_at is None:
        note = f"The run has not ended, and goes on by itself: do not call again. GET /runs/{run.id} shows it."
        shown |= {"note": note, "questions": questions_of(run), "resumes_at": run.resumes_at}
    if (text := result_as_json(shown)) is None:
        return _result(f"Run {run.id} {run.status}, but its output is too large for a tool; GET /runs/{run.id} has it.")
    return _result(text, is_error=run.status in ("failed", "cancelled")) | {"structuredContent": from_json(text)}


def _result(text: str, is_error: bool = False) -> dict[str, Any]:
    return {"content": [{"type": "text", "text": text}], "isError": is_error}
