"""The flows that are served: what they are, starting them, and pausing their triggers."""

import os
from datetime import UTC, datetime
from typing import Annotated, Any, TypedDict

import msgspec

from levada.flow.model import CheckedFlow
from levada.flow.triggers import Signed, Trigger
from levada.problems import Problem, suggest
from levada.server.api.routes import Routes, not_found
from levada.server.api.runs import RunId
from levada.server.schedules import next_instants
from levada.server.service import Service

routes = Routes()

INSTANTS_SHOWN = 3


class FlowSummary(TypedDict):
    name: str
    description: str | None
    file: str
    version: str
    triggers: list[dict[str, Any]]
    next_instants: list[datetime]
    paused: Annotated[str | None, msgspec.Meta(description="Why its triggers start no runs; null if they do.")]
    problems: Annotated[list[Problem], msgspec.Meta(description="Of an edit that is not served, as it is broken.")]


class FlowDetails(FlowSummary):
    input: dict[str, Any] | None
    steps: Annotated[dict[str, str], msgspec.Meta(description="The type of each, by id.")]
    warnings: list[Problem]


class FlowList(TypedDict):
    flows: list[FlowSummary]
    problems: Annotated[dict[str, list[Problem]], msgspec.Meta(description="Of every broken file, by its name.")]


class Pause(msgspec.Struct, forbid_unknown_fields=True):
    reason: Annotated[str, msgspec.Meta(min_length=1, max_length=1000)] = "paused by hand"


@routes.add("GET", "/flows")
def list_flows(service: Service) -> FlowList:
    """The flows that are served, and the files that cannot be."""
    flows = [_summary(service, flow) for _, flow in sorted(service.library.flows.items())]
    return {"flows": flows, "problems": service.library.problems}


@routes.add("GET", "/flows/{name}")
def show_flow(service: Service, name: str) -> FlowDetails:
    """A flow, with its steps and the schema of its input."""
    flow = find_flow(service, name)
    return {
        **_summary(service, flow),
        "input": flow.input_schema.schema if flow.input_schema else None,
        "steps": {step.id: step.keys.type for step in flow.graph.steps.values()},
        "warnings": flow.warnings,
    }


@routes.add("POST", "/flows/{name}/runs", 202, refusals=(429,))
async def start_run(
    service: Service,
    name: str,
    body: Any,
    idempotency_key: Annotated[str, msgspec.Meta(min_length=1, max_length=255)] | None = None,
    keep_tables: Annotated[bool, msgspec.Meta(description="Keep a copy of every step's tables, to look at.")] = False,
) -> RunId:
    """Start a run, with the body as its input.

    The run is on disk when this answers. A key that the flow has had before gets the run that it started then.
    """
    once = idempotency_key and f"api:{idempotency_key}"
    flow = find_flow(service, name)
    accepted = await service.submit(flow, body, once=once, triggered=False, keep_tables=keep_tables)
    return {"run_id": accepted.run_id}


@routes.add("POST", "/flows/{name}/pause", 204)
async def pause_flow(service: Service, name: str, body: Pause) -> None:
    """Hold back the runs that a flow's triggers start."""
    await service.pause(find_flow(service, name), body.reason)


@routes.add("POST", "/flows/{name}/unpause", 204)
async def unpause_flow(service: Service, name: str) -> None:
    """Start the runs that were held back, and let the flow's triggers start more."""
    await service.unpause(find_flow(service, name))


def find_flow(service: Service, name: str) -> CheckedFlow:
    flows = service.library.flows
    if name not in flows:
        raise not_found(f'there is no flow "{name}"; {suggest(name, flows, "flows")}')
    return flows[name]


def _summary(service: Service, flow: CheckedFlow) -> FlowSummary:
    file = os.path.relpath(flow.path, service.library.folder)
    return {
        "name": flow.name,
        "description": flow.keys.description,
        "file": file,
        "version": flow.digest,
        "triggers": [_shown(service, flow, trigger) for trigger in flow.keys.triggers],
        "next_instants": next_instants(flow, datetime.now(UTC), INSTANTS_SHOWN),
        "paused": service.paused(flow),
        "problems": service.library.problems.get(file, []),
    }


def _shown(service: Service, flow: CheckedFlow, trigger: Trigger) -> dict[str, Any]:
    if hook := trigger.webhook:
        auth = hook.auth.scheme if isinstance(hook.auth, Signed) else hook.auth
        return {"kind": "webhook", "method": hook.method, "path": hook.path, "auth": auth}
    if form := trigger.form:
        return {"kind": "form", "path": form.path, "auth": form.auth}
    if plan := trigger.schedule:
        when = {"cron": plan.cron and plan.cron.text, "every": plan.every, "at": plan.at}
        return {"kind": "schedule", **when, "timezone": str(plan.zone), "catch_up": plan.catch_up}
    if kafka := trigger.kafka:
        held_up = service.held_up.get((flow.key, kafka.name))
        return {"kind": "kafka", "topic": kafka.topic, "group_id": kafka.group_id, "held_up": held_up}
    return {"kind": "file", "path": trigger.file and trigger.file.path.text}
