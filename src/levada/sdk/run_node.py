"""Run one node by itself."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from levada.chaining import Line
from levada.engine.result import RunError
from levada.flow.catalog import Catalog
from levada.flow.load import check_draft
from levada.problems import Failure, Invalid
from levada.sdk.flow import Flow
from levada.sdk.steps import step


class NodeResult(msgspec.Struct, frozen=True):
    success: bool
    outputs: dict[str, Any] = {}
    """What each live port carries."""
    error: str | None = None
    error_type: str | None = None
    """The error's code."""


def run_node(
    type: str | Callable[..., Any],
    config: Mapping[str, Any] | None = None,
    input: Any = None,
    *,
    inputs: Mapping[str, Any] | None = None,
) -> NodeResult:
    """Run a node as a flow of one step, in the current folder. `inputs` feeds named inputs."""
    from levada.flow.draft import Draft, Lines
    from levada.sdk.building import Builder

    given = ({} if input is None else {"in": input}) | dict(inputs or {})
    line, file = Line.of_caller(), Path("<flow>.py").absolute()
    try:
        only = step(type, "node", **config or {})
        written = Builder(line, Catalog(file.parent)).graph([only], "{{ ports.node }}")
        written["name"] = only.type
        keys = written["steps"]["node"]
        if list(given) == ["in"] or (not given and _needs_input(only.type)):
            keys["from"], trigger = "trigger", given.get("in")
        else:
            keys["from"], trigger = {name: f"{{{{ trigger[{name!r}] }}}}" for name in given}, given
        run = Flow.of(check_draft(Draft(written, Lines({(): line}), file, None, ""))).run(trigger)
    except Invalid as invalid:
        return NodeResult(False, error=_without_places(invalid), error_type="invalid_config")
    if run.status != "succeeded":
        error = run.error or RunError(None, run.status, f"the run {run.id} is {run.status}")
        return NodeResult(False, error=error.message, error_type=error.code)
    return NodeResult(True, run.output or {})


def _needs_input(type: str) -> bool:
    with suppress(Failure):
        node = Catalog().find(type)
        main = node.declaration.signature.inputs.get("in") if node else None
        return bool(main and main.required)
    return False


def _without_places(invalid: Invalid) -> str:
    return "\n".join(str(msgspec.structs.replace(problem, file=None, line=None)) for problem in invalid.problems)
