"""What the nodes that go through items share: their input, and the tally of their results."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from levada.data.items import Collector
from levada.data.lazy import Lazy
from levada.data.values import kind_of
from levada.node import Context, Failure, Iteration, Outputs


class Unit(NamedTuple):
    """What one pass takes, and how passes are counted for users."""

    name: str
    counter: str
    first: int

    def at(self, index: int) -> str:
        return f"{self.name} {index + self.first}"


ITEM = Unit("item", "index", 0)


def as_items(given: Any, taker: str) -> Sequence[Any]:
    if isinstance(given, list | Lazy):
        return given
    if isinstance(given, dict):
        return [given]
    raise Failure(f"{taker} needs a list, a table or one object to go through, not {kind_of(given)}")


class Tally:
    """The results so far, for the ports that something reads."""

    def __init__(self, context: Context, unit: Unit, collects: bool = True) -> None:
        self._context = context
        self._unit = unit
        wanted = [port for port in ("out", "done", "failed") if context.wants(port) and (collects or port != "out")]
        self._lists: dict[str, Collector] = {port: context.collector() for port in wanted}
        self._total = self._failed = 0
        self._first_failure = ""

    def take(self, index: int, item: Any, iteration: Iteration) -> None:
        self._total += 1
        lists, unit = self._lists, self._unit
        if "out" in lists:
            lists["out"].append(iteration.output)
        if iteration.error is None:
            if "done" in lists:
                lists["done"].append({unit.counter: index + unit.first, unit.name: item, "output": iteration.output})
            return
        self._failed += 1
        self._first_failure = self._first_failure or f"{unit.at(index)}: {iteration.error['message']}"
        if "failed" in lists:
            lists["failed"].append({unit.counter: index + unit.first, unit.name: item, "error": iteration.error})

    async def outputs(self) -> Outputs:
        context = self._context
        if self._failed:
            context.pass_over_failure()
            context.log(f"{self._failed:,} of {self._total:,} failed, first {self._first_failure}", "warning")
        outputs = Outputs(out=None, summary={"total": self._total, "failed": self._failed})
        for port, results in self._lists.items():
            outputs[port] = results.finish() if results.is_short else await context.in_thread(results.finish)
        return outputs
