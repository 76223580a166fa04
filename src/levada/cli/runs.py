"""`levada runs`"""

import time
from datetime import UTC, datetime
from typing import get_args

import click

from levada.cli.output import duration, json_option, local_time, print_columns, print_json, print_value
from levada.cli.report import headline, print_questions
from levada.data.controls import plain
from levada.engine import control
from levada.engine.result import Run
from levada.engine.shown import as_object, shown_output
from levada.problems import Invalid
from levada.sdk.engines import current_store
from levada.store import pruning
from levada.store.history import StepRecord
from levada.store.listing import newest_runs
from levada.store.runs import RunStatus

CANCEL_PATIENCE_SECONDS = 10


@click.group()
def runs() -> None:
    """The history of runs."""


@runs.command("list")
@click.option("--flow", help="Only the runs of the flows with this name.")
@click.option("--status", type=click.Choice(get_args(RunStatus)))
@click.option("--limit", type=click.IntRange(1, 2**31), default=50, show_default=True)
@json_option
def list_runs(flow: str | None, status: str | None, limit: int, as_json: bool) -> None:
    """List runs, newest first."""
    found = [Run(row, name) for row, name in newest_runs(current_store(), limit + 1, flow, status)]
    shown = found[:limit]
    if as_json:
        fields = ("flow", "status", "started_at", "ended_at", "resumes_at", "error")
        print_json([{"run_id": run.id} | {field: getattr(run, field) for field in fields} for run in shown])
    elif shown:
        print_columns([["run", "flow", "status", "started", "took", ""], *map(_line, shown)])
    else:
        click.echo("No runs.")
    if len(found) > limit:
        click.echo(f"There are more than these {limit}; --limit shows them.", err=True)


def _line(run: Run) -> list[str]:
    took = duration((run.ended_at - run.started_at).total_seconds()) if run.ended_at else ""
    note = str(run.error)[:70] if run.error else f"until {local_time(run.resumes_at)}" if run.resumes_at else ""
    return [run.id, run.flow, run.status, local_time(run.started_at), took, note]


@runs.command()
@click.argument("run_id", metavar="RUN")
@json_option
def show(run_id: str, as_json: bool) -> None:
    """Show a run's steps, log and output."""
    store = current_store()
    row = store.runs.get(run_id)
    history = store.history(run_id)
    run = Run.stored(store, row, history)
    if as_json:
        print_json(as_object(run))
        return
    click.echo(f"{headline(run)}, started {local_time(run.started_at)}, flow version {run.version}\n")
    steps = [[name, "pending", "", "", ""] for name in run.steps if name not in history.scopes.get("", {})]
    begun = [_step_line(path, run.steps.get(path, record.status), record) for path, record in history.steps()]
    print_columns([["step", "status", "took", "attempts", ""], *begun, *steps])
    if run.usage:
        click.echo()
        used = [[str(value) for value in usage.values()] for usage in run.usage]
        print_columns([["step", "model", "calls", "tokens in", "tokens out"], *used])
    for line in history.logs:
        click.echo(
            plain(f"{local_time(datetime.fromtimestamp(line.time, UTC))} {line.level} {line.step}: {line.message}")
        )
    print_questions(run)
    if run.error:
        click.echo(plain(f"\n{run.error} [{run.error.code}]"))
    if run.output is not None:
        click.echo()
        print_value(shown_output(run))


def _step_line(path: str, status: str, record: StepRecord) -> list[str]:
    took = duration(record.ended_at - record.started_at) if record.ended_at and record.status != "skipped" else ""
    note = record.error["message"][:70] if record.error else ""
    if record.status == "waiting":
        until = record.until and local_time(datetime.fromtimestamp(record.until, UTC))
        note = record.question or (f"until {until}" if until else "")
    return [path, status, took, str(record.attempts or ""), note]


@runs.command()
@click.argument("run_id", metavar="RUN")
def cancel(run_id: str) -> None:
    """Cancel a run and its children, whichever process has it."""
    store = current_store()
    row = store.runs.get(run_id)
    if row.ended_at:
        raise Invalid(f"run {run_id} has ended already, as {row.status}")
    control.cancel(store, row)
    give_up_at = time.monotonic() + CANCEL_PATIENCE_SECONDS
    while (row := store.runs.get(run_id)).ended_at is None and time.monotonic() < give_up_at:
        time.sleep(0.05)
    click.echo(f"Run {run_id} has ended as {row.status}." if row.ended_at else f"Run {run_id} has been asked to stop.")


@runs.command()
@click.option("--older-than", metavar="DURATION", help="Such as 7d. By default LEVADA_RETENTION, else 30d.")
def prune(older_than: str | None) -> None:
    """Remove runs that ended a while ago, with their files."""
    removed = pruning.prune(current_store(), pruning.retention(older_than))
    click.echo(f"Removed {removed:,} run{'' if removed == 1 else 's'}.")
