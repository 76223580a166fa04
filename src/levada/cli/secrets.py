"""`levada secrets`"""

import sys

import click

from levada.cli.output import json_option, print_json
from levada.problems import Invalid, suggest
from levada.sdk.engines import current_store


@click.group()
def secrets() -> None:
    """The encrypted secrets, which flows name as secret:NAME. No command shows their values."""


@secrets.command("set")
@click.argument("name")
@click.argument("value", required=False)
def set_secret(name: str, value: str | None) -> None:
    """Store a secret. Without VALUE, which a shell would remember, it is asked for or read from standard input."""
    if value is None and sys.stdin.isatty():
        value = click.prompt("Value", hide_input=True, err=True)
    elif value is None:
        value = sys.stdin.read().removesuffix("\n").removesuffix("\r")
    if any("\ud800" <= character <= "\udfff" for character in value):
        raise Invalid("a secret must be text in UTF-8; encode a binary one as base64")
    current_store().secrets.set(name, value)
    click.echo(f'Stored "{name}".')


@secrets.command("list")
@json_option
def list_secrets(as_json: bool) -> None:
    """List the names of the stored secrets."""
    names = current_store().secrets.names()
    if as_json:
        print_json(names)
    elif names:
        click.echo("\n".join(names))


@secrets.command()
@click.argument("name")
def delete(name: str) -> None:
    """Remove a secret."""
    stored = current_store().secrets
    if not stored.delete(name):
        raise Invalid(f'there is no secret "{name}"; {suggest(name, stored.names(), "secrets")}')
    click.echo(f'Deleted "{name}".')
