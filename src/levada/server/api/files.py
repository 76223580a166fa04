"""Flow files, for an editor: what they say, checking a change, and saving it."""

import re
from typing import Annotated, Any, TypedDict

import msgspec

from levada.engine.recovery import stored_flow
from levada.flow.outline import Outline, outline
from levada.flow.starters import BLANK, starters
from levada.flow.syntax import FlowKeys, StepKeys
from levada.node.groups import group_of
from levada.problems import Invalid, suggest
from levada.server import files
from levada.server.api.routes import Routes, unfit
from levada.server.api.runs import find_run
from levada.server.drafts import Draft, examined, locate
from levada.server.files import FlowFile, Saving
from levada.server.replies import Refusal
from levada.server.service import Service

routes = Routes()

_NAME = re.compile(r"\w([\w -]{0,58}\w)?")


class NewFlow(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    example: Annotated[str | None, msgspec.Meta(description="One of `GET /examples`; null for no steps.")] = None


class Starter(TypedDict):
    name: str
    description: str


class KeySchemas(TypedDict):
    flow: dict[str, Any]
    step: dict[str, Any]


@routes.add("GET", "/files/{file:path}")
def show_file(service: Service, file: str) -> FlowFile:
    """A flow file as it is on the disk, even a broken one, by its path from the served folder."""
    return files.opened(service.library, locate(service.library, file))


@routes.add("PUT", "/files/{file:path}", refusals=(409,))
def save_file(service: Service, file: str, body: Saving) -> FlowFile:
    """Make a flow file say this document, by the smallest change of its text.

    A document with problems is saved too, and the last good version goes on serving.
    """
    return files.save(service.library, locate(service.library, file), body)


@routes.add("POST", "/files", 201, refusals=(409,))
def create_file(service: Service, body: NewFlow) -> FlowFile:
    """Make the flow file NAME.yaml."""
    if not _NAME.fullmatch(body.name):
        raise unfit("a flow's name has up to 60 letters, digits and _, with spaces or - between them")
    if body.example is not None and body.example not in starters():
        raise unfit(f'there is no example "{body.example}"; {suggest(body.example, starters(), "examples")}')
    return files.create(service.library, body.name, BLANK if body.example is None else starters()[body.example].text)


@routes.add("GET", "/examples")
def list_examples() -> list[Starter]:
    """The flows that a new one can start from."""
    return [{"name": name, "description": starter.description} for name, starter in starters().items()]


@routes.add("POST", "/drafts/check", refusals=(404,))
def check_draft(service: Service, body: Draft) -> Outline:
    """The inputs and ports of a document's steps, and its problems. Nothing is saved."""
    found = outline(*examined(service, body.file, body.document))
    for problem in found["problems"]:
        problem["line"] = None
    return found


@routes.add("GET", "/drafts/schema")
def show_key_schemas() -> KeySchemas:
    """The JSON Schemas of the keys that a flow and a step may have."""
    return {"flow": group_of(FlowKeys).schema(), "step": group_of(StepKeys).schema()}


@routes.add("GET", "/runs/{run_id}/flow", refusals=(409,))
def show_flow_of_run(service: Service, run_id: str) -> FlowFile:
    """The flow in the version that a run has."""
    try:
        return files.as_run(service.library, stored_flow(service.store, find_run(service, run_id).digest))
    except Invalid as invalid:
        raise Refusal(409, f"the run's flow can no longer be loaded: {invalid}", "conflict") from None
