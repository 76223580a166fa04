"""A flow's `state`, and what its steps keep: read when a run starts, and stored with its success."""

from typing import TYPE_CHECKING, Any

from levada.data.lazy import loaded
from levada.flow.model import Graph, kept_by, next_of

if TYPE_CHECKING:
    from levada.engine.run import ActiveRun


def current_state(run: "ActiveRun") -> dict[str, Any]:
    return run.flow.initial_state | run.engine.store.state.of(run.flow.key, run.mask)


async def next_state(run: "ActiveRun") -> dict[str, bytes]:
    """What to store."""
    graph, now = run.flow.graph, current_state(run)
    readers = {step.id for step in graph.steps.values() if "state" in step.names}
    changes = {}
    for name in run.flow.keys.state:
        result = graph.results[next_of(name)]
        if _may_move(run, name, now, readers | result.names):
            changes[name] = await run.scope.result(result, loaded)
    for step_id, value in run.keeps.items():
        if _may_move(run, kept_by(step_id), now, {step_id}):
            changes[kept_by(step_id)] = value
    encode = run.engine.store.state.encode
    return {name: run.mask.seal(encode(run.flow.key, value)) for name, value in changes.items() if value is not None}


def _may_move(run: "ActiveRun", name: str, now: dict[str, Any], sources: set[str]) -> bool:
    """A value stays as it is if moving it on could lose or repeat rows."""
    encode, flow = run.engine.store.state.encode, run.flow
    if failed := sorted(run.troubled & _with_their_readers(flow.graph, sources)):
        reason = f'of a failure in step "{failed[0]}"'
    elif encode(flow.key, now.get(name)) != encode(flow.key, run.state.get(name)):
        reason = "it has changed since this run started"
    else:
        return True
    run.log("", f'the state "{name}" stays as it is, because {reason}', "warning")
    return False


def _with_their_readers(graph: Graph, steps: set[str]) -> set[str]:
    found = steps & graph.steps.keys()
    for step in graph.steps.values():
        if not found.isdisjoint(step.names):
            found.add(step.id)
    return found
