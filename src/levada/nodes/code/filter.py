from levada import streams
from levada.node import Example
from levada.nodes.code._stream import TravellingNode


class Filter(TravellingNode, type="filter", effect="pure", streams="passes"):
    """Drop the items for which `filter(item)` gives `None` or `False`, and keep the others unchanged."""

    kind = streams.Filter
    one_of = ("code", "import_path")

    examples = [Example({"code": "def filter(n):\n    return n % 2 == 0"}, given=[0, 1, 2], out=[0, 2])]
