"""How a Python or JavaScript module names an output: by its name, by its position, or as "out" for the first."""

from collections.abc import Sequence

from levada.packages.module import Wire
from levada.problems import suggest


def output_position(port: object, outputs: Sequence[Wire]) -> int:
    names = [wire.name for wire in outputs]
    if port in names:
        return names.index(str(port))
    if port == "out" and names:
        return 0
    if type(port) is int and 0 <= port < len(names):
        return port
    raise LookupError(f'the node has no output "{port}"; {suggest(str(port), names, "outputs")}')
