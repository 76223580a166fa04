"""The `levada` command. A subcommand's module is imported only when it is used."""

import gc
import os
import sys
from importlib import import_module
from typing import NoReturn

import click

from levada.cli.output import print_json
from levada.problems import Failure, Invalid, Problem, suggest

COMMANDS = {
    "run": "run",
    "validate": "check",
    "explain": "check",
    "test": "test",
    "init": "init",
    "serve": "serve",
    "resume": "resume",
    "approve": "resume",
    "runs": "runs",
    "state": "state",
    "secrets": "secrets",
    "nodes": "catalog",
    "packages": "packages",
    "schema": "catalog",
}
"""The module of each."""


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in COMMANDS:
            raise click.UsageError(f'there is no command "{cmd_name}"; {suggest(cmd_name, COMMANDS, "commands")}', ctx)
        command: click.Command = getattr(import_module(f"levada.cli.{COMMANDS[cmd_name]}"), cmd_name)
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="levada")
def levada() -> None:
    """Run flows: graphs of nodes, kept as plain files."""


def main() -> NoReturn:
    """Exit codes: 0 succeeded, 1 failed or cancelled, 2 invalid flow, input or usage, 3 waiting for a person."""
    # What has been imported lasts as long as the process, so the collector need never look at it.
    gc.freeze()
    # Nor need it sweep so often while a large client is imported.
    gc.set_threshold(20_000)
    wants_json = "--json" in sys.argv
    try:
        code = levada.main(prog_name="levada", standalone_mode=False) or 0
        sys.stdout.flush()
    except click.ClickException as error:
        error.show()
        code = _refuse([Problem(message=error.format_message())], wants_json)
    except Invalid as invalid:
        click.echo(invalid, err=True)
        code = _refuse(invalid.problems, wants_json)
    except Failure as failure:
        click.echo(f"levada: {failure.message}", err=True)
        if wants_json:
            reason = {"step": None, "code": failure.code, "message": failure.message}
            print_json({"run_id": None, "status": "failed", "output": None, "error": reason, "steps": {}})
        code = 1
    except click.Abort:
        code = 1
    except OSError as error:
        if not isinstance(error, BrokenPipeError):
            click.echo(f"levada: {error}", err=True)
        # Python would try to flush again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        code = 1
    sys.exit(code)


def _refuse(problems: list[Problem], wants_json: bool) -> int:
    if wants_json:
        print_json({"status": "invalid", "problems": problems})
    return 2
