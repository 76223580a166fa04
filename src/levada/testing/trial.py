"""One run of a flow under a test, on a store of its own."""

import asyncio
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from levada.data.lazy import loaded
from levada.engine.engine import Engine
from levada.engine.result import Run
from levada.engine.run import ActiveRun
from levada.engine.state import current_state
from levada.flow.model import CheckedFlow
from levada.flow.test_check import ON_FAILURE
from levada.flow.test_keys import FlowTest
from levada.store.store import Store
from levada.testing.clock import VirtualClock
from levada.testing.mocks import Mocks

LOOK_SECONDS = 0.05


class Trial(NamedTuple):
    run: Run
    statuses: dict[str, str]
    """Of the steps that were reached, under `on_failure` too, by address."""
    state: dict[str, Any]
    mocks: Mocks


@contextmanager
def tried(flow: CheckedFlow, test: FlowTest, allow_writes: bool = False) -> Iterator[Trial]:
    """The trial's tables last as long as the block. Raises `Invalid` for an input that does not fit."""
    with TemporaryDirectory(prefix="levada-test-") as home, closing(Store(home)) as store:
        for name, value in test.state.items():
            store.state.set(flow.key, name, value)
        yield asyncio.run(_try(flow, test, store, Mocks(flow, test, allow_writes)))


async def _try(flow: CheckedFlow, test: FlowTest, store: Store, mocks: Mocks) -> Trial:
    start = test.now.replace(tzinfo=test.now.tzinfo or UTC).timestamp() if test.now else int(time.time())
    clock = VirtualClock(start)
    engine = Engine(store, clock)
    engine.stand_in, engine.secret = mocks.stand_in, mocks.secret
    engine.stand_in_for_part = mocks.stand_in_for_part
    # A question may yet time out, so a run is left waiting only at a standstill.
    engine.on_question = lambda run: None
    clock.on_standstill = lambda: _leave_all(engine)

    active = engine.start(flow, loaded(test.input))
    while runs := [run for run in engine.active.values() if not run.task.done()]:
        await asyncio.wait([run.task for run in runs], timeout=LOOK_SECONDS, return_when=asyncio.FIRST_COMPLETED)
        if _is_queued_behind_waits(list(engine.active.values())):
            clock.all_idle()
            continue
        # A child that went its own way may have been waiting since before its parent ended.
        for run in engine.active.values():
            engine.look_for_idle(run)

    result = active.task.result()
    statuses: dict[str, str] = dict(result.steps)
    if active.current is not active.scope:
        statuses |= {ON_FAILURE + name: status for name, status in active.current.statuses.items()}
    return Trial(result, statuses, current_state(active), mocks)


def _is_queued_behind_waits(runs: list[ActiveRun]) -> bool:
    """The engine counts no queued run as waiting, as another process may make room. In a test there is none."""
    admitted = Counter(run.flow.key for run in runs if run.journal.row.status != "queued")
    queued = {
        run for run in runs if run.journal.row.status == "queued" and admitted[run.flow.key] == run.flow.most_runs
    }
    return bool(queued) and all(
        scope.running and all(step.is_idle() or (step.inner and not step.threads) for step in scope.running.values())
        for run in runs
        for scope in run.scopes()
        if scope.run not in queued
    )


def _leave_all(engine: Engine) -> None:
    for run in engine.active.values():
        if run.parent is None:
            run.leave()
