"""`levada test`"""

from typing import Any

import click

from levada.cli.output import json_option, print_json, stdout_kept_clean
from levada.data.controls import plain
from levada.problems import Invalid
from levada.testing import Case, flow_tests


@click.command()
@click.argument("paths", nargs=-1)
@click.option("-k", "wanted", metavar="TEXT", default="", help="Only tests with this text in their name or file.")
@json_option
def test(paths: tuple[str, ...], wanted: str, as_json: bool) -> int:
    """Run the tests of flow files, or of the flows in folders (by default, this one)."""
    cases = [case for case in flow_tests(*paths or ".") if wanted.casefold() in f"{case.file}: {case.name}".casefold()]
    if not cases:
        raise Invalid(f'no test has "{wanted}" in its name or file')
    results = [_run(case, as_json) for case in cases]
    failed = sum(result["status"] == "failed" for result in results)
    counts = {"passed": len(results) - failed, "failed": failed}
    click.echo(", ".join(f"{count} {word}" for word, count in counts.items() if count), err=as_json)
    if as_json:
        print_json({"status": "failed" if failed else "passed", **counts, "tests": results})
    return 1 if failed else 0


def _run(case: Case, as_json: bool) -> dict[str, Any]:
    with stdout_kept_clean():
        mismatches = case.mismatches()
    verdict = click.style("FAILED", fg="red", bold=True) if mismatches else click.style("passed", fg="green")
    lines = [f"{case.file}:{case.line}: {case.name}", *mismatches]
    click.echo(f"{verdict} " + "\n       ".join(map(plain, lines)), err=as_json)
    status = "failed" if mismatches else "passed"
    return {"file": str(case.file), "line": case.line, "name": case.name, "status": status, "mismatches": mismatches}
