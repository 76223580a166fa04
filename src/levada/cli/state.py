"""`levada state`"""

import os

import click

from levada.cli.output import print_json
from levada.cli.run import read_json
from levada.data.lazy import holds_lazy
from levada.flow.load import load_file
from levada.flow.model import CheckedFlow, kept_by
from levada.problems import Invalid, suggest
from levada.sdk.engines import current_store
from levada.store.masking import Mask


@click.group()
def state() -> None:
    """The values that a flow keeps between runs. FLOW is its file, or its name if it has run."""


@state.command()
@click.argument("flow")
@click.option("--json", is_flag=True, expose_value=False, help="It is JSON in any case.")
def show(flow: str) -> None:
    """Print the values that the next run will see."""
    checked, store = _find(flow), current_store()
    mask = Mask(store.cipher)
    values = checked.initial_state | store.state.of(checked.key, mask)
    shown = {name: "(tables)" if holds_lazy(value) else value for name, value in values.items()}
    print_json(mask.hide_within(shown), indent=True)


@state.command("set", context_settings={"ignore_unknown_options": True})
@click.argument("flow")
@click.argument("name")
@click.argument("value")
def set_value(flow: str, name: str, value: str) -> None:
    """Set one value, given as JSON."""
    checked = _find(flow, name)
    current_store().state.set(checked.key, name, read_json(value, "the value"))


@state.command()
@click.argument("flow")
@click.argument("name", required=False)
def reset(flow: str, name: str | None) -> None:
    """Go back to the initial value, for one name or for all."""
    current_store().state.reset(_find(flow, name).key, name)


def _find(flow: str, name: str | None = None) -> CheckedFlow:
    runs = current_store().runs
    if not os.path.isfile(flow) and (paths := runs.paths_of(flow)):
        if len(paths) > 1:
            raise Invalid(f'several flows are called "{flow}"; give one of their files: {", ".join(paths)}')
        (flow,) = paths
    checked = load_file(flow)
    names = [*checked.initial_state, *map(kept_by, checked.graph.keepers)]
    if name is not None and name not in names:
        raise Invalid(f'{checked.name} keeps no "{name}"; {suggest(name, names, "names")}')
    return checked
