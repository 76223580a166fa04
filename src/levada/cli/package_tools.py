"""`levada packages new` and `levada packages build`"""

import shlex
from pathlib import Path

import click

from levada.packages import building
from levada.packages.starting import SKELETONS, start

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command()
@click.argument("folder", metavar="NAME", type=click.Path(path_type=Path))
@click.option("--language", type=click.Choice(list(SKELETONS)), default="javascript", show_default=True)
def new(folder: Path, language: str) -> None:
    """Start a package in the folder NAME, and a flow NAME.yaml that uses and tests it."""
    files = start(folder, language)
    for path in files:
        click.echo(f"created {path}")
    flow = str(files[-1])
    trust = [["packages", "install", f"{folder}.zip"]] if language == "python" else []
    click.echo("\nNext:")
    for words in (["packages", "build", str(folder)], *trust, ["run", flow], ["test", flow]):
        click.echo(f"  levada {shlex.join(words)}")


@click.command()
@click.argument("folder", metavar="DIR", default=".", type=FOLDER)
@click.option("--library", "libraries", multiple=True, type=FOLDER, help="A folder of C files and headers. Repeatable.")
def build(folder: Path, libraries: tuple[Path, ...]) -> None:
    """Check a package's folder and write DIR.zip. Modules in C or Rust are compiled first, by CC or RUSTC."""
    click.echo(f"built {building.build(folder, libraries)}")
