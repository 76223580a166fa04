"""A million rows from PostgreSQL to Parquet, and back."""

import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from benchmarks import postgresql
from benchmarks.entrant import Disqualified, Entrant, levada_run, program
from benchmarks.environments import HOME, WORK
from benchmarks.race import Race
from benchmarks.targets import Faster, Within

ROWS = 1_000_000
DLT_WAYS = {
    "export": {"ConnectorX": "arrow", "ConnectorX, streamed": "arrow_stream"},
    "import": {"CSV": "csv", "ADBC": "parquet"},
}
DLT_SETTINGS = {"RUNTIME__DLTHUB_TELEMETRY": "false", "NORMALIZE__DATA_WRITER__DISABLE_COMPRESSION": "true"}
TITLES = {"export": "from PostgreSQL to Parquet", "import": "from Parquet to PostgreSQL"}


def races() -> Iterator[Race]:
    if not (programs := postgresql.programs()):
        raise Disqualified("PostgreSQL is not installed")
    with postgresql.server(programs) as url, tempfile.TemporaryDirectory(prefix="orders-", dir=WORK) as folder:
        _call(url, Path(folder), "make", str(ROWS))
        for job in TITLES:
            yield _race(job, url, Path(folder), (programs / "initdb").resolve().with_name("psql"))


def _race(job: str, url: str, folder: Path, psql: Path) -> Race:
    flow, data = f"{job}.yaml", [folder / "orders.csv", folder / "orders.parquet"]
    variables = {"LEVADA_SECRET_DATABASE": url, "DATABASE": url, **DLT_SETTINGS}
    entrant = partial(Entrant, variables=variables, flows=[flow], data=data)
    if job == "import":
        # They all load the same table, so each is checked before the next starts.
        entrant = partial(entrant, after=partial(_call, url, folder, "check_table"))
    command = entrant("levada run", levada_run(flow))
    python = entrant("Levada from Python", program("levada_postgres", flow))
    copy = entrant("COPY, as CSV", program("copy_postgres", psql, job))
    dlt = [
        entrant(f"dlt, {name}", program("dlt_postgres", job, way, peer="dlt")) for name, way in DLT_WAYS[job].items()
    ]
    return Race(
        f"{ROWS:,} orders of nine columns, {TITLES[job]}.",
        [command, python, copy, *dlt],
        [
            Faster(command, dlt, times=2, clock="process"),
            Faster(python, dlt, times=2, clock="work"),
            Within(command, copy, times=1.5, clock="process"),
            Within(python, copy, times=1.5, clock="work"),
        ],
        check=partial(_check_files, url, folder) if job == "export" else None,
    )


def _check_files(url: str, reference: Path, folders: Mapping[Entrant, Path]) -> None:
    for folder in folders.values():
        [made] = folder.glob("out.*")
        _call(url, reference, "check_file", str(made), "orders.parquet")


def _call(url: str, folder: Path, *arguments: str) -> None:
    command = program("orders_postgres", url, *arguments)
    done = subprocess.run(command, cwd=folder, env={"PYTHONPATH": str(HOME.parent)}, capture_output=True, text=True)
    if done.returncode:
        raise Disqualified(f"{' '.join(arguments)}: {done.stderr}")
