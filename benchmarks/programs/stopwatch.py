"""Timing work that is done once."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def stopwatch() -> Iterator[dict[str, object]]:
    """What is put in the dict is printed with the time."""
    printed: dict[str, object] = {}
    started = time.perf_counter()
    yield printed
    print(json.dumps({"seconds": time.perf_counter() - started, **printed}))
