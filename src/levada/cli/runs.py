"""`levada runs`"""

from datetime import UTC, datetime
from typing import get_args

import click

from levada.cli.output import duration, json_option, local_time, plain, print_columns, print_json, print_value
from levada.cli.report import as_object, headline
from levada.engine.result import Run
from levada.sdk.engines import current_store
from levada.store.history import History, StepRecord
from levada.store.runs import RunStatus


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
    found = [Run(row, name, None, {}) for row, name in current_store().runs.newest(limit + 1, flow, status)]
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
    history = History(store.runs, run_id)
    run = Run.from_history(store, row, history)
    if as_json:
        print_json(as_object(run))
        return
    click.echo(f"{headline(run)}, started {local_time(run.started_at)}\n")
    steps = [[name, "pending", "", "", ""] for name, status in run.steps.items() if status == "pending"]
    begun = [
        _step_line(scope + name, record) for scope, known in history.scopes.items() for name, record in known.items()
    ]
    print_columns([["step", "status", "took", "attempts", ""], *begun, *steps])
    for line in history.logs:
        click.echo(
            plain(f"{local_time(datetime.fromtimestamp(line.time, UTC))} {line.level} {line.step}: {line.message}")
        )
    if run.error:
        click.echo(plain(f"\n{run.error} [{run.error.code}]"))
    if run.output is not None:
        click.echo()
        print_value(run.output)


def _step_line(path: str, record: StepRecord) -> list[str]:
    took = duration(record.ended_at - record.started_at) if record.ended_at and record.status != "skipped" else ""
    note = record.error["message"][:70] if record.error else ""
    if record.status == "waiting":
        until = record.until and local_time(datetime.fromtimestamp(record.until, UTC))
        note = record.question or (f"until {until}" if until else "")
    return [path, record.status, took, str(record.attempts or ""), note]
