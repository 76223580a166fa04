"""`levada run`"""

import sys
from pathlib import Path
from typing import Any

import click

from levada.cli.output import cluster_option, json_option
from levada.cli.report import load_and_warn, report
from levada.cli.sitting import sit_through
from levada.data.values import from_json
from levada.engine.engine import Engine
from levada.engine.run import ActiveRun
from levada.problems import Failure, Invalid


@click.command()
@click.argument("flow")
@click.option("--input", "written", metavar="JSON", help="The run's input: JSON, @FILE, or @- for standard input.")
@cluster_option
@json_option
def run(flow: str, written: str | None, cluster: str | None, as_json: bool) -> int:
    """Run a flow: a .yaml or .json file, or FILE.py:VARIABLE."""
    checked = load_and_warn(flow)
    input = None if written is None else read_json(written, "--input")

    async def begin(engine: Engine) -> list[ActiveRun]:
        return [engine.start(checked, input)]

    return report(*sit_through(begin, cluster)[0], as_json)


def read_json(written: str, what: str) -> Any:
    try:
        if written == "@-":
            return from_json(sys.stdin.read())
        return from_json(Path(written[1:]).read_text(encoding="utf-8-sig") if written.startswith("@") else written)
    except OSError as error:
        raise Invalid(f"{what}: {written[1:]} cannot be read: {error.strerror}") from None
    except UnicodeError:
        raise Invalid(f"{what} is not in UTF-8") from None
    except Failure as failure:
        if failure.code == "limit_exceeded":
            raise Invalid(f"{what}: {failure.message}") from None
        hint = "" if written.startswith("@") else "; keys and text need double quotes, and a file is given as @FILE"
        raise Invalid(f"{what} is {failure.message}{hint}") from None
