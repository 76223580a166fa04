from levada import streams
from levada.node import Example
from levada.nodes.code._stream import SpreadingNode


class Loader(SpreadingNode, type="loader", effect="write", streams="takes"):
    """End a stream: call `load(item)` for each item, at least once."""

    kind = streams.Loader
    one_of = ("code", "import_path")
    ports = {"out": "`{rows}`: how many items it loaded"}

    examples = [Example({"code": "def load(item):\n    print(item)"}, given=["a", "b"], out={"rows": 2})]
