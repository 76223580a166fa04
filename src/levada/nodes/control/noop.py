from levada.node import Data, Example, Node


class Noop(Node, type="noop", effect="pure", quick=True):
    """Pass the input on: a placeholder, or a name for a value."""

    def run(self, data: Data = None) -> Data:
        return data

    examples = [Example({}, given={"id": 7}, out={"id": 7})]
