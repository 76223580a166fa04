"""`levada resume` and `levada approve`"""

import getpass

import click

from levada.cli.output import cluster_option, json_option, print_json
from levada.cli.report import exit_code, print_verdict, report
from levada.cli.sitting import sit_through
from levada.engine.engine import Engine
from levada.engine.recovery import Resumption
from levada.engine.result import Run
from levada.engine.run import ActiveRun
from levada.engine.shown import as_object
from levada.problems import Invalid
from levada.sdk import runs
from levada.sdk.engines import current_store
from levada.store.history import Verdict


@click.command()
@click.argument("run_id", metavar="[RUN]", required=False)
@click.option("--all", "every", is_flag=True, help="Every run that has not ended and that no process has.")
@click.option("--latest", is_flag=True, help="Use the flow file as it is now. Finished writes are kept.")
@click.option("--repeat", is_flag=True, help="Do a write of unknown outcome again.")
@click.option("--assume-done", is_flag=True, help="Take a write of unknown outcome as done; its output is null.")
@cluster_option
@json_option
def resume(
    run_id: str | None, every: bool, latest: bool, repeat: bool, assume_done: bool, cluster: str | None, as_json: bool
) -> int:
    """Go on with a run after a crash, a wait or a failure."""
    if every == bool(run_id):
        raise click.UsageError("give a run's id, or --all")
    if repeat + assume_done + every > 1:
        raise click.UsageError("--repeat and --assume-done exclude each other, and are for one run")
    verdict: Verdict | None = "repeat" if repeat else "assume_done" if assume_done else None
    wish = Resumption(latest, verdict)
    if run_id is None:
        return _resume_all(wish, cluster, as_json)
    store = current_store()
    row = store.runs.root_of(store.runs.get(run_id))
    if row.status == "succeeded":
        return report(Run.stored(store, row), None, as_json)

    async def begin(engine: Engine) -> list[ActiveRun]:
        return [await engine.resume(row, wish)]

    return report(*sit_through(begin, cluster)[0], as_json)


def _resume_all(wish: Resumption, cluster: str | None, as_json: bool) -> int:
    store = current_store()
    codes = []

    async def begin(engine: Engine) -> list[ActiveRun]:
        resumed = []
        for row in store.runs.unended():
            if store.runs.root_of(row) is row and not store.owners.is_alive(row.owner):
                try:
                    resumed.append(await engine.resume(row, wish))
                except Invalid as invalid:
                    # Another process may have been quicker, which is no fault.
                    if (now := store.runs.get(row.id)).ended_at is None and not store.owners.is_alive(now.owner):
                        click.echo(f"run {row.id} cannot be resumed: {invalid}", err=True)
                        codes.append(1)
        return resumed

    results = sit_through(begin, cluster)
    for run, flow in results:
        print_verdict(run, flow)
        codes.append(exit_code(run))
    if as_json:
        print_json([as_object(run) for run, _ in results])
    elif not codes:
        click.echo("There is no run to resume.", err=True)
    return 1 if 1 in codes else max(codes, default=0)


@click.command()
@click.argument("run_id", metavar="RUN")
@click.argument("step")
@click.option("--reject", is_flag=True)
@click.option("--comment")
@click.option("--by", default=getpass.getuser, help="Who decides; by default, your login.")
def approve(run_id: str, step: str, reject: bool, comment: str | None, by: str) -> None:
    """Record a decision on a step that waits for a person."""
    runs.approve(run_id, step, reject=reject, by=by, comment=comment)
    store = current_store()
    root = store.runs.root_of(store.runs.get(run_id))
    goes_on = "the run goes on" if store.owners.is_alive(root.owner) else f"go on with `levada resume {root.id}`"
    click.echo(f"{'Rejected' if reject else 'Approved'}; {goes_on}.")
