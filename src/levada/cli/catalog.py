"""`levada nodes` and `levada schema`"""

import sys

import click

from levada.cli.output import print_columns, print_json
from levada.flow.catalog import Catalog, every_node
from levada.flow.schema import flow_schema
from levada.node import docs
from levada.problems import Invalid


@click.group()
def nodes() -> None:
    """The catalog of nodes."""


@nodes.command("list")
@click.option("--format", "form", type=click.Choice(["table", "json", "markdown"]), default="table")
def list_nodes(form: str) -> None:
    """List every node."""
    if form == "markdown":
        click.echo(docs.reference(every_node()), nl=False)
        return
    by_category = sorted(every_node(), key=lambda node: node.declaration.category)
    if form == "json":
        print_json(list(map(docs.entry, by_category)), indent=True)
    else:
        head = ["type", "category", "effect", "summary"]
        print_columns([head, *([heading[key] for key in head] for heading in map(docs.heading, by_category))])


@nodes.command()
@click.argument("type")
def show(type: str) -> None:
    """Show a node's settings, ports and examples."""
    catalog = Catalog()
    node = catalog.find(type)
    if node is None:
        raise Invalid(f'there is no node "{type}"; {catalog.suggest(type)}')
    if sys.stdout.isatty():
        import rich
        from rich.markdown import Markdown

        rich.print(Markdown(docs.page(node)))
    else:
        click.echo(docs.page(node), nl=False)


@click.command()
def schema() -> None:
    """Print the JSON Schema of flow files, for editors."""
    print_json(flow_schema(), indent=True)
