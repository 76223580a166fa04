from typing import Any

from levada import streams
from levada.node import Context, Example
from levada.nodes.code._stream import StreamNode
from levada.streams.stage import Stage


class Extractor(StreamNode, type="extractor", effect="read", streams="gives"):
    """Start a stream with the items that `extract()` yields. If that has a parameter, it gets the step's input."""

    kind = streams.Extractor
    one_of = ("code", "import_path")

    def run(self, context: Context, given: Any = None) -> Stage:
        return self._stage(given, context)

    examples = [Example({"code": "def extract(last):\n    yield from range(last)"}, given=3, out=[0, 1, 2])]
