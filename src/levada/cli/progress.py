"""A run's steps, live, on a terminal."""

from rich.console import Console, RenderableType
from rich.live import Live
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from levada.cli.report import COLOURS
from levada.engine.run import ActiveRun

_MARKS = {"succeeded": "✓", "failed": "✗", "skipped": "-", "waiting": "…", "cancelled": "✗", "pending": " "}


def live_progress(run: ActiveRun) -> Live:
    """It looks at the run from a thread of its own, so the engine does nothing for it."""
    console = Console(stderr=True)
    spinner = Spinner("dots", style="cyan")

    def render() -> RenderableType:
        statuses = run.statuses()
        room = max(3, console.height - 4)
        names = list(statuses)
        first_open = next((at for at, name in enumerate(names) if statuses[name] not in ("succeeded", "skipped")), None)
        start = max(0, min(len(names) if first_open is None else first_open, len(names) - room))
        grid = Table.grid(padding=(0, 1))
        for name in names[start : start + room]:
            status, keys = statuses[name], run.flow.graph.steps[name].keys
            style = COLOURS.get(status, "dim")
            mark = spinner if status == "running" else Text(_MARKS[status], style)
            grid.add_row(mark, Text(name), Text(keys.label or keys.type, "dim"), Text(status, style))
        if len(names) > room:
            grid.add_row("", Text(f"{len(names) - room} more", "dim"))
        return grid

    return Live(get_renderable=render, console=console, refresh_per_second=10)
