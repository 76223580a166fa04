from levada import streams
from levada.node import Example
from levada.nodes.code._stream import SpreadingNode


class DeBulker(SpreadingNode, type="debulker", effect="pure", streams="passes"):
    """Pass on each item of each collection in a stream; with code, of the collection that `debulk(item)` gives."""

    kind = streams.DeBulker

    examples = [Example({}, given=[[1, 2], [], [3]], out=[1, 2, 3])]
