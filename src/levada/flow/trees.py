"""Connected stream steps, grouped into trees. A tree runs as one, in the turn of its root."""

from collections import defaultdict

from msgspec.structs import replace

from levada.flow.model import Edge, Step, shortest
from levada.flow.report import Place


def group_streams(steps: dict[str, Step], place: Place) -> None:
    streaming = [step for step in steps.values() if step.node.declaration.streams]
    children: defaultdict[str, list[Step]] = defaultdict(list)
    for step in streaming:
        if parent := _parent_of(step, steps):
            step.parent = parent
            children[parent.id].append(step)
    for root in streaming:
        if not root.parent:
            root.tree = [root]
            for member in root.tree:
                is_read = member.wanted.get("out", 0) > len(children[member.id])
                member.is_spooled = is_read and member.node.declaration.streams != "takes"
                root.tree += children[member.id]
            _wait_as_one(root, steps, place)
            _share_policies(root)


def _parent_of(step: Step, steps: dict[str, Step]) -> Step | None:
    source = step.feeds[0].source if step.feeds else None
    if step.node.declaration.streams == "gives" or not isinstance(source, Edge) or source.port != "out":
        return None
    parent = steps.get(source.step)
    return parent if parent and parent.node.declaration.streams in ("gives", "passes") else None


def _wait_as_one(root: Step, steps: dict[str, Step], place: Place) -> None:
    own = {member.id for member in root.tree}
    for member in root.tree[1:]:
        assert member.parent
        named = {each.name for expression in member.expressions for each in expression.references}
        named |= member.port_owners | {edge.step for edge in member.after}
        is_parent_named = member.parent.id in named or "data" in named
        for name in sorted(member.waits_for if is_parent_named else member.waits_for - {member.parent.id}):
            if own.isdisjoint(_with_all_before(name, steps)):
                root.waits_for.add(name)
                root.fuses_with.discard(name)
            else:
                where = place.at(member.id)._replace(subject=f'step "{member.id}"', step=member.id)
                where.problem(
                    f'needs "{name}" to have ended, but runs in the stream from "{root.id}", which must end first',
                    "a stream's steps run together; to take its items once it has ended, put a noop step between",
                    on_key=True,
                )


def _with_all_before(name: str, steps: dict[str, Step]) -> set[str]:
    found, pending = {name}, [name]
    for each in pending:
        earlier = steps[each].waits_for - found
        found |= earlier
        pending += earlier
    return found


def _share_policies(root: Step) -> None:
    """The root takes the shortest timeouts and the most attempts that any member has."""
    keys = [member.keys for member in root.tree]
    retries = [each.retry for each in keys if each.retry]
    retry = max(retries, key=lambda each: each.attempts, default=None)
    root.keys = replace(
        root.keys,
        timeout=shortest([each.timeout for each in keys]),
        retry=retry and replace(retry, timeout=shortest([each.timeout for each in retries])),
    )


def stream_placement(step: Step) -> tuple[bool, str]:
    """Whether a stream step's work goes to a cluster, and why."""
    if work := step.node.cluster_work(step.keys.config or {}):
        return True, work
    return False, "of a stream, only transformers and filters with workers go"
