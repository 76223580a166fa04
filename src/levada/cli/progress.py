"""The steps of runs, live, on a terminal."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from levada.cli.output import local_time
from levada.cli.report import COLOURS
from levada.engine.run import ActiveRun

MOST_RUNS = 3
_MARKS = {"succeeded": "✓", "failed": "✗", "skipped": "-", "waiting": "…", "cancelled": "✗", "pending": " "}


class Progress(Live):
    """It looks at the runs from a thread of its own, so the engine does nothing for it."""

    def __init__(self, runs: list[ActiveRun]) -> None:
        self._runs = runs
        self._spinner = Spinner("dots", style="cyan")
        super().__init__(console=Console(stderr=True), get_renderable=self._draw, refresh_per_second=10)

    @contextmanager
    def paused(self) -> Iterator[None]:
        self.transient = True
        self.stop()
        try:
            yield
        finally:
            self.transient = False
            self.start()

    def _draw(self) -> RenderableType:
        runs = sorted(self._runs, key=lambda run: run.task.done())[:MOST_RUNS]
        return Group(*(self._steps(run, max(3, (self.console.height - 4) // len(runs))) for run in runs))

    def _steps(self, run: ActiveRun, room: int) -> Table:
        statuses = run.statuses()
        names = list(statuses)
        ended = next(
            (at for at, name in enumerate(names) if statuses[name] not in ("succeeded", "skipped")), len(names)
        )
        start = max(0, min(ended, len(names) - room))
        grid = Table.grid(padding=(0, 1))
        for name in names[start : start + room]:
            status, keys = statuses[name], run.flow.graph.steps[name].keys
            style = COLOURS.get(status, "dim")
            mark = self._spinner if status == "running" else Text(_MARKS[status], style)
            grid.add_row(
                mark, Text(name), Text(keys.label or keys.type, "dim"), Text(status + _detail(run, name), style)
            )
        if len(names) > room:
            grid.add_row("", Text(f"{len(names) - room} more", "dim"))
        return grid


def _detail(run: ActiveRun, name: str) -> str:
    step = run.scope.running.get(name)
    if step and (parked := step.parked) and parked.until:
        return f" until {local_time(datetime.fromtimestamp(parked.until, UTC))}"
    if step and step.tally:
        return f", {step.tally}"
    return f", {step.iterations:,} done" if step and step.iterations else ""
