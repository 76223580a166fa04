"""At the coordinator: a pure body whose iterations run on the cluster, and are journaled here."""

import asyncio
import os
from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import Any

from levada.cluster.portions import Done, Portion, Portions
from levada.data.artifacts import export
from levada.engine.away import Errand, run_portion
from levada.engine.iterations import Body
from levada.engine.scope import Scope
from levada.engine.step import StepRun
from levada.flow.bodies import WrittenBody, body_placement, trusted_code
from levada.flow.model import OUTPUT, Graph
from levada.node.context import Iteration
from levada.problems import Failure
from levada.workers.functions import takes_context


async def sent_body(step: StepRun, keep_going: bool) -> Body | None:
    """None if the body has to be driven from here."""
    run, engine = step.run, step.run.engine
    is_watched = engine.stand_in or engine.on_step_end or run.copies
    # A worker could not hide, in its errors and its logs, a secret that came to it within the data.
    if is_watched or not body_placement(step.step)[0] or run.journal.spool_key():
        return None
    errand = await step.in_thread(lambda: None if _asks_for_context(step) else _errand(step, keep_going))
    return errand and SentBody(step, keep_going, errand)


class SentBody(Body):
    def __init__(self, step: StepRun, keep_going: bool, errand: Errand) -> None:
        super().__init__(step, keep_going)
        self._errand = errand

    async def run(self, index: int, item: Any) -> Iteration:
        return (await self._do([(index, item)])).results[0]

    async def for_each(
        self, items: Sequence[Any], concurrency: int, take: Callable[[int, Any, Iteration], None]
    ) -> None:
        assert self._step.cluster
        self.mind_lazy(items)
        await Portions(items, self._step.in_thread, self._do, take).go(concurrency, self._step.cluster.slots)

    async def _do(self, portion: Portion) -> Done[Iteration]:
        step, run = self._step, self._step.run
        if begun := list(takewhile(self._has_begun, portion)):
            return Done([await Body.run(self, *numbered) for numbered in begun])
        await run.breathe()
        if step.halted:
            raise asyncio.CancelledError
        fresh = list(takewhile(lambda numbered: not self._has_begun(numbered), portion))
        step.iterations = max(step.iterations, fresh[0][0])
        answer = await step.send(run_portion, [list(numbered) for numbered in fresh], self._errand, run.clock.now())
        run.journal.unsaved += answer["entries"]
        for line in answer["logs"]:
            run.log(*line)
        if answer["is_troubled"]:
            step.pass_over_failure()
        if answer["failure"]:
            raise Failure(**answer["failure"])
        return Done([Iteration(*iteration) for iteration in answer["iterations"]], answer["seconds"])

    def _has_begun(self, numbered: tuple[int, Any]) -> bool:
        """Before a resume or a retry. Only the journal knows how far it came, so it goes on from here."""
        index = numbered[0]
        is_finished = self._finished is not None and self._finished.get(index) is not None
        return is_finished or f"{self._step.path}/{index}/" in self._step.run.past


def _asks_for_context(step: StepRun) -> bool:
    assert step.step.body
    for code in trusted_code(step.step.body, step.folder):
        try:
            if takes_context(code.load()):
                return True
        except Failure:
            # It may import what only the workers have. If not, they report the same fault.
            continue
    return False


def _errand(step: StepRun, keep_going: bool) -> Errand:
    run, keys, graph = step.run, step.step.keys, step.step.body
    assert graph
    ports, variables = _outside(step.scope, read := _names_read(graph))
    state = {name: run.state.get(name) for name in run.flow.keys.state} if "state" in read else {}
    written = {"steps": keys.steps, "output": step.step.written.get(OUTPUT[0])}
    body = WrittenBody(step.step.id, written, graph.variables, tuple(ports), tuple(variables), tuple(state))
    outside = export({"ports": ports, "variables": variables, "state": state})
    terms = {name: value for name, value in run.terms.items() if name == "scheduled_at"}
    row = run.journal.row._replace(owner=None)
    about_run = run.flow.name, run.flow.path, row, terms
    return Errand(os.urandom(16).hex(), body, keys.type, *about_run, step.scope.prefix, keep_going, outside)


def _names_read(graph: Graph) -> set[str]:
    """From outside the body. What an inner loop's body reads counts among that loop's names."""
    names = graph.output.names.union(*(step.names for step in graph.steps.values()))
    return names - graph.steps.keys() - set(graph.variables)


def _outside(innermost: Scope, read: set[str]) -> tuple[dict[str, dict[str, Any]], dict[str, Any]]:
    """The steps and variables round a body. Of what it does not read, only the names travel."""
    ports: dict[str, dict[str, Any]] = {}
    variables: dict[str, Any] = {}
    scope: Scope | None = innermost
    while scope:
        for name in scope.graph.steps.keys() - ports.keys() - variables.keys():
            outputs = scope.outputs.get(name, {})
            ports[name] = dict(outputs) if name in read else dict.fromkeys(outputs)
        for name in scope.variables.keys() - ports.keys() - variables.keys():
            variables[name] = scope.variables[name] if name in read else None
        scope = scope.outer
    return ports, variables
