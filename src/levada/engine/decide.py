"""What runs next. Everything here is pure: it looks at a graph and at what its steps gave."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

from levada.flow.model import Edge, Graph, Step

PortsOf = Callable[[str], Mapping[str, Any]]
"""The live ports of a step that has ended. A skipped step has none."""


class Frontier:
    """The steps that may start, as others end."""

    __slots__ = ("_counts", "_done", "ready")

    def __init__(self, graph: Graph, done: Collection[str] = ()) -> None:
        """A step that was `done` before a resume is passed over in its turn, so all that follows it keeps its order."""
        self._counts: dict[Step, int] = {}
        """How many of the steps that each waits for have ended."""
        self._done = done
        self.ready = [step for step in graph.roots if step.id not in done] if done else list(graph.roots)
        for step in graph.roots if done else ():
            if step.id in done:
                self.end(step)

    def end(self, step: Step) -> None:
        ending = [step]
        for each in ending:
            for successor in each.successors:
                if (awaited := len(successor.waits_for)) > 1:
                    count = self._counts[successor] = self._counts.get(successor, 0) + 1
                    if count != awaited:
                        continue
                # A step that takes a stream has ended with the stream's root.
                (ending if successor.id in self._done or successor.parent else self.ready).append(successor)


def are_live(edges: Iterable[Edge], ports_of: PortsOf) -> bool:
    for step, port in edges:
        ports = ports_of(step)
        if not ports or (port and port not in ports):
            return False
    return True


def is_skipped(step: Step, ports_of: PortsOf) -> bool:
    if step.node.declaration.joins:
        groups = [*(feed.needs for feed in step.feeds), *([edge] for edge in step.after)]
        if not any(are_live(edges, ports_of) for edges in groups):
            return True
    return not are_live(step.requires, ports_of)


def still_valid(graph: Graph, ended: Collection[str], unspooled: Collection[str]) -> set[str]:
    """Of the steps that ended before a resume, all but those whose tables are needed and were never kept."""
    needed = {name for result in graph.results.values() for name in result.names}
    broken = [step.tree for step in graph.steps.values() if any(member.id not in ended for member in step.tree)]
    restarting = {member.id for tree in broken for member in tree}
    valid = set()
    for step in reversed(graph.steps.values()):
        if step.id not in ended or step.id in restarting or (step.id in unspooled and step.id in needed):
            needed |= step.names
        else:
            valid.add(step.id)
    return valid
