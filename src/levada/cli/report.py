"""How a run is shown, and the exit code that it gives."""

from pathlib import Path

import click

from levada.cli.output import duration, local_time, print_json, print_value, stdout_kept_clean
from levada.data.controls import plain
from levada.engine.result import Run
from levada.engine.shown import as_object, shown_output
from levada.flow.load import load_file, split_python
from levada.flow.model import CheckedFlow

COLOURS = {"succeeded": "green", "failed": "red", "waiting": "yellow", "running": "cyan", "cancelled": "magenta"}


def load_and_warn(path: str) -> CheckedFlow:
    with stdout_kept_clean():
        flow = load_file(path)
    for warning in flow.warnings:
        click.secho(f"warning: {warning}", fg="yellow", err=True)
    return flow


def report(run: Run, flow: CheckedFlow | None, as_json: bool) -> int:
    if as_json:
        print_json(as_object(run))
        print_questions(run)
    else:
        if run.output is not None:
            print_value(shown_output(run))
        print_verdict(run, flow)
    return exit_code(run)


def exit_code(run: Run) -> int:
    return 0 if run.status == "succeeded" else 3 if run.questions else 1


def print_verdict(run: Run, flow: CheckedFlow | None) -> None:
    if run.error:
        step = flow and flow.graph.steps.get(run.error.step or "")
        place = f"{_file_of(flow).name}:{step.line}: " if flow and step else ""
        click.echo(plain(f"{place}{run.error} [{run.error.code}]"), err=True)
    click.echo(headline(run), err=True)
    print_questions(run)
    if run.ended_at is None:
        click.echo(f"To go on: levada resume {run.id}", err=True)


def _file_of(flow: CheckedFlow) -> Path:
    return (split_python(flow.path) or [flow.path])[0]


def print_questions(run: Run) -> None:
    for question in run.questions:
        click.echo(
            f"{plain(question.message)}\n  levada approve {question.run_id} {question.step} [--reject]", err=True
        )


def headline(run: Run) -> str:
    status = click.style(run.status, fg=COLOURS.get(run.status), bold=True)
    when = f" after {duration((run.ended_at - run.started_at).total_seconds())}" if run.ended_at else ""
    until = f" until {local_time(run.resumes_at)}" if run.resumes_at else ""
    tokens = f", using {run.tokens:,} tokens" if run.usage else ""
    return f"{plain(run.flow)} {status}{when}{until}{tokens} (run {run.id})"
