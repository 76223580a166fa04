"""Where users' Python runs: in this process, in a worker when a timeout must be able to stop it, or on a cluster."""

import asyncio
import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from levada.data.work import current_work
from levada.node import Context, Failure
from levada.workers import UserCode, functions, printing, user_failure
from levada.workers.results import as_result


async def call_function(
    context: Context, code: UserCode, data: Any, extras: Mapping[str, Any], in_main_process: bool = True
) -> Any:
    """A plain function runs in a thread here, and an async one on the engine's event loop."""
    needs_worker = context.has_deadline or not in_main_process
    if context.cluster and (needs_worker or not await _in_thread(context, _takes_context, code)):
        return await context.send(functions.call_and_wait, data, code, extras)
    if needs_worker:
        return await _in_worker(context, functions.call_and_wait, data, code, extras)
    result = await _in_thread(context, functions.call, data, code, extras, context)
    if not inspect.isawaitable(result):
        return result
    try:
        with printing(context.log):
            result = await result
    except (Exception, SystemExit, asyncio.CancelledError) as error:
        if isinstance(error, asyncio.CancelledError) and (task := asyncio.current_task()) and task.cancelling():
            raise
        raise user_failure(error) from None
    return await _in_thread(context, as_result, result, data)


async def call_stoppably(context: Context, function: Callable[..., Any], data: Any, *arguments: Any) -> Any:
    """`function(data, *arguments)`, which blocks, runs users' code, and takes and gives a value or a table."""
    if context.cluster:
        return await context.send(function, data, *arguments)
    return await (_in_worker if context.has_deadline else _in_thread)(context, function, data, *arguments)


def function_work(what: str, code: Any) -> str | None:
    """`Node.cluster_work` for a node that uses `call_function`. No code is run to find out. None is imported code."""
    if callable(code):
        return None if functions.takes_context(code) else what
    return f"{what}, unless its function takes a Context" if code is None or "Context" in code else what


def _takes_context(code: UserCode) -> bool:
    try:
        return functions.takes_context(code.load())
    except Failure:
        # It may import what only the workers have. If not, they report the same fault.
        return False


async def _in_thread(context: Context, function: Callable[..., Any], *arguments: Any) -> Any:
    def call() -> Any:
        try:
            with printing(context.log):
                return function(*arguments)
        except (Exception, SystemExit) as error:
            raise user_failure(error) from None

    return await context.in_thread(call)


async def _in_worker(context: Context, function: Callable[..., Any], data: Any, *arguments: Any) -> Any:
    from levada.workers import crossing, lease

    work, sent = await context.in_thread(lambda: (current_work(), crossing.leaving(data)))
    async with lease(context.log) as worker:
        result = await worker.call(crossing.apply, function, work.folder, work.spool_key(), sent, *arguments)
    # A table belongs to the step in whose thread it is made.
    return await context.in_thread(partial(crossing.arrived, result)) if isinstance(result, tuple) else result
