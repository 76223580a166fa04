import json
import time
from datetime import datetime
from itertools import pairwise

from processes import eventually

APPENDER = """
    triggers: [%s]
    steps:
      note:
        type: file_writer
        from: "{{ {'seen': %s} }}"
        config: {path: .out/%s.jsonl, mode: append}
"""


def test_a_killed_server_repeats_no_trigger_and_misses_none(serve):
    server = serve(
        {
            "ticks.yaml": APPENDER % ("{schedule: {every: 250ms, catch_up: all}}", "run.scheduled_at", "ticks"),
            "files.yaml": APPENDER % ("{file: {path: inbox/*, settle: 0}}", "trigger.name", "files"),
            "inbox/a.txt": "a",
        }
    )

    def seen(name):
        path = server.folder / ".out" / f"{name}.jsonl"
        return [json.loads(line)["seen"] for line in path.read_text().splitlines()] if path.exists() else []

    assert eventually(lambda: seen("files") and seen("ticks"))
    server.kill()
    (server.folder / "inbox/b.txt").write_text("b")
    server.start()
    restarted = time.time()

    def has_every_tick_once():
        ticks = sorted(datetime.fromisoformat(tick).timestamp() for tick in seen("ticks"))
        return ticks[-1] > restarted and {later - tick for tick, later in pairwise(ticks)} == {0.25}

    assert eventually(has_every_tick_once, 10), seen("ticks")
    assert eventually(lambda: sorted(seen("files")) == ["a.txt", "b.txt"], 10), seen("files")
