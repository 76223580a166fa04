"""On a worker: iterations of a pure body, run by the engine's own code with no store behind it."""

import asyncio
import threading
import time
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from levada.cluster.portions import Stopwatch
from levada.data import codec
from levada.data.artifacts import fetch
from levada.data.lazy import Lazy, holds_lazy
from levada.data.table import Table
from levada.data.work import current_work
from levada.engine.clock import Clock
from levada.engine.engine import Engine
from levada.engine.iterations import Body
from levada.engine.run import ActiveRun
from levada.engine.scope import Scope
from levada.engine.shared import Shared
from levada.engine.step import StepRun
from levada.engine.threads import Threads
from levada.flow.bodies import WrittenBody
from levada.flow.model import CheckedFlow, Graph, Step
from levada.flow.syntax import FlowKeys
from levada.node import Level
from levada.node.registry import find_node
from levada.problems import Failure
from levada.store import entries
from levada.store.journal import Journal
from levada.store.masking import Mask
from levada.store.runs import RunRow

MOST_BODIES = 8
"""That a process keeps checked, each with the values that it reads from outside."""


class Errand(NamedTuple):
    """What is the same for all portions of one attempt of a loop. It holds no secret, and nothing of the store."""

    token: str
    body: WrittenBody
    node: str
    flow_name: str
    flow_path: Path
    row: RunRow
    terms: dict[str, Any]
    prefix: str
    keep_going: bool
    outside: Any
    """As exported: the `ports`, `variables` and `state` that the body reads."""


def run_portion(portion: list[Any], errand: Errand, sent_at: float) -> dict[str, Any]:
    """The `iterations` that finished, the journal's `entries` and the `logs`; and the `failure` that ended it."""
    return _event_loop().run_until_complete(_run_portion(portion, errand, sent_at))


@cache
def _event_loop() -> asyncio.AbstractEventLoop:
    """One for all portions, as a client that users' code keeps between them is bound to it."""
    return asyncio.new_event_loop()


async def _run_portion(portion: list[Any], errand: Errand, sent_at: float) -> dict[str, Any]:
    loop, around, outside = _prepared(errand)
    run = _Run(errand, around, sent_at)
    run.state = outside["state"]
    scope = Scope(run, around, errand.prefix, outside["variables"])
    scope.outputs = dict(outside["ports"])
    scope.lazy = frozenset(name for name, value in (scope.outputs | scope.variables).items() if holds_lazy(value))
    run.scope = run.current = scope
    body = Body(_Loop(scope, loop, None), errand.keep_going)
    body.lazy_items = holds_lazy(portion)
    iterations, failure, stopwatch = [], None, Stopwatch()
    try:
        for index, item in stopwatch.within_time(portion):
            iterations.append(list(await body.run(index, item)))
    except Failure as met:
        failure = {"message": met.message, "code": met.code, "output": met.output, "retryable": met.retryable}
    return {
        "iterations": iterations,
        "seconds": stopwatch.seconds,
        "failure": failure,
        "entries": bytes(run.journal.unsaved),
        "logs": run.logs,
        "is_troubled": bool(run.troubled),
    }


_bodies: dict[str, tuple[Step, Graph, dict[str, Any]]] = {}


def _prepared(errand: Errand) -> tuple[Step, Graph, dict[str, Any]]:
    if errand.token not in _bodies:
        node = find_node(errand.node)
        assert node
        _bodies[errand.token] = *errand.body.checked(errand.flow_path, node), fetch(errand.outside)
        if len(_bodies) > MOST_BODIES:
            del _bodies[next(iter(_bodies))]
    return _bodies[errand.token]


class _Engine(Engine):
    def __init__(self, sent_at: float) -> None:
        self.clock = Clock()
        # A worker whose clock is behind must not have an iteration start before its loop did.
        behind = max(0, sent_at - time.time())
        self.clock.now = lambda: time.time() + behind
        self.cluster = self.on_step_end = self.stand_in = self.stand_in_for_part = None
        self.loop = asyncio.get_running_loop()
        self.shared = Shared()
        self.threads = Threads()
        self._thread = threading.get_ident()


class _Journal(Journal):
    """Its entries go home with the results. The tables of a body's steps stay here, so they count as not kept."""

    def __init__(self, row: RunRow) -> None:
        self.row = row
        self.unsaved = bytearray()
        self.mask = Mask(None)  # type: ignore[arg-type]
        self._encode = codec.encoder(self._extend)

    def add_end(self, scope: str, step_id: str, facts: tuple[Any, ...], outputs: Any, error: Any) -> bool:
        before = len(self.unsaved)
        has_lazy = self.add(entries.ENDED, scope, step_id, *facts, outputs, error)
        if has_lazy and any(holds_lazy(value) and not isinstance(value, Lazy) for value in (outputs or {}).values()):
            # A resume makes again only a table that is a whole port. Without its entry, this step runs again too.
            del self.unsaved[before:]
        return has_lazy

    def _extend(self, value: Any) -> Any:
        if not isinstance(value, Lazy):
            return codec.extend(value)
        self._met_lazy = True
        return entries.extend_lazy(Table.from_records([]), Path())

    def flush(self) -> None:
        """Nothing here has an effect, so nothing has to be on a disk."""

    def commit(self) -> "asyncio.Future[None]":
        done = asyncio.get_running_loop().create_future()
        done.set_result(None)
        return done


class _Flow(CheckedFlow):
    @property
    def keeps_state(self) -> bool:
        """So that a handled failure is noted. The coordinator knows whether that matters."""
        return True


class _Loop(StepRun):
    def note(self, name: str, value: Any) -> None:
        """The loop's own entries are the coordinator's to write."""


class _Run(ActiveRun):
    def __init__(self, errand: Errand, around: Graph, sent_at: float) -> None:
        keys = FlowKeys(state=dict.fromkeys(errand.body.state))  # type: ignore[arg-type]
        flow = _Flow(errand.flow_name, errand.row.flow, errand.flow_path, "", "", keys, around, None, None, [])
        super().__init__(_Engine(sent_at), flow, _Journal(errand.row), errand.terms, None)
        self.files = current_work().folder
        self.logs: list[list[str]] = []

    def log(self, path: str, message: str, level: Level) -> None:
        self.logs.append([path, message, level])
