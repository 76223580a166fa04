"""A step's call on a cluster, and what becomes of a write whose worker is lost."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from levada.cluster import WorkerLost
from levada.data.artifacts import export, fetch
from levada.data.work import current_work
from levada.engine.arriving import apply, run_node
from levada.engine.call import Call
from levada.node import Outputs
from levada.node.placement import portable, why_local

if TYPE_CHECKING:
    from levada.engine.step import StepRun

MOST_REPEATS = 3
"""Of a write whose workers die. The write itself may be what kills them."""


async def send(step: "StepRun", function: Callable[..., Any], data: Any, arguments: tuple[Any, ...]) -> Any:
    """Dask may rerun what is no write. A write, whose start is on the disk by now, is repeated only from here."""
    cluster = step.cluster
    assert cluster
    place, sent = await step.in_thread(lambda: (current_work().artifacts, export(data)))
    call = partial(cluster.call, apply, place, function, sent, *arguments, folder=step.folder, log=step.log)
    repeats = 0
    while True:
        try:
            result = await call(once=step.is_writing)
            break
        except WorkerLost:
            if step.is_writing and step.step.keys.on_crash == "fail":
                raise step.outcome_unknown("its worker was lost") from None
            if not step.is_writing or repeats == MOST_REPEATS or step.halted:
                raise
        repeats += 1
        step.log("its worker was lost while it was writing, so the write is repeated", "warning")
    # A table belongs to the step in whose thread it is made.
    return await step.in_thread(partial(fetch, result))


async def send_node(step: "StepRun", call: Call) -> Outputs | None:
    """Run a user's node on the cluster. None if it must stay."""
    if why_local(type(call.node)):
        return None
    node = await step.in_thread(partial(portable, call.node))
    if node is None:
        step.log("it stays off the cluster, as its class or a setting cannot be pickled; define the node in a module")
        return None
    return Outputs(await step.send(run_node, call.arguments, node))
