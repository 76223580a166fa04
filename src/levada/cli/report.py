"""How a run is shown, and the exit code that it gives."""

from typing import Any

import click

from levada.cli.output import duration, local_time, plain, print_json, print_value
from levada.engine.result import Run
from levada.flow.model import CheckedFlow

EXIT_CODES = {"succeeded": 0, "waiting": 3}
COLOURS = {"succeeded": "green", "failed": "red", "waiting": "yellow", "running": "cyan", "cancelled": "magenta"}


def as_object(run: Run) -> dict[str, Any]:
    return {"run_id": run.id, "status": run.status, "output": run.output, "error": run.error, "steps": run.steps}


def report(run: Run, flow: CheckedFlow, as_json: bool) -> int:
    if as_json:
        print_json(as_object(run))
    else:
        if run.output is not None:
            print_value(run.output)
        print_verdict(run, flow)
    return EXIT_CODES.get(run.status, 1)


def print_verdict(run: Run, flow: CheckedFlow) -> None:
    if run.error:
        step = flow.graph.steps.get(run.error.step or "")
        place = f"{flow.path.name}:{step.line}: " if step else ""
        click.echo(plain(f"{place}{run.error} [{run.error.code}]"), err=True)
    click.echo(headline(run), err=True)


def headline(run: Run) -> str:
    status = click.style(run.status, fg=COLOURS.get(run.status), bold=True)
    when = f" after {duration((run.ended_at - run.started_at).total_seconds())}" if run.ended_at else ""
    until = f" until {local_time(run.resumes_at)}" if run.resumes_at else ""
    return f"{plain(run.flow)} {status}{when}{until} (run {run.id})"
