"""`levada init`"""

import json
import shlex
from pathlib import Path

import click

from levada.flow.schema import flow_schema
from levada.problems import Invalid

FLOW = """\
# yaml-language-server: $schema=levada.schema.json
description: Total the sample orders per country

input:
  type: object
  properties:
    minimum: {type: number, default: 0}

steps:
  orders:
    type: file_reader
    config: {path: sample_orders.csv}
  large:
    type: data_filter
    from: orders
    config: {condition: record.amount >= trigger.minimum}
  totals:
    type: aggregator
    from: large
    config:
      group_by: country
      aggregations: [{field: amount, function: sum, alias: revenue}]
  save:
    type: file_writer
    from: totals
    config: {path: out/totals.csv}

output: "{{ totals }}"

tests:
  - name: small orders are left out
    input: {minimum: 20}
    mock: {save: {rows: 2}}  # a test writes nothing, so every write needs a mock
    expect:
      output:
        - {country: NO, revenue: 89.9}
        - {country: PT, revenue: 184.6}
"""
ORDERS = "id,country,amount\n1,PT,120.50\n2,NO,89.90\n3,BR,15.25\n4,PT,64.10\n"


@click.command()
@click.argument("folder", metavar="[DIR]", default=".", type=click.Path(file_okay=False, path_type=Path))
def init(folder: Path) -> None:
    """Start a project: a flow with its data and a test. A file that exists is left as it is."""
    files = {
        "flow.yaml": FLOW,
        "sample_orders.csv": ORDERS,
        "levada.schema.json": json.dumps(flow_schema(), indent=2) + "\n",
        ".gitignore": "out/\n",
    }
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise Invalid(f"the folder {folder} cannot be made: {error.strerror}") from None
    for name, text in files.items():
        try:
            with (folder / name).open("x", encoding="utf-8") as file:
                file.write(text)
        except FileExistsError:
            click.echo(f"kept    {folder / name}, which exists")
        else:
            click.echo(f"created {folder / name}")
    flow = shlex.quote(str(folder / "flow.yaml"))
    click.echo(f"\nNext:\n  levada run {flow}\n  levada test {flow}")
