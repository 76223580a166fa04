"""Run Levada and its peers side by side, check their results, and print the figures as Markdown."""

import argparse
import importlib
import pkgutil
import sys

from benchmarks import report, rows
from benchmarks.entrant import Disqualified

ROWS = {module.name.replace("_", "-"): module.name for module in pkgutil.iter_modules(rows.__path__)}
ONLY_WHEN_NAMED = {"large"}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "rows",
        nargs="*",
        metavar="ROW",
        default=[row for row in ROWS if row not in ONLY_WHEN_NAMED],
        help=f"{', '.join(ROWS)} (default: all but {', '.join(ONLY_WHEN_NAMED)})",
    )
    parser.add_argument("--runs", type=int, default=5, help="timed runs of each entrant (default: %(default)s)")
    arguments = parser.parse_args()
    if unknown := [row for row in arguments.rows if row not in ROWS]:
        parser.error(f'there is no row "{unknown[0]}": choose from {", ".join(ROWS)}')
    if arguments.runs < 1:
        parser.error("--runs must be at least 1")
    return arguments


def main() -> int:
    """Exits with 1 if an entrant failed or gave a wrong result. A missed target is a finding, not a failure."""
    arguments = parse_arguments()
    print(report.heading(arguments.runs), flush=True)
    status = 0
    for row in arguments.rows:
        print(f"\n## {row}", flush=True)
        try:
            for race in importlib.import_module(f"{rows.__name__}.{ROWS[row]}").races():
                print(f"\n{report.section(race, race.run(arguments.runs))}", flush=True)
        except Disqualified as reason:
            print(f"\nNo result: {reason}", flush=True)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
