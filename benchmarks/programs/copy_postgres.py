"""COPY alone, by psql, to or from a CSV file. It neither makes nor reads Parquet."""

import os
import subprocess
import sys

from benchmarks.programs.stopwatch import stopwatch

COMMANDS = {
    "export": r"\copy orders TO 'out.csv' (FORMAT csv)",
    "import": r"\copy loaded.orders FROM 'orders.csv' (FORMAT csv)",
}

if __name__ == "__main__":
    psql, job = sys.argv[1:]
    with stopwatch():
        subprocess.run([psql, "--quiet", "--no-psqlrc", "-c", COMMANDS[job], os.environ["DATABASE"]], check=True)
