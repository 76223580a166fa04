"""Where a segment runs. A host takes one call at a time: `submit`, and then `result`."""

from typing import TYPE_CHECKING, Any, Protocol

from levada.problems import Failure
from levada.streams.segment import Report, Segment

if TYPE_CHECKING:
    from levada.cluster.leases import Lease
    from levada.workers import Worker


class Host(Protocol):
    has_segment: bool
    """The segment has reached it, and has not been lost in a crash."""

    def submit(self, method: str, *arguments: Any) -> None: ...

    def result(self) -> Report: ...


class MainHost:
    has_segment = False

    def __init__(self, segment: Segment) -> None:
        self._segment = segment

    def submit(self, method: str, *arguments: Any) -> None:
        self._call = method, arguments

    def result(self) -> Report:
        self.has_segment = True
        method, arguments = self._call
        report: Report = getattr(self._segment, method)(*arguments)
        return report


class WorkerHost:
    has_segment = False

    def __init__(self, segment: Segment, worker: "Worker | Lease") -> None:
        self._segment = segment
        self._worker = worker

    def submit(self, method: str, *arguments: Any) -> None:
        if method == "start":
            self._worker.submit(_start, self._segment)
        else:
            self._worker.submit(_call, method, *arguments)

    def result(self) -> Report:
        try:
            report: Report = self._worker.result()
        except Failure as failure:
            self.has_segment &= failure.code not in ("worker_crashed", "cluster_unavailable")
            raise
        self.has_segment = True
        return report


_hosted: list[Segment] = []
"""In a worker: the segment that it runs, from `start` to `finalize`."""


def _start(segment: Segment) -> Report:
    _hosted[:] = [segment]
    return segment.start()


def _call(method: str, *arguments: Any) -> Report:
    segment = _hosted.pop() if method == "finalize" else _hosted[0]
    report: Report = getattr(segment, method)(*arguments)
    return report
