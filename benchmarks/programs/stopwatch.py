"""Timing work that is done once."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def stopwatch() -> Iterator[None]:
    started = time.perf_counter()
    yield
    print(json.dumps({"seconds": time.perf_counter() - started}))
