"""Rows through a node in WebAssembly: the speed, and memory that stays flat at ten times the size."""

import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from benchmarks.entrant import Disqualified, Entrant, program
from benchmarks.environments import HOME, PRODUCT, WORK
from benchmarks.race import Race, Rate
from benchmarks.targets import MB, PeakUnder, SecondsUnder

FLOW = "package.yaml"
SMALL, LARGE = 1_000_000, 10_000_000
ROW_BYTES = 40
MEGABYTES_A_SECOND = 500
EXAMPLE = HOME.parent / "examples/running_total/running_total"
NANOARROW = HOME.parent / ".services/nanoarrow"


def races() -> Iterator[Race]:
    package = _built()
    for rows in (SMALL, LARGE):
        megabytes = rows * ROW_BYTES // MB
        levada = Entrant("Levada", program("levada_package", FLOW, str(rows)), flows=[FLOW], data=[package])
        speed = [SecondsUnder(levada, megabytes / MEGABYTES_A_SECOND)] if rows == LARGE else []
        yield Race(
            f"{rows:,} rows ({megabytes} MB) through the example node that adds a running total.",
            [levada],
            [*speed, PeakUnder(levada, megabytes=300)],
            rate=Rate(megabytes, "megabytes"),
            output={"rows": rows, "right": True},
        )


def _built() -> Path:
    folder = shutil.copytree(EXAMPLE, WORK / EXAMPLE.name, dirs_exist_ok=True)
    if subprocess.run([PRODUCT / "levada", "packages", "build", folder, "--library", NANOARROW], stdout=2).returncode:
        raise Disqualified("the example was not built; `make services` installs clang and nanoarrow")
    return folder.with_suffix(".zip")
