"""The memory that a process's queries share, and the queue for it."""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from levada.data.work import current_work
from levada.problems import Failure

Weight = Literal["light", "heavy", "alone"]
"""A query streams its rows, or holds them, or needs all the memory there is."""

MIN_LIMIT = 64 * 10**6
_FREE_SHARE = 0.5
_LIGHT_SHARE = 200 * 10**6
_HEAVY_SHARE = 2 * 10**9
_PATIENCE = 0.05
"""Seconds between looks at whether a wait was cancelled."""
_SIZE = re.compile(r"([0-9]*\.?[0-9]+) *([KMGT])(I?)B?")
_CGROUPS = Path("/sys/fs/cgroup")


def memory_limit() -> int:
    """In bytes: `LEVADA_MEMORY_LIMIT`, or a share of what is free."""
    text = os.environ.get("LEVADA_MEMORY_LIMIT", "").strip()
    if not text:
        return max(MIN_LIMIT, int(min(_ceilings()) * _FREE_SHARE))
    size = _SIZE.fullmatch(text.upper())
    limit = int(float(size[1]) * (1024 if size[3] else 1000) ** ("KMGT".index(size[2]) + 1)) if size else 0
    if limit < MIN_LIMIT:
        raise Failure(
            f'LEVADA_MEMORY_LIMIT is "{text}"; set it to a size of at least 64MB, such as 512MB or 4GB',
            "invalid_config",
        )
    return limit


def _ceilings() -> Iterator[int]:
    """The machine's memory, what is free of it, and the limit of each control group that this process is in."""
    yield os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    for kilobytes in re.findall(r"MemAvailable: *(\d+)", _text_of(Path("/proc/meminfo"))):
        yield int(kilobytes) * 1024
    for version_1, group in re.findall(r"^\d+:(memory)?:/(.*)", _text_of(Path("/proc/self/cgroup")), re.MULTILINE):
        for folder in (Path(group), *Path(group).parents):
            limit = _text_of(_CGROUPS / version_1 / folder / ("memory.limit_in_bytes" if version_1 else "memory.max"))
            if limit.isdigit():
                yield int(limit)


def _text_of(path: Path) -> str:
    with suppress(OSError):
        return path.read_text().strip()
    return ""


class Budget:
    """Lets in as many queries as fit. Light ones have places of their own, so they never wait for a long sort."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self._places = {"light": max(1, limit // _LIGHT_SHARE), "heavy": max(1, limit // _HEAVY_SHARE)}
        self._tickets: list[tuple[Weight, object]] = []
        """Of the queries that run and those that wait, in order of arrival."""
        self._changed = threading.Condition()

    def share(self, weight: Weight) -> int:
        """The bytes that go with a place."""
        return self.limit if weight == "alone" else self.limit // self._places[weight]

    @contextmanager
    def place(self, weight: Weight) -> Iterator[None]:
        """Wait for a turn. Whoever holds a place must not wait for another query."""
        work = current_work()
        ticket = (weight, object())
        try:
            with self._changed:
                self._tickets.append(ticket)
                while not self._admits(ticket):
                    work.checkpoint()
                    self._changed.wait(_PATIENCE)
            yield
        finally:
            with self._changed:
                self._tickets.remove(ticket)
                self._changed.notify_all()

    def _admits(self, ticket: tuple[Weight, object]) -> bool:
        weight = ticket[0]
        ahead = [other for other, _ in self._tickets[: self._tickets.index(ticket)]]
        if weight == "alone":
            return not ahead
        return "alone" not in ahead and ahead.count(weight) < self._places[weight]


@contextmanager
def holding(lock: "threading.RLock") -> Iterator[None]:
    """Take a lock that may be held for as long as a query runs. The wait can be cancelled."""
    while not lock.acquire(timeout=_PATIENCE):
        current_work().checkpoint()
    try:
        yield
    finally:
        lock.release()
