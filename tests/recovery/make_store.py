"""Keep a store as this version writes it, for later versions to open.

In the folder `tests`, run `python -m recovery.make_store NAME`. A store that has been kept is never made again.
"""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from zoneinfo import ZoneInfo

from http_server import Reply, Server

import levada
from levada.sdk.engines import close_stores

STORES = Path(__file__).parent / "stores"
FOLDER = "<folder>"
"""Stands for the flows' folder in a dump."""

RICH = {
    "big": -(10**30),
    "price": Decimal("19.90"),
    "day": date(2024, 2, 29),
    "opens": time(9, 30),
    "local": datetime(2024, 2, 29, 12),
    "zoned": datetime(2024, 7, 1, 12, tzinfo=ZoneInfo("Europe/Lisbon")),
    "bytes": b"\x00\xff",
    "plain": [1, 1.0, None, True, "ação"],
}
ROWS = [{"id": "007", "n": 1}, {"id": "008", "n": 2}]

_URL = "allow_private: true, url: \"{{ secret('SERVER') }}"
FLOWS = {
    "killed": f"""
state:
  runs: {{initial: 0, next: "{{{{ state.runs + 1 }}}}"}}
steps:
  rows: {{type: file_reader, config: {{path: rows.csv}}}}
  each:
    type: loop
    from: "{{{{ [1, 2, 3] }}}}"
    steps:
      pause: {{type: wait, config: {{delay_seconds: 10ms}}}}
      post:
        type: webhook_post
        from: "{{{{ [rows[0].id, uuid(), now()] }}}}"
        after: pause
        config: {{{_URL}/item{{{{ item }}}}"}}
    output: "{{{{ item * 10 }}}}"
output: "{{{{ each }}}}"
""",
    "waiting": """
steps:
  rows: {type: file_reader, config: {path: rows.csv}}
  call: {type: subflow, from: rows, config: {flow_id: asking}}
output: "{{ call }}"
""",
    "asking": """
steps:
  ask: {type: human_approval, from: trigger, config: {approval_message: Ship them?}}
output: "{{ ports.ask.approved }}"
""",
    "failed": f"""
steps:
  first: {{type: webhook_post, config: {{{_URL}/first"}}}}
  note: {{type: log, after: first, config: {{message: half way}}}}
  last: {{type: noop, from: "{{{{ 1 / 0 }}}}", after: note}}
output: "{{{{ last }}}}"
""",
    "succeeded": """
steps:
  rows: {type: file_reader, config: {path: rows.csv}}
output: {rich: "{{ trigger }}", rows: "{{ rows }}"}
""",
}


def make_runs(folder, server):
    """Gives the write that was in flight at the kill."""
    (folder / "rows.csv").write_text("id,n\n007,1\n008,2\n")
    for name, text in FLOWS.items():
        (folder / f"{name}.yaml").write_text(f"name: {name}{text}")
    for name in ("succeeded", "failed", "waiting"):
        assert levada.load(folder / f"{name}.yaml").run(RICH).status == name
    server.on("/item2", Reply(delay=60))
    with subprocess.Popen([sys.executable, "-m", "levada", "run", folder / "killed.yaml"]) as process:
        server.wait_for(3)
        process.kill()
    close_stores()
    return {"key": server.requests[-1].headers["Idempotency-Key"], "body": server.requests[-1].json}


def dump(folder):
    with closing(sqlite3.connect(folder / "home" / "levada.db")) as database:
        [(version,)] = database.execute("PRAGMA user_version")
        text = "\n".join([*database.iterdump(), f"PRAGMA user_version={version};\n"]).replace(str(folder), FOLDER)
    assert bytes(folder).hex().upper() not in text, "a journal holds a path"
    return text


def main(name):
    with TemporaryDirectory() as temporary, Server() as server:
        folder = Path(temporary)
        os.environ |= {"LEVADA_HOME": str(folder / "home"), "LEVADA_SECRET_SERVER": server.url}
        in_flight = make_runs(folder, server)
        shutil.copytree(folder / "home" / "runs", STORES / name / "runs")
        (STORES / name / "levada.sql").write_text(dump(folder), encoding="utf-8")
        (STORES / name / "in_flight.json").write_text(json.dumps(in_flight, indent=2) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
