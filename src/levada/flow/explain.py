"""How a flow will run, as far as its file says: the order, the effects, what fuses, and what goes to a cluster."""

from collections.abc import Iterator
from typing import NamedTuple

from levada.flow.bodies import body_placement
from levada.flow.model import Graph, Step
from levada.flow.scans import scan_followers
from levada.flow.trees import stream_placement
from levada.node.placement import why_local
from levada.node.reading import Pending


class Explained(NamedTuple):
    step: Step
    depth: int
    effect: str
    query: int | None
    """Steps with the same number run as one query."""
    notes: list[str]


class Placed(NamedTuple):
    step: Step
    depth: int
    where: str
    why: str


def explain(graph: Graph, depth: int = 0, outer_tables: frozenset[str] = frozenset()) -> Iterator[Explained]:
    tables, queries = _queries(graph, outer_tables)
    for step in graph.steps.values():
        effect = step.node.declaration.effect if isinstance(step.settings, Pending) else step.settings.step_effect()
        notes = list(_table_notes(step, step.id in tables)) if step.id in queries else []
        notes += _stream_notes(step)
        yield Explained(step, depth, effect, queries.get(step.id), notes)
        if step.body:
            yield from explain(step.body, depth + 1, outer_tables | tables)


def placements(graph: Graph, depth: int = 0, settled: tuple[bool, str] | None = None) -> Iterator[Placed]:
    """Where each step runs if there is a cluster. `settled` is what a loop has decided for its whole body."""
    followers = scan_followers(graph)
    for step in graph.steps.values():
        goes, why = settled or ((True, followers[step.id]) if step.id in followers else _placement(step))
        yield Placed(step, depth, "cluster" if goes else "local", why)
        if step.body:
            for_body = (goes, f"with the loop {step.id}") if goes or step.keys.local else None
            yield from placements(step.body, depth + 1, settled or for_body)


def _placement(step: Step) -> tuple[bool, str]:
    declaration = step.node.declaration
    if step.keys.local:
        return False, "it has local: true"
    if declaration.streams:
        return stream_placement(step)
    if step.body:
        return body_placement(step)
    if work := step.node.cluster_work(step.keys.config or {}):
        return True, work
    if not declaration.is_built_in:
        reason = why_local(step.node)
        return reason is None, reason or "it runs Python"
    return False, "it is cheap, or needs the coordinator"


def _queries(graph: Graph, outer_tables: frozenset[str]) -> tuple[set[str], dict[str, int]]:
    """The steps that give tables, and a number for each set of steps that fuse."""
    tables: set[str] = set()
    groups: dict[str, set[str]] = {}
    for step in graph.steps.values():
        sources = step.fuses_with & (tables | outer_tables)
        declaration = step.node.declaration
        if step.node.gives_table(step.keys.config or {}) or (sources and declaration.signature.passes_rows):
            tables.add(step.id)
        elif not (sources and declaration.effect == "write"):
            continue
        group = {step.id}.union(*(groups[name] for name in sources & tables if not _why_spooled(graph.steps[name])))
        groups.update(dict.fromkeys(group, group))
    numbers: dict[int, int] = {}
    return tables, {name: numbers.setdefault(id(group), len(numbers) + 1) for name, group in groups.items()}


def _why_spooled(step: Step) -> str | None:
    if step.has_policy:
        return "it answers for its own failures"
    return "they cross a wait or enter a loop" if step.outlives else None


def _table_notes(step: Step, gives_table: bool) -> Iterator[str]:
    for use in step.uses:
        if "record" in use.own_names and (reason := use.expression.row_by_row_reason()):
            yield f"`{use.expression.source}` runs row by row: {reason}"
    if gives_table and (reason := _why_spooled(step)):
        yield f"its rows are spooled: {reason}"


def _stream_notes(step: Step) -> Iterator[str]:
    if len(step.tree) > 1:
        yield f"its stream runs as one: {_drawn(step, step.tree)}"
    if step.tree and step.timeout is not None:
        yield "its stream runs in worker processes, as it has a timeout"
    if step.is_spooled:
        yield "its items are spooled, as something that takes no stream reads them"


def _drawn(step: Step, tree: list[Step]) -> str:
    branches = [_drawn(member, tree) for member in tree if member.parent is step]
    if not branches:
        return step.id
    return f"{step.id} >> {branches[0]}" if len(branches) == 1 else f"{step.id} >> [{', '.join(branches)}]"
