"""Trying one step of a flow on a store of its own, with every write held back."""

import asyncio
import re
from collections import deque
from contextlib import suppress
from typing import Any, NamedTuple, NoReturn

from levada.data.work import Work
from levada.engine.engine import Engine
from levada.engine.result import Run
from levada.engine.run import ActiveRun
from levada.engine.step import StepRun
from levada.expressions import ExpressionError, Template
from levada.flow.model import CheckedFlow
from levada.node import Node
from levada.problems import Failure
from levada.store.history import History, LogLine, StepRecord, StepStatus
from levada.store.masking import Mask
from levada.store.store import Store

TRYING_SECONDS = 60
MOST_LOG_LINES = 200
_POSITION = re.compile(r"/\d+/")


class Ended(NamedTuple):
    step: StepRun
    status: StepStatus
    outputs: dict[str, Any]
    error: dict[str, Any] | None


class Held(NamedTuple):
    step: StepRun
    settings: dict[str, Any]


def without_positions(path: str) -> str:
    return _POSITION.sub("/", path)


class Attempt:
    """It stops when the step has ended once, so in a loop it is tried on the first item that reaches it."""

    def __init__(self, flow: CheckedFlow, path: str, real: Store, own: Store) -> None:
        self.outcome: Ended | Held | None = None
        self.is_late = False
        self.logs: deque[LogLine] = deque(maxlen=MOST_LOG_LINES)
        self.mask = Mask(own.cipher)
        self._flow, self._path, self._real, self._own = flow, path, real, own
        self._run: ActiveRun

    async def go(self, input: Any, past: dict[str, StepRecord], history: History | None) -> Run:
        """The steps in `past` are taken as they ended."""
        for secret in history.mask.secrets if history else ():
            self.mask.add(secret)
        for name, value in self._real.state.of(self._flow.key, self.mask).items():
            self._own.state.set(self._flow.key, name, value)
        engine = Engine(self._own)
        engine.secret, engine.on_log = self._real.secrets.get, lambda run, line: self.logs.append(line)
        engine.stand_in, engine.stand_in_for_part = self._stand_in, self._stand_in_for_part
        engine.on_step_end, engine.on_rest = self._step_has_ended, _leave_if_long
        self._run = engine.start(self._flow, input, mask=self.mask)
        self._run.scope.records = past
        _, late = await asyncio.wait([self._run.task], timeout=TRYING_SECONDS)
        self.is_late = bool(late)
        for run in list(engine.active.values()):
            run.cancel()
        await engine.drain()
        return self._run.task.result()

    def spool_key(self) -> str | None:
        return self._run.journal.spool_key()

    def _stand_in(self, step: StepRun, node: Node) -> None:
        if node.step_effect() == "write":
            self._hold(step)

    def _stand_in_for_part(self, step: StepRun, part: str, input: Any, writes: bool) -> None:
        if writes:
            self._hold(step)

    def _hold(self, step: StepRun) -> NoReturn:
        work = Work(step.path, step.run.files, spool_key=self.spool_key)
        self._stop(Held(step, work.run(lambda: _filled(step.step.keys.config or {}, step))))
        raise Failure("a write is not carried out when a step is tried", "held", retryable=False)

    def _step_has_ended(self, step: StepRun, status: StepStatus, error: dict[str, Any] | None) -> None:
        # What a step keeps is acknowledged to its source when the run succeeds, and that would be a write.
        step.run.keeps.clear()
        is_tried = step.run is self._run and without_positions(step.path) == self._path
        if is_tried and status in ("succeeded", "failed"):
            self._stop(Ended(step, status, dict(step.scope.outputs.get(step.step.id, {})), error))

    def _stop(self, outcome: Ended | Held) -> None:
        self.outcome = self.outcome or outcome
        self._run.cancel()


def _leave_if_long(run: ActiveRun) -> None:
    if all(parked.until is None or parked.until > run.clock.now() + TRYING_SECONDS for parked in run.parked()):
        run.leave()


def _filled(setting: Any, step: StepRun) -> Any:
    """In its written form. What is no template to its node, or is filled for each row, stays as it is."""
    if isinstance(setting, dict):
        return {name: _filled(part, step) for name, part in setting.items()}
    if isinstance(setting, list):
        return [_filled(part, step) for part in setting]
    if isinstance(setting, str):
        used = {expression.source for expression in step.step.expressions}
        with suppress(ExpressionError, Failure):
            template = Template(setting)
            if template.expressions and used.issuperset(each.source for each in template.expressions):
                return template.evaluate(step)
    return setting
