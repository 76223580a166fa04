"""Letting steps tell their sources what they have kept, once the run's success is on the disk."""

import asyncio
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from levada.engine.call import gather_inputs
from levada.engine.failures import as_failure
from levada.engine.step import StepRun
from levada.flow.model import Step
from levada.node import Node
from levada.node.reading import Pending
from levada.store.history import LogLine

if TYPE_CHECKING:
    from levada.engine.run import ActiveRun


async def acknowledge(run: "ActiveRun", keeps: dict[str, Any]) -> None:
    """The run has ended, so nothing here can fail it or add to its journal."""
    with suppress(asyncio.CancelledError):
        for step in run.flow.graph.steps.values():
            if step.id in keeps and step.node.acknowledge is not Node.acknowledge:
                await _acknowledge(run, step, keeps[step.id])


async def _acknowledge(run: "ActiveRun", step: Step, kept: Any) -> None:
    # The step may have ended in another process, so its settings are filled again.
    again = StepRun(run.scope, step, None)
    del run.scope.running[step.id]
    try:
        await again.in_thread(partial(_call, again, kept))
    except Exception as error:
        message = f"the source was not told how far it has been read: {as_failure(error).message}"
        run.engine.on_log(run, LogLine(step.id, run.clock.now(), "warning", run.masked(message)))


def _call(step: StepRun, kept: Any) -> None:
    gather_inputs(step)
    settings = step.step.settings
    (settings.fill(step) if isinstance(settings, Pending) else settings).acknowledge(kept)
