import random
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException
from itertools import count

from processes import eventually

from levada.sdk.engines import current_store

KILLS, SENDERS = 20, 6
EFFECTS = """
    import os

    def note(line):
        with open(os.path.join(os.path.dirname(__file__), "effects.log"), "a") as log:
            log.write(line + "\\n")
"""
FLOW = """
    triggers: [{webhook: {path: NAME}}]
    steps:
      first:
        type: python_function
        from: "{{ trigger.body }} first {{ run.id }}"
        config: {import_path: "effects:note"}
      reply: {type: REPLY, after: first}
      second:
        type: python_function
        from: "{{ trigger.body }} second {{ run.id }}"
        after: reply
        config: {import_path: "effects:note"}
"""
FILES = {
    "effects.py": EFFECTS,
    "early.yaml": FLOW.replace("NAME", "early").replace("REPLY", "noop"),
    "replying.yaml": FLOW.replace("NAME", "replying").replace("REPLY", "respond_to_webhook"),
}


def send(server, sender, is_over):
    """The run of each event that was acknowledged. A sender with keys repeats an event until it is."""
    path, has_keys, runs = ["early", "replying"][sender % 2], sender >= 2, {}
    numbers, event = count(), None
    while not is_over.is_set():
        if event is None or event in runs or not has_keys:
            event = f"{sender}-{next(numbers)}"
        try:
            reply = server.call("POST", f"/hooks/{path}", event, headers={"Idempotency-Key": event} if has_keys else {})
        except (OSError, HTTPException):
            time.sleep(0.02)
        else:
            assert reply.status in (200, 202), reply
            runs[event] = reply.headers["levada-run-id"]
    return runs


def test_every_acknowledged_webhook_finishes_once_through_kills_under_load(serve, either_store):
    server, chance, is_over = serve(FILES), random.Random(7), threading.Event()
    with ThreadPoolExecutor(SENDERS) as pool:
        senders = [pool.submit(send, server, sender, is_over) for sender in range(SENDERS)]
        try:
            for _ in range(KILLS):
                time.sleep(chance.uniform(0.02, 0.5))
                server.kill()
                server.start()
        finally:
            is_over.set()
    acknowledged = {event: run for sender in senders for event, run in sender.result().items()}
    runs = current_store().runs
    assert eventually(lambda: not runs.unended())

    effects = defaultdict(list)
    for line in (server.folder / "effects.log").read_text().splitlines():
        event, step, run = line.split()
        effects[event].append((step, run))
    assert len(acknowledged) > 5 * KILLS
    for event, run in acknowledged.items():
        assert runs.get(run).status == "succeeded"
        # A write that a kill caught in flight is repeated, but none that had finished.
        assert set(effects[event]) == {("first", run), ("second", run)}
        assert effects[event] == sorted(effects[event])
