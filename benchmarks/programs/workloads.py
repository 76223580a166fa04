"""The work that the engines race at: sized, timed and checked here, so that it is the same for all.

Each timed workload is tried once before its clock starts.
"""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor

CHAIN_STEPS = 200
RUN_STEPS = 5
RUNS_AT_ONCE = 32
LOOP_ITEMS = 1000
STARTUP_STEPS = 3
LEAST_SECONDS = 0.5
"""Work is repeated for this long, so that a fast engine is not timed over a few milliseconds."""


def chain(run: Callable[[int], int]) -> None:
    """`run(x)` takes x through `CHAIN_STEPS` steps, each of which adds one."""
    _expect(run(0), CHAIN_STEPS)
    _repeat(lambda x: _expect(run(x), x + CHAIN_STEPS))


def loop(run: Callable[[list[int]], list[int]]) -> None:
    """`run(items)` adds one to each item, in a step of its own."""
    items, expected = list(range(LOOP_ITEMS)), list(range(1, LOOP_ITEMS + 1))
    _expect(run(items[:10]), expected[:10])
    _repeat(lambda _: _expect(run(items), expected))


def startup(run: Callable[[int], int]) -> None:
    """`run(x)` takes x through `STARTUP_STEPS` steps. The process is timed from outside."""
    print(json.dumps({"output": run(0)}))


async def concurrent_tasks(run: Callable[[int], Awaitable[int]]) -> None:
    """`run(x)` takes x through `RUN_STEPS` steps. Each caller starts its next run as its last one ends."""

    async def caller(deadline: float) -> int:
        runs = 0
        while not runs or time.perf_counter() < deadline:
            _expect(await run(runs), runs + RUN_STEPS)
            runs += 1
        return runs

    async def crowd(deadline: float) -> int:
        return sum(await asyncio.gather(*(caller(deadline) for _ in range(RUNS_AT_ONCE))))

    await crowd(0)
    started = time.perf_counter()
    _report(started, await crowd(started + LEAST_SECONDS))


def concurrent_threads(run: Callable[[int], int]) -> None:
    """The same, for an engine that is faster from threads."""

    def caller(deadline: float) -> int:
        runs = 0
        while not runs or time.perf_counter() < deadline:
            _expect(run(runs), runs + RUN_STEPS)
            runs += 1
        return runs

    with ThreadPoolExecutor(RUNS_AT_ONCE) as pool:
        sum(pool.map(caller, [0] * RUNS_AT_ONCE))
        started = time.perf_counter()
        _report(started, sum(pool.map(caller, [started + LEAST_SECONDS] * RUNS_AT_ONCE)))


def _repeat(work: Callable[[int], None]) -> None:
    started, times = time.perf_counter(), 0
    while time.perf_counter() < started + LEAST_SECONDS:
        times += 1
        work(times)
    _report(started, times)


def _report(started: float, times: int) -> None:
    print(json.dumps({"seconds": (time.perf_counter() - started) / times}))


def _expect(result: object, expected: object) -> None:
    if result != expected:
        raise ValueError(f"a run gave {result!r:.200}, not {expected!r:.200}")
