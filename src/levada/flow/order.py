"""The order of a graph's steps, and what follows from it."""

from graphlib import CycleError, TopologicalSorter

from levada.flow.model import Reader, Result, Step
from levada.flow.report import Place
from levada.flow.trees import group_streams


def ordered(steps: dict[str, Step], results: list[Result], place: Place) -> dict[str, Step]:
    """The steps, each after those that it waits for. Reports every cycle."""
    group_streams(steps, place)
    edges = {name: sorted(step.waits_for) for name, step in steps.items()}
    while True:
        try:
            order = [steps[name] for name in TopologicalSorter(edges).static_order()]
            break
        except CycleError as error:
            cycle: list[str] = error.args[1]
            where = place.at(cycle[0])._replace(subject=f'step "{cycle[0]}"', step=cycle[0])
            hint = "remove one of these edges; to repeat steps, put them in a loop"
            where.problem(f"waits for itself: {' -> '.join(cycle)}", hint, on_key=True)
            edges[cycle[1]].remove(cycle[0])
    for step in order:
        for name in edges[step.id]:
            steps[name].successors.append(step)
    _mark_tables_that_cross_waits(order, results)
    return {step.id: step for step in order}


def _mark_tables_that_cross_waits(order: list[Step], results: list[Result]) -> None:
    """A table crosses a wait that comes before its reader but not before its maker."""
    steps = {step.id: step for step in order}
    waits_before: dict[str, int] = {}
    every_wait = 0
    for position, step in enumerate(order):
        waits = step.waits << position
        every_wait |= waits
        for name in step.waits_for:
            waits |= waits_before.get(name, 0)
        waits_before[step.id] = waits
    readers: list[tuple[Reader, int]] = [(step, waits_before[step.id]) for step in order]
    for reader, waits in readers + [(result, every_wait) for result in results]:
        for name in reader.names & reader.waits_for:
            steps[name].outlives |= bool(waits & ~waits_before[name])
