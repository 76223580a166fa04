from levada import streams
from levada.node import Context, Data, Example, PositiveInt
from levada.nodes.code._stream import TakingNode
from levada.streams.stage import Stage


class Bulker(TakingNode, type="bulker", effect="pure", streams="passes"):
    """Gather the items of a stream into lists. The last may be shorter."""

    kind = streams.Bulker

    size: PositiveInt
    """How many items a list holds."""

    def run(self, items: Data, context: Context) -> Stage:
        return super().run(items, context)._replace(size=self.size)

    examples = [Example({"size": 2}, given=[1, 2, 3], out=[[1, 2], [3]])]
