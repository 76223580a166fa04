"""Run one node by itself."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from levada.engine.result import RunError
from levada.flow.load import load_value
from levada.node.registry import find_node
from levada.problems import Invalid
from levada.sdk.flow import Flow


class NodeResult(msgspec.Struct, frozen=True):
    success: bool
    outputs: dict[str, Any] = {}
    """What each live port carries."""
    error: str | None = None
    error_type: str | None = None
    """The error's code."""


def run_node(
    type: str, config: Mapping[str, Any] | None = None, input: Any = None, *, inputs: Mapping[str, Any] | None = None
) -> NodeResult:
    """Run a node as a flow of one step, in the current folder. `inputs` feeds named inputs."""
    given = ({} if input is None else {"in": input}) | dict(inputs or {})
    step: dict[str, Any] = {"type": type, "config": dict(config or {})}
    node = find_node(type)
    main = node.declaration.signature.inputs.get("in") if node else None
    if not given and main and main.required:
        given = {"in": None}
    if list(given) == ["in"]:
        step["from"], trigger = "trigger", given["in"]
    else:
        step["from"], trigger = {name: f"{{{{ trigger[{name!r}] }}}}" for name in given}, given
    try:
        flow = load_value({"name": type, "steps": {"node": step}, "output": "{{ ports.node }}"}, Path(f"{type}.yaml"))
        run = Flow(flow).run(trigger)
    except Invalid as invalid:
        return NodeResult(False, error=str(invalid), error_type="invalid_config")
    if run.status != "succeeded":
        error = run.error or RunError(None, run.status, f"the run {run.id} is {run.status}")
        return NodeResult(False, error=error.message, error_type=error.code)
    return NodeResult(True, run.output or {})
