"""The tokens that a run's steps have used."""

import re
from typing import TypedDict

_ITERATION = re.compile(r"/\d+/")


class Usage(TypedDict):
    step: str
    """Within a loop it is `each.ask`, for all iterations together."""
    model: str
    calls: int
    input_tokens: int
    output_tokens: int


class Spending(dict[tuple[str, str], Usage]):
    """By step and model. Calls that were paid for count, though their step failed."""

    def add(self, path: str, model: str, input_tokens: int, output_tokens: int) -> None:
        step = _ITERATION.sub(".", path)
        usage = self.setdefault((step, model), Usage(step=step, model=model, calls=0, input_tokens=0, output_tokens=0))
        usage["calls"] += 1
        usage["input_tokens"] += input_tokens
        usage["output_tokens"] += output_tokens
