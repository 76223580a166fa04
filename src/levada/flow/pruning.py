"""A flow's document, cut down to what one step needs."""

from typing import Any

from levada.flow.model import Graph
from levada.problems import Invalid, suggest


def pruned(steps: dict[str, Any], graph: Graph, ids: list[str]) -> dict[str, Any]:
    """The written steps that lead to the one which `ids` names, loops first."""
    step_id, *inner = ids
    if step_id not in graph.steps:
        raise Invalid(f'there is no step "{step_id}"; {suggest(step_id, graph.steps, "steps")}')
    step, written = graph.steps[step_id], steps[step_id]
    if inner:
        if step.body is None:
            raise Invalid(f'step "{step_id}" has no steps within it')
        body = pruned(written["steps"], step.body, inner)
        written = written | {"steps": body, "output": None}
    needed = {step_id}
    for each in reversed(graph.steps.values()):
        if each.id in needed:
            needed |= each.waits_for | each.names
    return {name: written if name == step_id else keys for name, keys in steps.items() if name in needed}
