"""One call of a tool, from what the model asked to what it is told."""

from levada.data.values import to_json
from levada.node import Context, Failure, Record
from levada.nodes.ai._agent.settings import Approvals
from levada.nodes.ai._agent.toolbox import Toolbox, outcome
from levada.nodes.ai._models import ToolCall
from levada.problems import suggest

_REFUSALS = {"rejected": "A person rejected this call", "timed_out": "Nobody approved this call in time"}


async def carry_out(context: Context, toolbox: Toolbox, approvals: Approvals, call: ToolCall, number: int) -> Record:
    """Gives an `outcome`. `number` counts the step's calls, since models use an id again."""
    offer = await toolbox.find(call.name)
    if offer is None:
        return outcome(
            f'there is no tool "{call.name}"; {suggest(call.name, await toolbox.offers(), "tools")}', "invalid"
        )
    if isinstance(call.arguments, str):
        return outcome("the arguments must be one JSON object", "invalid")
    try:
        input = offer.admit(call.arguments)
    except Failure as failure:
        return outcome(failure.message, "invalid")
    name = f"call {number}"
    if offer.needs_approval:
        await toolbox.disconnect()
        question = f"May the agent call {call.name} with {_visible(to_json(input))}?"
        answer = await approvals.decision(context, question, context.moment(f"time of {name}"), str(number))
        if refusal := _REFUSALS.get(answer["decision"]):
            comment = f" Their comment: {answer['comment']}" if answer["comment"] else ""
            return outcome(f"{refusal}, so it was not made.{comment}", answer["decision"])
    return await offer.call(name, input)


def _visible(json: str) -> str:
    """The person must see all that the model wrote, so characters that hide or reorder text are spelt out."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in json)
