"""What takes the place of steps, people and secrets in a test, and notes what each step was called with."""

import re
from collections import defaultdict
from typing import Any, NamedTuple

import msgspec

from levada.engine.run import ActiveRun
from levada.engine.step import StepRun
from levada.flow.model import CheckedFlow
from levada.flow.test_check import Addresses, named_steps, runs_a_flow, step_faults
from levada.flow.test_keys import Answer, FlowTest, Turn
from levada.node import Node
from levada.problems import Failure, suggest

_POSITION = re.compile(r"[/.]\d+[/.]")
"""In a step's path: which item of a loop it is for, or which time that `on_failure` runs."""


class Call(NamedTuple):
    input: Any
    node: Node


class Mocks:
    def __init__(self, flow: CheckedFlow, test: FlowTest, allow_writes: bool) -> None:
        self.calls: defaultdict[str, list[Call]] = defaultdict(list)
        """By address."""
        self.objections: dict[str, None] = {}
        """What fails the test, whatever the flow makes of it."""
        self.made_up_secrets: set[str] = set()
        self.resolve = Addresses(flow).resolve
        self._test = test
        self._allow_writes = allow_writes
        self._turns = self._script()
        self._answers = {self.resolve(name): answer for name, answer in test.answers.items()}
        self._nodes: dict[str, Node] = {}
        self._prefixes: dict[str, str] = {}
        """What the addresses of each run's steps start with."""
        self._callers: dict[StepRun, str] = {}
        """Steps whose child run has not shown itself yet."""

    def _script(self) -> dict[str, list[Turn]]:
        test, resolve = self._test, self.resolve
        outputs = {resolve(name): {"out": out} for name, out in test.mock.items()}
        for name, ports in test.ports.items():
            outputs[resolve(name)] = outputs.get(resolve(name), {}) | ports
        return (
            {address: [Turn(ports=ports)] for address, ports in outputs.items()}
            | {resolve(name): [Turn(fail=failure)] for name, failure in test.fail.items()}
            | {resolve(name): turns for name, turns in test.turns.items()}
        )

    def stand_in(self, step: StepRun, node: Node) -> dict[str, Any] | None:
        address = self._address(step)
        self._nodes[address] = node
        what = f'step "{address}" ({step.step.keys.type})'
        if (mocked := self._take(address, Call(step.data, node), node.step_effect() == "write", what)) is not None:
            return mocked
        if answer := self._answers.get(address):
            # To the step this is an answer that was journaled before a resume, so it does not wait.
            answer = answer if isinstance(answer, Answer) else Answer(decision=answer)
            step.note("answer", msgspec.structs.asdict(answer) | {"at": step.now()})
        if runs_a_flow(step.step):
            self._callers[step] = address
        return None

    def stand_in_for_part(self, step: StepRun, part: str, input: Any, writes: bool) -> dict[str, Any] | None:
        owner = self._address(step)
        address = self._callers[step] = f"{owner}.{part}"
        return self._take(address, Call(input, self._nodes[owner]), writes, f'"{address}"')

    def _take(self, address: str, call: Call, writes: bool, what: str) -> dict[str, Any] | None:
        calls = self.calls[address]
        calls.append(call)
        if turns := self._turns.get(address):
            return _play(turns[min(len(calls), len(turns)) - 1])
        if writes and not self._allow_writes:
            message = f"{what} writes, and is not mocked"
            self.objections[f"{message}; add `mock: {{{address}: OUTPUT}}` to the test"] = None
            raise Failure(message, "not_mocked", retryable=False)
        return None

    def _address(self, step: StepRun) -> str:
        return self._prefix(step.run) + _POSITION.sub(".", step.path)

    def secret(self, name: str) -> str:
        """A made-up one has the form of a URL, as that also passes for a token or a password."""
        given = {_folded(key): value for key, value in self._test.secrets.items()}
        if _folded(name) not in given:
            self.made_up_secrets.add(name)
        return given.get(_folded(name), f"https://secret.invalid/{name}")

    def _prefix(self, run: ActiveRun) -> str:
        if run.id not in self._prefixes:
            caller = next((step for step in self._callers if run.id in step.notes.values()), None)
            prefix = f"{self._callers.pop(caller)}." if caller else ""
            if prefix and prefix not in self._prefixes.values():
                self._check_child(run.flow, prefix)
            self._prefixes[run.id] = prefix
        return self._prefixes[run.id]

    def _check_child(self, flow: CheckedFlow, prefix: str) -> None:
        """Which flow a step runs is known only once it does."""
        addresses = Addresses(flow)
        for trail, name in named_steps(self._test):
            address = self.resolve(name)
            if not address.startswith(prefix):
                continue
            inner = address.removeprefix(prefix)
            if inner not in addresses.matches(inner):
                hint = suggest(address, [prefix + known for known in addresses.steps], "steps")
                self.objections[f'the test names "{name}", which is no step of {flow.path.name}; {hint}'] = None
            elif inner in addresses.steps:
                for fault in step_faults(self._test, trail, addresses.steps[inner]):
                    self.objections[f"the test {fault.message}; {fault.hint}"] = None


def _play(turn: Turn) -> dict[str, Any]:
    if failure := turn.fail:
        raise Failure(failure.message, failure.code, output=failure.output, retryable=failure.retryable)
    return {"out": turn.out} if turn.ports is None else dict(turn.ports)


def _folded(secret_name: str) -> str:
    return secret_name.upper().replace("-", "_")
