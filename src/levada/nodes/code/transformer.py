from levada import streams
from levada.node import Example
from levada.nodes.code._stream import TravellingNode


class Transformer(TravellingNode, type="transformer", effect="pure", streams="passes"):
    """Replace each item of a stream, table or list with the result of `transform(item)`."""

    kind = streams.Transformer
    one_of = ("code", "import_path")

    examples = [
        Example(
            {"code": "def transform(name):\n    return name.title()", "input_key": "name"},
            given=[{"name": "faro"}, {"name": "porto"}],
            out=["Faro", "Porto"],
        )
    ]
