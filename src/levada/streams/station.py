"""A segment with its hosts. Each host has at most one bucket, so a slow one holds back all that feeds it."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from levada.problems import Failure, listing
from levada.streams.hosts import Host
from levada.streams.segment import Report
from levada.streams.stage import Stage


class Station:
    def __init__(self, stages: Sequence[Stage], pass_on: "Callable[[Station, int, Report], None]") -> None:
        """`pass_on` gets each report and its bucket's mark, in the order in which the buckets were sent."""
        self.stages = stages
        self.head = stages[0]
        self.idle: deque[Host] = deque()
        self._busy: deque[tuple[Host, int]] = deque()
        self._pass_on = pass_on
        self._mark = 0

    def feed(self, items: list[Any], mark: int) -> None:
        """Share items among the hosts. An empty list is sent too, as it bears a mark."""
        size = max(1, min(self.head.bucket_size, -(-len(items) // max(1, self.head.workers))))
        for start in range(0, len(items) or 1, size):
            self.send(mark if start + size >= len(items) else self._mark, "push", items[start : start + size])

    def send(self, mark: int, method: str, *arguments: Any) -> None:
        # The host gets its next bucket before its last is passed on, so that it works meanwhile.
        done = None if self.idle else self._collect()
        self._submit(mark, method, *arguments)
        if done:
            self._pass_on(self, *done)
        if not self.head.workers:
            self.drain()

    def send_to_all(self, method: str, *arguments: Any) -> None:
        self.drain()
        while self.idle:
            self._submit(self._mark, method, *arguments)

    def drain(self) -> None:
        while self._busy:
            self._pass_on(self, *self._collect())

    def finalize(self) -> Iterator[Failure | Report]:
        """Gives what became of each host that has something to finalize. Buckets under way are dropped."""
        while self._busy:
            with suppress(Failure):
                self._collect()
        for host in self.idle:
            try:
                with self._blamed():
                    if host.has_segment:
                        host.submit("finalize")
                        yield host.result()
            except Failure as failure:
                yield failure

    def _submit(self, mark: int, method: str, *arguments: Any) -> None:
        with self._blamed():
            self.idle[0].submit(method, *arguments)
        self._busy.append((self.idle.popleft(), mark))
        self._mark = mark

    def _collect(self) -> tuple[int, Report]:
        host, mark = self._busy.popleft()
        self.idle.append(host)
        with self._blamed():
            return mark, host.result()

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        try:
            yield
        except Failure as failure:
            failure.step = failure.step or self.head.path
            if fused := [stage.path for stage in self.stages[1:]]:
                failure.message += f" (in this step, or in the same loop: {listing(fused)})"
            raise
