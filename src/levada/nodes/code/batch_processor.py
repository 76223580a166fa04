from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

from levada.node import Context, Data, Duration, Effect, Example, Iteration, Node, Outputs, PositiveInt, PythonCode
from levada.nodes._calls import function_work
from levada.nodes._code_body import CodeBody
from levada.nodes._passes import Tally, Unit, as_items
from levada.workers import UserCode

_BATCH = Unit("batch", "batch_number", 1)


class BatchProcessor(Node, type="batch_processor"):
    """Call your own Python for a batch of items at a time. A table is streamed.

    Each batch is journaled, so a retry or a resume repeats none that has finished. The code is trusted, and is called
    as `python_function` calls its own.
    """

    batch_size: PositiveInt = 100
    """Items in a batch; the last may have fewer."""
    batch_code: PythonCode | None = None
    """Python that defines `run(batch, batch_number)`, counting from 1. Without it, a batch is its own result."""
    max_concurrent: PositiveInt = 1
    """The most batches at once. Results keep their order."""
    delay_seconds: Duration = 0
    """The least time between the starts of two batches, over all runs of the step."""
    continue_on_error: bool = False
    """Go on past a batch that fails."""
    pure: bool = False
    """The code has no side effects, so no batch waits for the disk, and flow tests run it."""
    run_in_main_process: bool = True
    """If false, batches run in worker processes, and so on several cores. Under a timeout they always do."""

    ports = {
        "out": "One result for each batch, null for one that failed.",
        "failed": "Rows `{batch_number, batch, error}`.",
        "summary": "`{total, failed}`, in batches.",
    }

    @classmethod
    def check_step(cls, config: Mapping[str, Any], inputs: int, has_body: bool) -> None:
        UserCode.check(config.get("batch_code"), setting="batch_code")

    @classmethod
    def cluster_work(cls, config: Mapping[str, Any]) -> str | None:
        code = config.get("batch_code")
        return None if code is None else function_work("each batch runs Python", code)

    def step_effect(self) -> Effect:
        return "pure" if self.batch_code is None or self.pure else "write"

    async def run(self, context: Context, items: Data) -> Outputs:
        tally = Tally(context, _BATCH)
        batches = self._batches(as_items(items, "a batch processor"))
        if self.batch_code is None:
            await context.in_thread(lambda: _pass_on(batches, tally, context))
        else:
            body = CodeBody(
                context,
                self.batch_code,
                _BATCH,
                keep_going=self.continue_on_error,
                is_pure=self.pure,
                in_main_process=self.run_in_main_process,
                delay=self.delay_seconds,
            )
            await body.for_each(batches, self.max_concurrent, tally.take, ahead=1)
        return await tally.outputs()

    def _batches(self, items: Iterable[Any]) -> Iterator[list[Any]]:
        rest = iter(items)
        while batch := list(islice(rest, self.batch_size)):
            yield batch

    examples = [
        Example(
            {"batch_size": 2, "batch_code": "def run(batch, batch_number):\n    return sum(batch)"},
            given=[5, 6, 7],
            out=[11, 7],
            ports={"summary": {"total": 2, "failed": 0}},
        ),
        Example({"batch_size": 2}, given=["a", "b", "c"], out=[["a", "b"], ["c"]]),
    ]


def _pass_on(batches: Iterable[list[Any]], tally: Tally, context: Context) -> None:
    for index, batch in enumerate(batches):
        context.checkpoint()
        tally.take(index, batch, Iteration(batch, None, 0))
