"""This process's metrics, in Prometheus's text format."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import accumulate

from levada.engine.result import Run
from levada.server.service import Service

BUCKETS = (0.005, 0.025, 0.1, 0.5, 1, 5, 30, 120, 600, 3600, 86400)
_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})


class Metrics:
    """Used on the event loop alone."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._ended = Counter[tuple[str, str]]()
        self._buckets = defaultdict[str, list[int]](lambda: [0] * (len(BUCKETS) + 1))
        self._seconds = defaultdict[str, float](float)
        service.on_stop.append(self._count)

    def _count(self, run: Run) -> None:
        if ended_at := run.ended_at:
            seconds = (ended_at - run.started_at).total_seconds()
            self._ended[run.flow, run.status] += 1
            self._buckets[run.flow][bisect_left(BUCKETS, seconds)] += 1
            self._seconds[run.flow] += seconds

    def page(self) -> str:
        return "".join([*self._totals(), *self._durations(), *self._gauges()])

    def _totals(self) -> Iterator[str]:
        yield _head("runs_total", "counter", "Runs that have ended.")
        # A series that is first seen at 1 shows no increase, which would hide a flow's first failure.
        zeros = {(flow, end): 0 for flow in self._service.library.flows for end in ("succeeded", "failed", "cancelled")}
        for (flow, status), count in (zeros | self._ended).items():
            yield _sample("runs_total", count, flow=flow, status=status)

    def _durations(self) -> Iterator[str]:
        yield _head("run_duration_seconds", "histogram", "From a run's acceptance to its end, waits included.")
        for flow, counts in self._buckets.items():
            for bound, count in zip([*map(str, BUCKETS), "+Inf"], accumulate(counts), strict=True):
                yield _sample("run_duration_seconds_bucket", count, flow=flow, le=bound)
            yield _sample("run_duration_seconds_sum", self._seconds[flow], flow=flow)
            yield _sample("run_duration_seconds_count", sum(counts), flow=flow)

    def _gauges(self) -> Iterator[str]:
        service, flows = self._service, self._service.library.flows
        yield _head("active_runs", "gauge", "Runs that this process is carrying out.")
        active = Counter(run.flow.name for run in service.engine.active.values())
        for name, count in (dict.fromkeys(flows, 0) | active).items():
            yield _sample("active_runs", count, flow=name)
        yield _head("flow_paused", "gauge", "1 while a flow is paused.")
        for name, flow in flows.items():
            yield _sample("flow_paused", int(service.paused(flow) is not None), flow=name)
        yield _head("triggers_held_up", "gauge", "Kafka triggers that cannot read their topics.")
        held_up = Counter(key for key, _ in service.held_up)
        for name, flow in flows.items():
            yield _sample("triggers_held_up", held_up[flow.key], flow=name)
        yield _head("broken_files", "gauge", "Flow files that have problems.")
        yield _sample("broken_files", len(service.library.problems))


def _head(name: str, kind: str, meaning: str) -> str:
    return f"# HELP levada_{name} {meaning}\n# TYPE levada_{name} {kind}\n"


def _sample(name: str, value: float, **labels: str) -> str:
    pairs = ",".join(f'{label}="{text.translate(_ESCAPES)}"' for label, text in labels.items())
    return f"levada_{name}{{{pairs}}} {value}\n" if pairs else f"levada_{name} {value}\n"
