"""A user's blocking node under a deadline. A thread cannot be stopped, so it runs in a worker process."""

from collections.abc import Callable, Mapping
from copy import copy
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from levada.data.work import Work, current_work
from levada.engine.arriving import run_node
from levada.node.placement import portable
from levada.node.ports import Inputs, Outputs
from levada.workers import crossing

if TYPE_CHECKING:
    from levada.engine.call import Call
    from levada.engine.step import StepRun


async def run_in_worker(step: "StepRun", call: "Call") -> Outputs | None:
    """None if the node cannot leave this process."""
    from levada.workers import lease

    node = await step.in_thread(partial(portable, call.node))
    if node is None:
        step.log("its timeout cannot stop it, as its class or a setting cannot be pickled; define it in a module")
        return None
    work, sent = await step.in_thread(lambda: (current_work(), _each(crossing.leaving, call.arguments)))
    async with lease(step.log) as worker:
        ports = await worker.call(_run, node, sent, work.folder, work.spool_key())
    # A table belongs to the step in whose thread it is made.
    return Outputs(await step.in_thread(partial(_each, crossing.arrived, ports)))


def _run(node: Any, sent: dict[str, Any], files: Path, key: str | None) -> dict[str, Any]:
    """In the worker."""
    work = Work(folder=files, spool_key=lambda: key)
    return work.run(lambda: _each(crossing.leaving, run_node(_each(crossing.arrived, sent), node)))


def _each(change: Callable[[Any], Any], values: Mapping[str, Any]) -> dict[str, Any]:
    changed = {}
    for name, value in values.items():
        if isinstance(value, Inputs):
            changed[name] = copy(value)
            changed[name].update(_each(change, value))
        else:
            changed[name] = change(value)
    return changed
