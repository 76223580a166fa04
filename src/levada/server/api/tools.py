"""A flow as a tool for a language model: its description, and a call of it."""

import asyncio
import re
import time
from hashlib import sha256
from typing import Any

from levada.data.values import from_json, json_pieces
from levada.engine.result import Run
from levada.engine.shown import as_object
from levada.flow.model import CheckedFlow
from levada.problems import Failure, Invalid
from levada.server.api.runs import questions_of
from levada.server.service import Overloaded, Service, Unavailable
from levada.store.runs import RunRow
from levada.store.store import Store

PATIENCE_SECONDS = 50
"""Clients commonly give up after a minute."""
LARGEST_RESULT = 1_000_000


def tool_name(flow: CheckedFlow) -> str:
    """Models take few characters in a name. A hash keeps two names apart that differ only in others."""
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", flow.name)[:64]
    return plain if plain == flow.name else f"{plain[:55]}_{sha256(flow.name.encode()).hexdigest()[:8]}"


def describe_tool(flow: CheckedFlow) -> dict[str, Any]:
    schema = flow.input_schema.schema if flow.input_schema else {"type": "object"}
    if _is_wrapped(flow):
        # With an id of its own, its references still lead to its own parts.
        schema = {"type": "object", "properties": {"input": {"$id": "urn:levada:input"} | schema}}
    description = flow.keys.description or f'Runs the flow "{flow.name}".'
    return {"name": tool_name(flow), "title": flow.name, "description": description, "inputSchema": schema}


def _is_wrapped(flow: CheckedFlow) -> bool:
    """A tool's arguments are always an object, so any other input is the argument `input`."""
    return flow.input_schema is not None and flow.input_schema.schema.get("type") != "object"


async def call_tool(service: Service, flow: CheckedFlow, arguments: dict[str, Any]) -> dict[str, Any]:
    try:
        accepted = await service.submit(
            flow, arguments.get("input") if _is_wrapped(flow) else arguments, triggered=False
        )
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
    text = bytearray()
    for piece in json_pieces(shown):
        text += piece
        if len(text) > LARGEST_RESULT:
            return _result(
                f"Run {run.id} {run.status}, but its output is too large for a tool; GET /runs/{run.id} has it."
            )
    result = _result(text.decode(), is_error=run.status in ("failed", "cancelled"))
    return result | {"structuredContent": from_json(bytes(text))}


def _result(text: str, is_error: bool = False) -> dict[str, Any]:
    return {"content": [{"type": "text", "text": text}], "isError": is_error}
