"""The entrants of the races over TPC-H's CSV files, their data, and the check of what they write."""

import subprocess
from collections.abc import Mapping
from pathlib import Path

from benchmarks.entrant import Disqualified, Entrant, levada_run, program
from benchmarks.environments import HOME, WORK, environment

JOBS = {
    "total": "Filter lineitem, join it to orders and total it",
    "derive": "Filter lineitem and derive a column",
    "sort": "Sort all of lineitem",
    "dedupe": "Keep the first line of each order in lineitem",
}
"""Each is a flow in `flows/` and a query in `programs/duckdb_csv.py`, and writes `out.parquet`."""


def tables(scale: float) -> list[Path]:
    folder = WORK / f"tpch-{scale:g}"
    if not folder.exists():
        partial = WORK / f"{folder.name}-partial"
        options = [f"--scale-factor={scale}", "--tables=lineitem,orders", f"--output-dir={partial}", "--overwrite"]
        subprocess.run([environment("tpchgen") / "tpchgen-cli", "csv", "--quiet", *options], check=True)
        partial.rename(folder)
    return [folder / "lineitem.csv", folder / "orders.csv"]


def levada_command(name: str, job: str, scale: float, **variables: str) -> Entrant:
    return Entrant(name, levada_run(f"{job}.yaml"), variables, flows=[f"{job}.yaml"], data=tables(scale))


def levada_python(name: str, job: str, scale: float) -> Entrant:
    return Entrant(name, program("levada_csv", f"{job}.yaml"), flows=[f"{job}.yaml"], data=tables(scale))


def by_hand(name: str, peer: str, job: str, scale: float, **variables: str) -> Entrant:
    return Entrant(name, program(f"{peer}_csv", job, peer=peer), variables, data=tables(scale))


def check(references: Mapping[Entrant, Entrant], folders: Mapping[Entrant, Path]) -> None:
    """Compare each entrant's file with its reference's, then remove them all, so that no round lives on another's."""
    files = {entrant: folder / "out.parquet" for entrant, folder in folders.items()}
    for entrant, reference in references.items():
        command = program("compare", files[entrant], files[reference])
        compared = subprocess.run(command, cwd=HOME.parent, capture_output=True, text=True)
        if compared.returncode:
            raise Disqualified(f"{entrant.name} differs from {reference.name}: {compared.stderr}")
    for file in files.values():
        file.unlink()
