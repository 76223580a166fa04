"""A flow file that asks a model, through Levada's Python API."""

import json
import sys

import levada
from benchmarks.programs.levada_steps import output
from benchmarks.programs.stopwatch import stopwatch

if __name__ == "__main__":
    flow, given = levada.load(sys.argv[1]), json.loads(sys.argv[2])
    # Levada imports its client on first use, which would be after the clock has started.
    output(flow.run({"rows": given["rows"][:1]}))
    with stopwatch() as printed:
        printed["output"] = list(output(flow.run(given)))
