"""Levada through its Python API, with its default settings."""

import asyncio
import json
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import levada
from benchmarks.programs import workloads
from levada.node import Node


class AddOne(Node, type="add_one", effect="write"):
    """Add one, as a step with a side effect would: its result is on disk before the next write starts."""

    async def run(self, x: int) -> int:
        return x + 1


class AddOneInThread(Node, type="add_one_in_thread", effect="write"):
    """The same as a plain `def`, which runs in a thread."""

    def run(self, x: int) -> int:
        return x + 1


def chain(length: int, node: str) -> Path:
    """A flow from `{x}` to x + `length`. A `set` step passes on a record; the other nodes, the number itself."""
    if node == "set":
        step, source, field = {"type": node, "config": {"values": {"x": "{{ data.x + 1 }}"}}}, "trigger", ".x"
    else:
        step, source, field = {"type": node}, "{{ trigger.x }}", ""
    steps = {}
    for number in range(length):
        steps[f"step{number}"] = {**step, "from": source}
        source = f"step{number}"
    flow = Path("chain.json")
    flow.write_text(json.dumps({"steps": steps, "output": "{{ " + source + field + " }}"}))
    return flow


def runner(path: Path, given: str) -> Callable[[Any], Any]:
    flow = levada.load(path)
    return lambda value: output(flow.run({given: value}))


def async_runner(path: Path) -> Callable[[int], Awaitable[Any]]:
    flow = levada.load(path)

    async def run(x: int) -> Any:
        return output(await flow.arun({"x": x}))

    return run


def output(run: levada.Run) -> Any:
    run.raise_for_status()
    return run.output


if __name__ == "__main__":
    match sys.argv[1:]:
        case "chain", node:
            workloads.chain(runner(chain(workloads.CHAIN_STEPS, node), "x"))
        case "concurrent", node:
            asyncio.run(workloads.concurrent_tasks(async_runner(chain(workloads.RUN_STEPS, node))))
        case "loop", flow:
            workloads.loop(runner(Path(flow), "items"))
