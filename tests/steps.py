"""Flows of one step, `it`, fed by the trigger or by a CSV file."""

import json

import levada
from levada.sdk.engines import current_store


def flow_file(folder, type, config, csv=None, output="{{ it }}", **keys):
    steps = {"it": {"type": type, "config": config, "from": "rows" if csv else "trigger", **keys}}
    if csv:
        (folder / "rows.csv").write_text(csv)
        steps["rows"] = {"type": "file_reader", "config": {"path": "rows.csv"}}
    (folder / "flow.json").write_text(json.dumps({"steps": steps, "output": output}))
    return folder / "flow.json"


def run_step(folder, type, config, input=None, **options):
    return levada.load(flow_file(folder, type, config, **options)).run(input)


def logged(run):
    return [line.message for line in current_store().history(run.id).logs]
