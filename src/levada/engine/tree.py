"""A tree of stream steps, which starts, fails and restarts as one, in the turn of its root."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

from levada.engine.call import Call
from levada.engine.decide import is_skipped
from levada.engine.failures import as_failure
from levada.engine.step import StepRun
from levada.problems import Failure

if TYPE_CHECKING:
    from levada.streams.stage import Stage


class Member(StepRun):
    """A step that its root runs."""

    def is_idle(self) -> bool:
        return True


class TreeRun(StepRun):
    async def go(self) -> None:
        self._others = [Member(self.scope, step, None) for step in self.step.tree[1:]]
        self._members = {member.path: member for member in (self, *self._others)}
        self._calls: dict[StepRun, Call] = {}
        """Of the members that are not skipped, each after its parent."""
        self._outputs: dict[str, dict[str, Any]] = {}
        try:
            await super().go()
        except asyncio.CancelledError:
            for member in () if self.run.leaving else self._others:
                member.record_end("cancelled")
            raise
        finally:
            for member in self._others:
                del self.scope.running[member.step.id]

    def answers_for(self, failure: Failure) -> bool:
        return failure.step is None or failure.step in self._members

    async def _attempt(self, call: Call) -> dict[str, Any]:
        if not self._calls:
            await self._prepare_others(call)
        self.attempts += 1
        self._outputs = {}
        trees = self._plan()
        writers = [member for member, call in self._calls.items() if call.node.step_effect() == "write"]
        for member in writers:
            member.is_writing = True
            member.record_start()
        if writers:
            await self.commit()
        for stages in trees:
            await self._run(stages)
        return self._outputs[self.path]

    async def _prepare_others(self, call: Call) -> None:
        """While they are prepared, a stream that is going to flow counts as a live port."""
        outputs = self.scope.outputs
        calls: dict[StepRun, Call] = {self: call}
        outputs[self.step.id] = {"out": None}
        try:
            for member in self._others:
                with _blamed_on(member):
                    prepared = await self._prepare_member(member)
                outputs[member.step.id] = {"out": None} if prepared else {}
                if prepared:
                    calls[member] = prepared
                    self.scope.statuses[member.step.id] = "running"
        finally:
            for step in self.step.tree:
                outputs.pop(step.id, None)
        self._calls = calls

    async def _prepare_member(self, member: StepRun) -> Call | None:
        step = member.step
        if is_skipped(step, self.scope.ports_of):
            return None
        if member.record and member.record.is_writing and step.keys.on_crash == "fail":
            raise member.outcome_unknown()
        if step.is_slow_to_prepare or not self.scope.lazy.isdisjoint(step.names):
            return await member.in_thread(partial(member.prepare, True))
        return member.prepare(False)

    def _plan(self) -> "list[list[Stage]]":
        """The stages to run. That is one tree, unless some members' outputs are known: their items start others."""
        from levada.streams.stage import gathering

        trees: list[list[Stage]] = []
        tree_of: dict[str, list[Stage]] = {}
        has_deadline = self.has_deadline
        for member, call in self._calls.items():
            member.attempts, step = self.attempts, member.step
            parent = self.scope.prefix + step.parent.id if step.parent else None
            if parent:
                # For a test to see what a step that it mocks was given.
                member.data = self._outputs[parent].get("out") if parent in self._outputs else []
            with _blamed_on(member):
                known = self._known_outputs(member, call)
                stage: Stage = call.node.run(**call.arguments)
            if known is not None:
                self._outputs[member.path] = known
                if parent in tree_of and not member.is_remade:
                    tree_of[parent].append(gathering(member.data)._replace(path=member.path, parent=parent))
                continue
            workers = max(stage.workers, int(has_deadline))
            stage = stage._replace(path=member.path, is_spooled=step.is_spooled, workers=workers)
            if parent in tree_of:
                stage = stage._replace(parent=parent)
                tree_of[member.path] = tree_of[parent]
            else:
                stage = stage._replace(input=member.data) if parent else stage
                trees.append(tree_of.setdefault(member.path, []))
            tree_of[member.path].append(stage)
        return trees

    def _known_outputs(self, member: StepRun, call: Call) -> dict[str, Any] | None:
        """Those of a write that had finished before a resume, or of a step that a test mocks."""
        record, stand_in = member.record, self.run.engine.stand_in
        if record and record.has_written and record.status == "succeeded":
            return record.outputs
        return stand_in(member, call.node) if stand_in else None

    async def _run(self, stages: "list[Stage]") -> None:
        from levada.streams.stream import Stream

        stream = Stream(stages, self._members)
        for path, tally in stream.tallies.items():
            self._members[path].tally = tally
        try:
            outs = await self.in_thread(stream.run)
        finally:
            for path, tally in stream.tallies.items():
                self._members[path].log(str(tally), "debug")
        self._outputs = {path: {"out": out} for path, out in outs.items()} | self._outputs

    def _succeed(self, outputs: dict[str, Any] | None) -> None:
        super()._succeed(outputs)
        for member in self._others:
            member._succeed(self._outputs.get(member.path))

    def _fail(self, failure: Failure) -> None:
        """The member at fault fails. The others are cancelled, and their ports are dead if the run goes on."""
        culprit = self._members.get(failure.step or "") or self._owner_of_timeout(failure) or self
        StepRun._fail(culprit, failure)
        for member in self._members.values():
            if member is not culprit:
                if culprit.step.id in self.scope.outputs:
                    self.scope.outputs[member.step.id] = {}
                member.record_end("cancelled")

    def _owner_of_timeout(self, failure: Failure) -> StepRun | None:
        if failure.code != "timeout" or failure.step or self.step.timeout is None:
            return None
        return next((member for member in self._others if member.step.timeout == self.step.timeout), None)


@contextmanager
def _blamed_on(member: StepRun) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        failure = as_failure(error)
        failure.step = failure.step or member.path
        raise failure from None
