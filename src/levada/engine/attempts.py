"""Calling a node: attempts, the pauses between them, and the commit that comes before a write."""

import random
from functools import partial
from typing import TYPE_CHECKING, Any

from levada.engine.call import Call
from levada.engine.failures import as_failure
from levada.engine.fusion import keep_tables
from levada.flow.syntax import Retry
from levada.node import Outputs

if TYPE_CHECKING:
    from levada.engine.step import StepRun

DEFAULT_MAX_DELAY_SECONDS = 30
JITTER = 0.2


async def attempt(run: "StepRun", call: Call) -> dict[str, Any]:
    """Call the node once, and give what its ports carry."""
    node = call.node
    declaration = node.declaration
    run.attempts += 1
    if node.step_effect() == "write":
        await run.begin_write()
    if declaration.is_async:
        result = await node.run(**call.arguments)
    elif declaration.quick and call.is_small:
        result = node.run(**call.arguments)
    else:
        result = await run.in_thread(partial(node.run, **call.arguments))
    outputs = dict(result) if type(result) is Outputs else {"out": result}
    if keeping := keep_tables(run, outputs):
        await run.in_thread(keeping)
    return outputs


async def attempt_with_retries(run: "StepRun", call: Call, retry: Retry) -> dict[str, Any]:
    clock = run.scope.run.clock
    if run.record and run.record.until and run.attempts:
        await run.park(run.record.until)
    while True:
        try:
            async with clock.deadline(clock.now(), retry.timeout, "the attempt"):
                return await attempt(run, call)
        except Exception as error:
            failure = run.last_failure = as_failure(error)
            is_own = failure.step in (None, run.path)
            if not (is_own and failure.retryable) or run.attempts >= retry.attempts or run.halted:
                raise failure from None
        pause = max(pause_after(run.attempts, retry), failure.retry_after or 0)
        run.log(f"attempt {run.attempts} failed, and the next is in {pause:.3g} s: {failure.message}", "warning")
        await run.park(clock.now() + pause, attempts=run.attempts)


def pause_after(attempts: int, retry: Retry) -> float:
    longest = max(retry.delay, DEFAULT_MAX_DELAY_SECONDS) if retry.max_delay is None else retry.max_delay
    try:
        pause = retry.delay * float(retry.backoff) ** (attempts - 1)
    except OverflowError:
        pause = longest if retry.delay else 0
    return min(pause * (1 + JITTER * random.random()), longest)
