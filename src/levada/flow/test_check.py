"""Holds what a test names against the flow.

A test names a step by its address: its id, after those of the steps that it is within, as in `each.lookup` or
`on_failure.alert`. The ids before the last may be left out where no other step of the flow would fit.
"""

from collections.abc import Iterator

from levada.data.yaml import Trail
from levada.flow.model import CheckedFlow, Graph, Step
from levada.flow.test_keys import Expectation, FlowTest
from levada.node.groups import group_of
from levada.node.reading import Fault
from levada.problems import listing, suggest

ON_FAILURE = "on_failure."


class Addresses:
    def __init__(self, flow: CheckedFlow) -> None:
        self.steps = dict(_walk(flow.graph, ""))
        if flow.on_failure:
            self.steps |= _walk(flow.on_failure, ON_FAILURE)

    def matches(self, name: str) -> list[str]:
        """The addresses that a name may stand for. The part of one that is in a child flow is taken on trust."""
        found = [name] if name in self.steps else [address for address in self.steps if address.endswith(f".{name}")]
        outer, dot, inner = name.rpartition(".")
        if found or not dot:
            return found
        return [f"{address}.{inner}" for address in self.matches(outer) if self._leads_to_child(address)]

    def resolve(self, name: str) -> str:
        """The address for a name that has been checked."""
        return self.matches(name)[0]

    def _leads_to_child(self, address: str) -> bool:
        return address not in self.steps or runs_a_flow(self.steps[address])


def runs_a_flow(step: Step) -> bool:
    return step.keys.type in ("subflow", "agent")


def _walk(graph: Graph, prefix: str) -> Iterator[tuple[str, Step]]:
    for step in graph.steps.values():
        yield prefix + step.id, step
        if step.body:
            yield from _walk(step.body, f"{prefix}{step.id}.")


def named_steps(test: FlowTest) -> Iterator[tuple[Trail, str]]:
    """Each step that a test mocks, answers or watches, and where it does so."""
    for key in ("mock", "ports", "fail", "turns", "answers"):
        yield from (((key, name), name) for name in getattr(test, key))
    if test.expect:
        yield from ((("expect", "calls", name), name) for name in test.expect.calls)


def faults_of(test: FlowTest, flow: CheckedFlow) -> Iterator[Fault]:
    addresses, expect = Addresses(flow), test.expect or Expectation()
    mocked: dict[str, Trail] = {}
    for trail, name in named_steps(test):
        if fault := _name_fault(name, trail, addresses):
            yield fault
            continue
        address = addresses.resolve(name)
        if address in addresses.steps:
            yield from step_faults(test, trail, addresses.steps[address])
        if trail[0] not in ("answers", "expect"):
            first = mocked.setdefault(address, trail)
            if first != trail and (first[0], trail[0]) != ("mock", "ports"):
                yield Fault(trail, f'already mocks "{name}" under "{first[0]}"', 'use "turns" to vary it', on_key=True)
    for name in expect.steps:
        trail = ("expect", "steps", name)
        if fault := _name_fault(name, trail, addresses):
            yield fault
        elif "." in addresses.resolve(name).removeprefix(ON_FAILURE):
            yield Fault(trail, f'expects one status of "{name}", which is within a step', 'use "calls"', on_key=True)
    if expect.error and expect.error.step is not None and expect.error.step not in flow.graph.steps:
        message = f'expects an error in "{expect.error.step}", which is no top-level step'
        yield Fault(("expect", "error", "step"), message, suggest(expect.error.step, flow.graph.steps, "steps"))
    for trail, state in (("state",), test.state), (("expect", "state"), expect.state):
        for name in state.keys() - flow.keys.state.keys():
            hint = suggest(name, flow.keys.state, "names in its state")
            yield Fault((*trail, name), f'names "{name}", which is not in the flow\'s state', hint, on_key=True)


def _name_fault(name: str, trail: Trail, addresses: Addresses) -> Fault | None:
    found = addresses.matches(name)
    if len(found) > 1:
        return Fault(trail, f'names "{name}", which is several steps', f"use one of {listing(found)}", on_key=True)
    if not found:
        return Fault(trail, f'names "{name}", which is no step', suggest(name, addresses.steps, "steps"), on_key=True)
    return None


def step_faults(test: FlowTest, trail: Trail, step: Step) -> Iterator[Fault]:
    """What does not suit the step that the test names at `trail`."""
    key, name = trail[0], str(trail[-1])
    ports = [port for port in step.node.all_ports(step.keys.config or {}) if port != "error"]
    given: list[tuple[Trail, str]] = []
    if key == "ports":
        given = [(trail, port) for port in test.ports[name]]
    elif key == "turns":
        given = [((*trail, at, "ports"), port) for at, turn in enumerate(test.turns[name]) for port in turn.ports or ()]
    elif key == "answers" and "approved" not in ports and step.keys.type != "agent":
        yield Fault(trail, f'answers "{name}", which asks nothing', 'its output belongs under "mock"', on_key=True)
    elif key == "expect" and test.expect:
        settings = group_of(step.node).fields
        for setting in test.expect.calls[name].config.keys() - settings.keys():
            message = f'expects the setting "{setting}", which "{name}" does not have'
            yield Fault((*trail, "config", setting), message, suggest(setting, settings, "settings"), on_key=True)
    for where, port in given:
        if port not in ports:
            hint = 'make the step fail, under "fail"' if port == "error" else suggest(port, ports, "ports")
            yield Fault((*where, port), f'cannot mock the port "{port}" of "{name}"', hint, on_key=True)
