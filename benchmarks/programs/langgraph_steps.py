"""LangGraph on SQLite, with each step's checkpoint written before the next starts."""

import asyncio
import operator
import sys
import uuid
from collections.abc import Callable
from typing import Annotated, Any, TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import Send

from benchmarks.programs import workloads

STORE = "langgraph.sqlite"


class Number(TypedDict):
    x: int


class Numbers(TypedDict):
    items: list[int]
    results: Annotated[list[int], operator.add]


def add_one(state: Number) -> Number:
    return {"x": state["x"] + 1}


async def add_one_async(state: Number) -> Number:
    return add_one(state)


def chain(steps: int, step: Callable[..., Any]) -> Any:
    graph = StateGraph(Number).add_sequence([(f"step{number}", step) for number in range(steps)])
    return graph.add_edge(START, "step0")


def fan_out() -> Any:
    graph = StateGraph(Numbers).add_node("add", lambda state: {"results": [state["x"] + 1]})
    return graph.add_conditional_edges(START, lambda state: [Send("add", {"x": x}) for x in state["items"]])


def new_run() -> dict[str, Any]:
    config = {"configurable": {"thread_id": uuid.uuid4().hex}, "recursion_limit": workloads.CHAIN_STEPS + 1}
    return {"config": config, "durability": "sync"}


def alone(workload: str) -> None:
    with SqliteSaver.from_conn_string(STORE) as saver:

        def runner(graph: Any, given: str, wanted: str) -> Callable[[Any], Any]:
            compiled = graph.compile(saver)
            return lambda value: compiled.invoke({given: value}, **new_run())[wanted]

        match workload:
            case "chain":
                workloads.chain(runner(chain(workloads.CHAIN_STEPS, add_one), "x", "x"))
            case "startup":
                workloads.startup(runner(chain(workloads.STARTUP_STEPS, add_one), "x", "x"))
            case "loop":
                workloads.loop(runner(fan_out(), "items", "results"))


async def concurrent() -> None:
    async with AsyncSqliteSaver.from_conn_string(STORE) as saver:
        graph = chain(workloads.RUN_STEPS, add_one_async).compile(saver)

        async def run(x: int) -> Any:
            return (await graph.ainvoke({"x": x}, **new_run()))["x"]

        await workloads.concurrent_tasks(run)


if __name__ == "__main__":
    if sys.argv[1] == "concurrent":
        asyncio.run(concurrent())
    else:
        alone(sys.argv[1])
