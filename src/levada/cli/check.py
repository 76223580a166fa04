"""`levada validate` and `levada explain`"""

from datetime import UTC, datetime

import click

from levada.cli.output import cluster_option, json_option, print_columns, print_json
from levada.cli.report import load_and_warn
from levada.flow import explain as explaining
from levada.flow.instants import next_instants
from levada.flow.model import Graph
from levada.problems import Invalid, Problem


@click.command()
@click.argument("flows", nargs=-1, required=True)
@json_option
def validate(flows: tuple[str, ...], as_json: bool) -> None:
    """Check flows without running them."""
    problems: list[Problem] = []
    warnings: list[Problem] = []
    for path in flows:
        try:
            warnings += load_and_warn(path).warnings
        except Invalid as invalid:
            problems += invalid.problems
        else:
            click.echo(f"{path}: valid", err=as_json)
    if problems:
        raise Invalid(problems)
    if as_json:
        print_json({"status": "valid", "problems": [], "warnings": warnings})


@click.command()
@click.argument("flow")
@cluster_option
def explain(flow: str, cluster: str | None) -> None:
    """Show the order of a flow's steps, which fuse into one query, and when its schedules fire next."""
    checked = load_and_warn(flow)
    _print_plan(checked.graph, cluster)
    if checked.on_failure:
        click.echo("\nIf the run fails:")
        _print_plan(checked.on_failure, cluster)
    if any(trigger.schedule for trigger in checked.keys.triggers):
        coming = next_instants(checked, datetime.now(UTC), 5)
        click.echo("\nScheduled next:" if coming else "\nNo scheduled time is still to come.")
        for instant in coming:
            click.echo(f"  {instant:%a} {instant.isoformat(' ')} ({instant.tzinfo})")


def _print_plan(graph: Graph, cluster: str | None) -> None:
    plan = list(explaining.explain(graph))
    rows = [["step", "node", "effect", "waits for", "runs in"]]
    for step, depth, effect, query, _ in plan:
        waits_for = ", ".join(sorted(step.waits_for))
        rows.append(["  " * depth + step.id, step.keys.type, effect, waits_for, f"query {query}" if query else ""])
    print_columns(rows)
    queries: dict[int, list[str]] = {}
    for each in plan:
        if each.query:
            queries.setdefault(each.query, []).append(each.step.id)
    notes = [f"Query {number} fuses {', '.join(steps)}." for number, steps in queries.items() if len(steps) > 1]
    notes += [f"{each.step.id}: {note}" for each in plan for note in each.notes]
    if notes:
        click.echo("\n" + "\n".join(notes))
    if cluster:
        click.echo()
        placed = [["  " * depth + step.id, where, why] for step, depth, where, why in explaining.placements(graph)]
        print_columns([["step", "where", "why"], *placed])
