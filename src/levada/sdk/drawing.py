"""Flows and runs as a notebook shows them."""

from collections.abc import Iterator
from html import escape

from levada.engine.result import Run
from levada.flow.model import CheckedFlow, Edge, Graph, Step

_WIDTH, _HEIGHT, _ACROSS, _DOWN, _MARGIN = 150, 44, 220, 64, 4
_LONGEST_CAPTION = 20
_COLOURS = {"succeeded": "#2e9e5b", "failed": "#e0483e", "waiting": "#c98a00", "running": "#2f8fd6"}
_GREY = "#8a8f98"

_Point = tuple[int, int]


def flow_html(flow: CheckedFlow) -> str:
    graphs = [*_graphs(flow.name, flow.graph), *(_graphs("on failure", flow.on_failure) if flow.on_failure else ())]
    return "".join(
        f'<div style="overflow-x:auto"><b>{escape(title)}</b><br>{_svg(graph)}</div>' for title, graph in graphs
    )


def run_html(run: Run) -> str:
    rows = "".join(f"<tr><td>{escape(name)}</td><td>{_status(status)}</td></tr>" for name, status in run.steps.items())
    notes = [str(run.error)] if run.error else [question.message for question in run.questions]
    return (
        f"<div><b>{escape(run.flow)}</b> {_status(run.status)} <small>run {escape(run.id)}</small>"
        f"<table>{rows}</table>{''.join(f'<pre>{escape(note)}</pre>' for note in notes)}</div>"
    )


def _status(status: str) -> str:
    return f'<span style="color:{_COLOURS.get(status, _GREY)}">{status}</span>'


def _graphs(title: str, graph: Graph) -> Iterator[tuple[str, Graph]]:
    yield title, graph
    for step in graph.steps.values():
        if step.body:
            yield from _graphs(f"in {step.id}", step.body)


def _svg(graph: Graph) -> str:
    corners = _lay_out(graph)
    width = max((x for x, _ in corners.values()), default=0) + _WIDTH + _MARGIN
    height = max((y for _, y in corners.values()), default=0) + _HEIGHT + _MARGIN
    steps = graph.steps.values()
    edges = [_edge(step, name, corners[name], corners[step.id]) for step in steps for name in sorted(step.waits_for)]
    boxes = [_box(step, corners[step.id]) for step in steps]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-family="sans-serif"'
        f' font-size="11" text-anchor="middle" fill="currentColor">{"".join(edges + boxes)}</svg>'
    )


def _lay_out(graph: Graph) -> dict[str, _Point]:
    """Each step is to the right of all that it waits for, and as nearly level with them as there is room."""
    cells: dict[str, _Point] = {}
    taken: set[_Point] = set()
    for step in graph.steps.values():
        before = [cells[name] for name in step.waits_for]
        column, row = max((x + 1 for x, _ in before), default=0), min((y for _, y in before), default=0)
        while (column, row) in taken:
            row += 1
        cells[step.id] = column, row
        taken.add((column, row))
        # An edge that passes over columns keeps its way clear.
        taken.update((passed, y) for x, y in before for passed in range(x + 1, column))
    return {name: (_MARGIN + x * _ACROSS, _MARGIN + y * _DOWN) for name, (x, y) in cells.items()}


def _edge(step: Step, name: str, start: _Point, end: _Point) -> str:
    fed = [feed.source for feed in step.feeds if isinstance(feed.source, Edge) and feed.source.step == name]
    ports = ", ".join(
        edge.port for edge in (*fed, *step.after) if edge.step == name and edge.port not in ("out", None) and edge.port
    )
    x1, y1, x2, y2 = start[0] + _WIDTH, start[1] + _HEIGHT // 2, end[0], end[1] + _HEIGHT // 2
    gap = _ACROSS - _WIDTH
    bend, dashes = x2 - gap // 2, "" if fed else ' stroke-dasharray="4 3"'
    return (
        f'<path d="M{x1} {y1}H{x2 - gap}C{bend} {y1} {bend} {y2} {x2} {y2}" fill="none" stroke="{_GREY}"{dashes}/>'
        f'<path d="M{x2} {y2}l-7 -4v8z" fill="{_GREY}"/>'
        f'<text x="{x2 - 6}" y="{y2 - 7}" text-anchor="end">{escape(ports)}</text>'
    )


def _box(step: Step, corner: _Point) -> str:
    (x, y), middle = corner, corner[0] + _WIDTH // 2
    return (
        f'<g><title>{escape(step.id)}</title><rect x="{x}" y="{y}" width="{_WIDTH}" height="{_HEIGHT}" rx="6"'
        f' fill="{_GREY}22" stroke="{_GREY}"/>'
        f'<text x="{middle}" y="{y + 19}" font-size="12" font-weight="bold">{_cut(step.keys.label or step.id)}</text>'
        f'<text x="{middle}" y="{y + 34}" opacity="0.7">{_cut(step.keys.type)}</text></g>'
    )


def _cut(caption: str) -> str:
    return escape(caption if len(caption) <= _LONGEST_CAPTION else caption[: _LONGEST_CAPTION - 1] + "…")
