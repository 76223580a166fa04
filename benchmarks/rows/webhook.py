"""How many requests one server answers, each with a run on the disk."""

from collections.abc import Iterator

from benchmarks import engines
from benchmarks.entrant import Entrant, program
from benchmarks.race import Race, Rate
from benchmarks.targets import Faster

HISTORY = 1_000_000


def races() -> Iterator[Race]:
    levadas = [
        Entrant(name, program("webhook_load", "levada", str(history)), flows=["webhook.yaml"])
        for name, history in (("Levada", 0), (f"Levada, {HISTORY:,} runs stored", HISTORY))
    ]
    bare = Entrant("uvicorn alone", program("webhook_load", *program("bare_webhook")))
    with engines.dbos_on_each_store(program("webhook_load", *program("dbos_webhook", peer="dbos"))) as dbos:
        aims = ((dbos, 20), ([bare], 0.45))
        yield Race(
            "A webhook, a branch, a set and a reply, over 16 connections.",
            [*levadas, *dbos, bare],
            [Faster(levada, rivals, times, clock="work") for levada in levadas for rivals, times in aims],
            Rate(1, "requests"),
        )
