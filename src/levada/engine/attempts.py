"""Calling a node: attempts, the pauses between them, and the commit that comes before a write."""

import random
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from levada.engine.call import Call
from levada.engine.failures import as_failure
from levada.engine.fusion import keep_tables
from levada.flow.syntax import Retry
from levada.node import Outputs
from levada.workers import printing

if TYPE_CHECKING:
    from levada.engine.step import StepRun

DEFAULT_MAX_DELAY_SECONDS = 30
JITTER = 0.2
_NEVER_TABLES = frozenset({dict, list, str, int, float, bool, bytes, type(None)})


async def attempt(step: "StepRun", call: Call) -> dict[str, Any]:
    """Call the node once, and give what its ports carry."""
    node = call.node
    declaration = node.declaration
    step.attempts += 1
    stand_in = step.run.engine.stand_in
    if stand_in and (mocked := stand_in(step, node)) is not None:
        return mocked
    if node.step_effect() == "write":
        # Nothing leaves before its causes are on the disk.
        step.is_writing = True
        step.record_start()
        await step.run.journal.commit()
    if not declaration.is_built_in:
        result = await _call_users_node(step, call)
    elif declaration.is_async:
        result = await node.run(**call.arguments)
    elif declaration.quick and call.is_small:
        result = node.run(**call.arguments)
    else:
        result = await step.in_thread(partial(node.run, **call.arguments))
    outputs = dict(result) if type(result) is Outputs else {"out": result}
    if not step.tables and _NEVER_TABLES.issuperset(map(type, outputs.values())):
        return outputs
    if keeping := keep_tables(step, outputs):
        await step.in_thread(keeping)
    return outputs


async def _call_users_node(step: "StepRun", call: Call) -> Any:
    """What it prints goes to the run's log, and a frame or a dataclass that it gives becomes a table or a value."""

    def run() -> Any:
        with printing(step.log):
            return call.node.run(**call.arguments)

    declaration = call.node.declaration
    if step.cluster:
        from levada.engine.sending import send_node

        if (outputs := await send_node(step, call)) is not None:
            return outputs
    if not (declaration.is_async or declaration.quick or declaration.signature.context) and step.has_deadline:
        from levada.engine.stoppable import run_in_worker

        if (outputs := await run_in_worker(step, call)) is not None:
            return outputs
    if declaration.is_async:
        with printing(step.log):
            result = await call.node.run(**call.arguments)
    else:
        result = run() if declaration.quick and call.is_small else await step.in_thread(run)
    ports = result if type(result) is Outputs else {"out": result}
    if _NEVER_TABLES.issuperset(map(type, ports.values())):
        return result
    from levada.workers.results import as_result

    return await step.in_thread(lambda: Outputs({port: as_result(value, step.data) for port, value in ports.items()}))


async def attempt_with_retries(
    step: "StepRun", once: Callable[[], Awaitable[dict[str, Any]]], retry: Retry
) -> dict[str, Any]:
    clock = step.run.clock
    if step.record and step.record.until and step.attempts:
        await step.park(step.record.until, attempts=step.attempts)
    while True:
        try:
            async with step.run.deadline(clock.now(), retry.timeout, "the attempt", is_durable=False):
                return await once()
        except Exception as error:
            failure = step.last_failure = as_failure(error)
            if not (step.answers_for(failure) and failure.retryable) or step.attempts >= retry.attempts or step.halted:
                raise failure from None
        pause = max(pause_after(step.attempts, retry), failure.retry_after or 0)
        step.log(f"attempt {step.attempts} failed, and the next is in {pause:.3g} s: {failure.message}", "warning")
        await step.park(clock.now() + pause, attempts=step.attempts)
        step.tried_at = clock.now()


def pause_after(attempts: int, retry: Retry) -> float:
    longest = max(retry.delay, DEFAULT_MAX_DELAY_SECONDS) if retry.max_delay is None else retry.max_delay
    try:
        pause = retry.delay * float(retry.backoff) ** (attempts - 1)
    except OverflowError:
        pause = longest if retry.delay else 0
    return min(pause * (1 + JITTER * random.random()), longest)
