"""`levada packages`"""

from pathlib import Path
from typing import Any

import click

from levada.cli.output import json_option, print_columns, print_json
from levada.cli.package_tools import build, new
from levada.packages import installed
from levada.packages.package import Package, open_package
from levada.problems import Invalid

_DIGITS_SHOWN = 12


@click.group(commands=[new, build])
def packages() -> None:
    """Node packages: nodes in WebAssembly, JavaScript or Python, each set in one zip."""


@packages.command()
@click.argument("path", type=click.Path(path_type=Path))
def install(path: Path) -> None:
    """Install a zip or a folder for every flow, in place of any other version. This trusts the Python in it."""
    package = open_package(path)
    verb = "Replaced" if package.name in installed.names() else "Installed"
    installed.install(package)
    click.echo(f'{verb} "{package.name}" ({package.digest[:_DIGITS_SHOWN]}), with {", ".join(package.types)}.')
    if "python" in package.runtimes:
        click.echo("Its Python runs outside any sandbox, and can do all that you can.")


@packages.command("list")
@json_option
def list_packages(as_json: bool) -> None:
    """List the installed packages."""
    entries = []
    for name in installed.names():
        try:
            entries += [_entry(package)] if (package := installed.find(name)) else []
        except Invalid as invalid:
            click.echo(f'"{name}" cannot be used, so install or remove it: {invalid}', err=True)
    if as_json:
        print_json(entries)
    elif entries:
        lists = ["versions", "runtimes", "nodes"]
        rows = (
            [each["name"], each["digest"][:_DIGITS_SHOWN], *(", ".join(each[key]) for key in lists)] for each in entries
        )
        print_columns([["name", "digest", *lists], *rows])


@packages.command()
@click.argument("name")
def remove(name: str) -> None:
    """Remove an installed package, and the trust in its Python."""
    installed.remove(name)
    click.echo(f'Removed "{name}".')


def _entry(package: Package) -> dict[str, Any]:
    return {
        "name": package.name,
        "digest": package.digest,
        "versions": sorted({spec.version for spec in package.nodes.values() if spec.version}),
        "runtimes": package.runtimes,
        "nodes": list(package.types),
    }
