import asyncio
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from itertools import count
from time import time
from typing import Annotated, Any

from levada.data.lazy import loaded
from levada.expressions import Environment
from levada.node import (
    Context,
    Data,
    Effect,
    Example,
    Expression,
    Failure,
    Iteration,
    Node,
    Outputs,
    PositiveInt,
    PythonCode,
    Sees,
)
from levada.node.context import Body
from levada.nodes._passes import ITEM, Tally, as_items

ItemExpression = Annotated[Expression, Sees(("item", "index"))]


class Loop(Node, type="loop", effect="pure"):
    """Do something for each item, or again and again until a condition holds.

    The body is written under the step's own `steps` and `output`. It sees `item`, `index` and the steps outside, and
    each pass through it is journaled. A table is streamed. For a body of one expression, use `body_expression`;
    for one in Python, `body_code`.
    """

    body_expression: ItemExpression | None = None
    """The result for an item, in place of a body."""
    body_code: PythonCode | None = None
    """Trusted Python that defines `run(item)` or `run(item, index)`, in place of a body. It is called as
    `python_function` calls its code."""
    pure: bool = False
    """`body_code` has no side effects, so no item waits for the disk."""
    until: ItemExpression | None = None
    """For a loop without an input: tested after each pass, with its result as `item` and the passes so far as `index`.
    The body sees the last result as `item`, at first null."""
    item_variable: str = "item"
    """Another name for `item`, so that an inner loop can see an outer one's."""
    concurrency: PositiveInt = 1
    """The most items at once. Results keep their order."""
    continue_on_error: bool = False
    """Go on past an item that fails."""
    collect_results: bool = True
    """If false, `out` is null."""
    max_iterations: PositiveInt | None = None
    """More than this is an error."""

    ports = {
        "out": "The results in the order of the items, null for one that failed.",
        "done": "Rows `{index, item, output}`.",
        "failed": "Rows `{index, item, error}`.",
        "summary": "`{total, failed}`.",
    }

    @classmethod
    def body_names(cls, config: Mapping[str, Any]) -> tuple[str, str]:
        return str(config.get("item_variable", "item")), "index"

    @classmethod
    def check_step(cls, config: Mapping[str, Any], inputs: int, has_body: bool) -> None:
        if has_body + ("body_expression" in config) + ("body_code" in config) != 1:
            raise ValueError('needs either "steps" or the setting "body_expression" or "body_code"')
        if "body_code" in config:
            from levada.workers import UserCode

            UserCode.check(config["body_code"], setting="body_code")
        if bool(inputs) == ("until" in config):
            raise ValueError('needs either items, under "from", or the setting "until"')
        if not cls.body_names(config)[0].isidentifier() or cls.body_names(config)[0] == "index":
            raise ValueError('needs "item_variable" to be a name of its own')

    @classmethod
    def cluster_work(cls, config: Mapping[str, Any]) -> str | None:
        if "body_code" not in config:
            return None
        from levada.nodes._calls import function_work

        return function_work("each item runs Python", config["body_code"])

    def step_effect(self) -> Effect:
        return "pure" if self.body_code is None or self.pure else "write"

    async def run(self, context: Context, items: Data = None) -> Outputs:
        tally = Tally(context, ITEM, self.collect_results)
        if self.until:
            await self._repeat(self.until, context, tally)
        else:
            await self._go_through(as_items(items, "a loop"), context, tally)
        return await tally.outputs()

    async def _body(self, context: Context) -> Body:
        if self.body_code is None:
            return await context.body(self.continue_on_error)
        from levada.nodes._code_body import CodeBody

        return CodeBody(context, self.body_code, ITEM, keep_going=self.continue_on_error, is_pure=self.pure)

    async def _go_through(self, items: Sequence[Any], context: Context, tally: Tally) -> None:
        if self.max_iterations and (total := await context.in_thread(lambda: len(items))) > self.max_iterations:
            raise Failure(f"there are {total:,} items, and max_iterations is {self.max_iterations:,}", "limit_exceeded")
        if self.body_expression is None:
            body = await self._body(context)
            await body.for_each(items, self.concurrency, tally.take)
            return
        inline = _Inline(self, self.body_expression, context)

        def go_through() -> None:
            for index, item in enumerate(items):
                if not index % 1000:
                    context.checkpoint()
                tally.take(index, item, inline.now(index, item))

        await context.in_thread(go_through)

    async def _repeat(self, until: Expression, context: Context, tally: Tally) -> None:
        inline = self.body_expression and _Inline(self, self.body_expression, context)
        body = inline or await self._body(context)
        item = None
        for index in count():
            if context.halted:
                raise asyncio.CancelledError
            if index == self.max_iterations:
                raise Failure(f'"until" still does not hold after max_iterations, {index:,}', "limit_exceeded")
            iteration = await body.run(index, item)
            tally.take(index, item, iteration)
            item = iteration.output
            holds = until.bind(_At(context, iteration.ended_at), self.item_variable, "index")
            if await context.in_thread(lambda: holds(item, index + 1)):  # noqa: B023
                return

    examples = [
        Example({"body_expression": "item.amount * 2"}, given=[{"amount": 1}, {"amount": 4}], out=[2, 8]),
        Example(
            {"body_expression": "10 / item", "continue_on_error": True},
            given=[5, 0],
            out=[2, None],
            ports={"summary": {"total": 2, "failed": 1}},
        ),
        Example({"body_expression": "default(item, 1) * 3", "until": "item > 20"}, out=[3, 9, 27]),
        Example(
            {"body_code": "def run(item, index):\n    return item * index"}, given=["a", "b", "c"], out=["", "b", "cc"]
        ),
    ]


class _Inline:
    """A body of one expression. It has no effects, so its passes need no journal."""

    def __init__(self, loop: Loop, expression: Expression, context: Context) -> None:
        self._evaluate = expression.bind(context, loop.item_variable, "index")
        self._keep_going = loop.continue_on_error
        self._context = context

    def now(self, index: int, item: Any) -> Iteration:
        try:
            return Iteration(loaded(self._evaluate(item, index)), None, time())
        except Failure as failure:
            if not self._keep_going or failure.step:
                failure.message = f"item {index}: {failure.message}"
                raise
            return Iteration(None, {"step": None, "code": failure.code, "message": failure.message}, time())

    async def run(self, index: int, item: Any) -> Iteration:
        return await self._context.in_thread(lambda: self.now(index, item))


class _At(Environment):
    """A step's names at another time: `now()` in `until` is when the pass ended, which a resume sees unchanged."""

    def __init__(self, context: Context, moment: float) -> None:
        self.lookup, self.entropy, self.secret = context.lookup, context.entropy, context.secret  # type: ignore[method-assign]
        self._moment = moment

    def now(self) -> datetime:
        return datetime.fromtimestamp(self._moment, UTC)
