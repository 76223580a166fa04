"""A flow's `state`: read when a run starts, and stored with its success."""

from typing import TYPE_CHECKING, Any

from levada.data import codec
from levada.data.lazy import loaded
from levada.flow.model import Graph, next_of

if TYPE_CHECKING:
    from levada.engine.run import ActiveRun


def current_state(run: "ActiveRun") -> dict[str, Any]:
    return run.flow.initial_state | run.engine.store.state.of(run.flow.key, run.mask)


async def next_state(run: "ActiveRun") -> dict[str, bytes]:
    """What to store. A value stays as it is if moving it on could lose or repeat rows."""
    scope, now = run.scope, current_state(run)
    changes = {}
    for name in run.flow.keys.state:
        result = scope.graph.results[next_of(name)]
        readers = {step.id for step in scope.graph.steps.values() if "state" in step.names}
        if failed := sorted(run.troubled & _with_their_readers(scope.graph, readers | result.names)):
            run.log("", f'"state.{name}" stays as it is, because of a failure in step "{failed[0]}"', "warning")
        elif codec.encode(now.get(name)) != codec.encode(run.state.get(name)):
            run.log("", f'"state.{name}" stays as it is, because it has changed since this run started', "warning")
        elif (value := await scope.result(result, loaded)) is not None:
            changes[name] = run.mask.seal(codec.encode(value))
    return changes


def _with_their_readers(graph: Graph, steps: set[str]) -> set[str]:
    found = steps & graph.steps.keys()
    for step in graph.steps.values():
        if not found.isdisjoint(step.names):
            found.add(step.id)
    return found
