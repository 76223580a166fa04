from levada.data.lazy import Lazy
from levada.data.values import as_text
from levada.node import Context, Data, Example, Level, Node

LONGEST_SHOWN_INPUT = 2000


class Log(Node, type="log", effect="pure", quick=True):
    """Add a line to the run's log, and pass the input on."""

    message: Data = None
    """By default, the start of the input."""
    level: Level = "info"

    def run(self, context: Context, data: Data = None) -> Data:
        context.log(_start_of(data) if self.message is None else as_text(self.message), self.level)
        return data

    examples = [Example({"message": "Order {{ data.id }} is in"}, given={"id": 7}, out={"id": 7})]


def _start_of(data: Data) -> str:
    if isinstance(data, list | Lazy) and len(data) > 10:
        return f"{len(data):,} items, starting with {_start_of(list(data[:10]))}"
    text = as_text(data)
    return text if len(text) <= LONGEST_SHOWN_INPUT else f"{text[:LONGEST_SHOWN_INPUT]}..."
