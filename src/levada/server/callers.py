"""Answering the request that started a run."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from starlette.types import Receive

from levada.engine.run import ActiveRun
from levada.flow.model import CheckedFlow, Graph
from levada.node import Reply
from levada.server.replies import Refusal, json_reply
from levada.server.service import Service

RUN_HEADER = "levada-run-id"
_POLICY_HEADER = "content-security-policy"
_NO_REPLY = Reply(0, {}, b"")
QUICK_REPLY_SECONDS = 0.05
"""A reply that comes sooner is spared the cost of watching for its caller to hang up."""


def replies(graph: Graph) -> bool:
    """Whether a step of it answers the caller."""
    return any(step.node.declaration.responds or (step.body and replies(step.body)) for step in graph.steps.values())


def accepted_reply(run_id: str) -> Reply:
    return json_reply(202, {"run_id": run_id}, {RUN_HEADER: run_id})


async def submit_and_wait(
    service: Service, flow: CheckedFlow, input: Any, once: str | None, seconds: float, receive: Receive
) -> Reply:
    """The flow's own reply, else what has become of the run by its end, the deadline or a hang-up."""
    loop = service.engine.loop
    answer: asyncio.Future[Reply] = loop.create_future()

    def take(reply: Reply = _NO_REPLY) -> None:
        if not answer.done():
            answer.set_result(reply)

    accepted = await service.submit(flow, input, once=once, caller=take)
    if run := accepted.active:
        run.task.add_done_callback(on_stop := lambda _: take())
        quick = min(seconds, QUICK_REPLY_SECONDS)
        watching = loop.call_later(quick, _watch, receive, seconds - quick, answer, take)
        reply = await answer
        watching.cancel()
        run.task.remove_done_callback(on_stop)
        run.caller = None
        if reply is not _NO_REPLY:
            return _confined(reply, run.id)
    await accepted.saved()
    return (run and _ending(run)) or accepted_reply(accepted.run_id)


def _watch(receive: Receive, seconds: float, answer: "asyncio.Future[Reply]", give_up: Callable[[], None]) -> None:
    async def watch() -> None:
        with suppress(TimeoutError):
            # The body has been read, so all that is left to receive is a hang-up.
            await asyncio.wait_for(receive(), seconds)
        give_up()

    task = asyncio.create_task(watch())
    answer.add_done_callback(lambda _: task.cancel())


def dismiss_callers(service: Service) -> None:
    """Answer all who still wait as if their deadline had come."""
    for run in service.engine.active.values():
        if run.caller:
            run.caller(_NO_REPLY)


def _confined(reply: Reply, run_id: str) -> Reply:
    """Whatever a reply holds, a browser gives it no script and nothing of this origin. Policies add up."""
    own = reply.headers.get(_POLICY_HEADER)
    headers = {**reply.headers, RUN_HEADER: run_id, _POLICY_HEADER: f"sandbox, {own}" if own else "sandbox"}
    return Reply(reply.status, headers, reply.body)


def _ending(run: ActiveRun) -> Reply | None:
    # Until its task is done, the run's end is not on the disk.
    status = run.task.result().status if run.task.done() and not run.journal.failure else "running"
    if status == "succeeded":
        return Reply(204, {RUN_HEADER: run.id}, b"")
    if status in ("failed", "cancelled"):
        # The caller may be anyone, so the reason stays with the run.
        message = f"run {run.id} ended as {status} before it replied"
        return Refusal(500, message, f"run_{status}", {RUN_HEADER: run.id}).reply(run_id=run.id)
    return None
