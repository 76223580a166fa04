"""Journals as they were last read for showing. A person looks at one run many times, and a long one is slow to read."""

import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

from levada.store.history import History
from levada.store.store import Store

H = TypeVar("H", bound=History)

MOST_KEPT = 4
KEPT_SECONDS = 60
SLOW_SECONDS = 0.02
"""A reading that takes less processor time is not worth the memory."""

_kept: dict[tuple[Store, str, str], tuple[Any, threading.Timer]] = {}
_changing = threading.Lock()


def reading(store: Store, run_id: str, view: str, read: Callable[[], H]) -> H:
    """What `read` gives, or gave for this `view` while the journal was as it is. Threads share it: change nothing."""
    key = store, run_id, view
    kept: H | None = _kept.get(key, (None,))[0]
    if kept and not any(store.runs.journal(run_id, kept.position)):
        return kept
    started = time.thread_time()
    history = read()
    if kept or time.thread_time() - started > SLOW_SECONDS:
        _keep(key, history)
    return history


def _keep(key: tuple[Store, str, str], history: History) -> None:
    expiry = threading.Timer(KEPT_SECONDS, _kept.pop, (key, None))
    expiry.daemon = True
    with _changing:
        for old in [key, *[other for other in list(_kept) if other != key][: 1 - MOST_KEPT]]:
            if dropped := _kept.pop(old, None):
                dropped[1].cancel()
        _kept[key] = history, expiry
        expiry.start()
