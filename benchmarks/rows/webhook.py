"""How many requests one server answers, each with a run on the disk."""

import shutil
from collections.abc import Iterator

from benchmarks import engines
from benchmarks.entrant import Entrant, program
from benchmarks.environments import HOME, node_modules
from benchmarks.race import Race, Rate
from benchmarks.targets import Faster

HISTORY = 1_000_000


def races() -> Iterator[Race]:
    levadas = [
        Entrant(name, program("webhook_load", "levada", str(history)), flows=["webhook.yaml"])
        for name, history in (("Levada", 0), (f"Levada, {HISTORY:,} runs stored", HISTORY))
    ]
    bare = Entrant("uvicorn alone", program("webhook_load", *program("bare_webhook")))
    node = shutil.which("node") if shutil.which("npm") else None
    node_red = [_node_red(node)] if node else []
    with engines.dbos_on_each_store(program("webhook_load", *program("dbos_webhook", peer="dbos"))) as dbos:
        aims = ((dbos, 20), (node_red, 1) if node_red else ([bare], 0.45))
        yield Race(
            "A webhook, a branch, a set and a reply, over 16 connections.",
            [*levadas, *dbos, *node_red, bare],
            [Faster(levada, rivals, times, clock="work") for levada in levadas for rivals, times in aims],
            Rate(1, "requests"),
        )


def _node_red(node: str) -> Entrant:
    flow = "node_red_webhook.json"
    return Entrant(
        "Node-RED",
        program("webhook_load", node, HOME / "programs" / "node_red_webhook.js", flow),
        {"NODE_PATH": str(node_modules("node-red")), "NODE_ENV": "production"},
        flows=[flow],
    )
