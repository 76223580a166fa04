"""One attempt at a tree of stages, driven by one thread."""

import time
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, suppress
from itertools import count, islice
from typing import TYPE_CHECKING, Any

from levada.data import codec
from levada.data.lazy import Lazy
from levada.data.table import Table
from levada.data.values import kind_of
from levada.data.work import Cancelled, current_work
from levada.problems import Failure
from levada.streams.checkpoints import Checkpoints
from levada.streams.classes import Extractor, Loader
from levada.streams.context import Context
from levada.streams.hosts import MainHost, WorkerHost
from levada.streams.items import copied, shown
from levada.streams.segment import Fault, Report, Segment
from levada.streams.stage import Stage, fuse
from levada.streams.station import Station
from levada.streams.tally import Tally
from levada.workers import lease_blocking, printing

if TYPE_CHECKING:
    from levada.cluster.leases import Lease
    from levada.workers import Worker

BUCKET_SECONDS = 0.1
"""Buckets that take longer are made smaller, so that counts, checkpoints and other processes never wait long."""
REMOTE_BUCKET_SECONDS = 1
"""The same on a cluster, where the trip takes its time however small the bucket is."""


class Stream:
    def __init__(self, stages: Sequence[Stage], contexts: Mapping[str, Context]) -> None:
        """The first stage is the root, and each other comes after its parent. `contexts` are by path."""
        self._root = root = stages[0]
        self._stages = [stage if stage.kind is Extractor else stage._replace(input=None) for stage in stages]
        self._contexts = contexts
        self._checkpoints = Checkpoints(stages, contexts[root.path])
        self._spools = {stage.path: contexts[stage.path].collector() for stage in stages if stage.is_spooled}
        self._stations = {segment[0].path: Station(segment, self._pass_on) for segment in fuse(self._stages)}
        self._asked: dict[int, int] = {}
        """How many items the extractor was asked for, in each bucket that is under way."""
        self._is_dry = False
        self.tallies = {stage.path: Tally(stage.kind) for stage in stages}

    def run(self) -> dict[str, Any]:
        """Blocks. Gives each stage's `out`. A failure has the path of the stage at fault as its `step`."""
        context = self._contexts[self._root.path]
        # Users' code may have effects even where the tree has no loader.
        context.block_on(context.commit())
        with printing(context.log), ExitStack() as leases:
            try:
                self._start(leases)
                self._extract() if self._root.kind is Extractor else self._read()
                for station in self._stations.values():
                    station.send_to_all("push", [], True)
                    station.drain()
            except BaseException:
                with suppress(Failure):
                    self._checkpoints.save()
                self._warn_of(self._finalize())
                raise
            if failures := self._finalize():
                self._warn_of(failures[1:])
                raise failures[0]
        self._checkpoints.clear()
        return {stage.path: self._out(stage) for stage in self._stages}

    def _start(self, leases: ExitStack) -> None:
        for station in self._stations.values():
            paths = {stage.path for stage in station.stages}
            outlets = {path: path for path in self._spools if path in paths}
            outlets |= {path: by for path, other in self._stations.items() if (by := other.head.parent or "") in paths}
            segment = Segment(station.stages, outlets, self._checkpoints.last)
            if not station.head.workers:
                station.idle.append(MainHost(segment))
            for _ in range(station.head.workers):
                station.idle.append(WorkerHost(segment, leases.enter_context(self._lease(station.head))))
            station.send_to_all("start")
            if not station.head.workers:
                station.drain()
        for station in self._stations.values():
            station.drain()

    def _lease(self, stage: Stage) -> "AbstractContextManager[Worker | Lease]":
        context = self._contexts[stage.path]
        if stage.is_remote and context.cluster:
            from levada.cluster.leases import lease_on

            return lease_on(context.cluster, context.folder, context.log)
        return lease_blocking(context.log)

    def _bucket_sizes(self) -> Iterator[tuple[int, int]]:
        """Each bucket's number and size."""
        size = 1
        longest = REMOTE_BUCKET_SECONDS if any(stage.is_remote for stage in self._stages) else BUCKET_SECONDS
        for number in count(1):
            current_work().checkpoint()
            started = time.monotonic()
            yield number, size
            is_slow = time.monotonic() - started > longest
            size = max(1, size // 2) if is_slow else min(size * 2, self._root.bucket_size)

    def _extract(self) -> None:
        for number, size in self._bucket_sizes():
            self._asked[number] = size
            self._stations[self._root.path].send(number, "pull", size)
            if self._is_dry:
                return

    def _read(self) -> None:
        given = self._root.input
        if not isinstance(given, list | dict | Lazy):
            message = f"the input must be a stream, a table, a list or one record, not {kind_of(given)}"
            raise Failure(message, step=self._root.path)
        with closing(_own_items([given] if isinstance(given, dict) else given)) as items:
            for number, size in self._bucket_sizes():
                if not (bucket := list(islice(items, size))):
                    return
                self._stations[self._root.path].feed(bucket, number)

    def _pass_on(self, station: Station, mark: int, report: Report) -> None:
        for path, taken in report.taken.items():
            self.tallies[path].add(taken, report.given.get(path, 0))
        if report.fault:
            raise self._failure_of(report.fault)
        if not report.taken:
            return
        if (asked := self._asked.pop(mark, None) if station.head.kind is Extractor else None) is not None:
            self._is_dry |= report.taken[station.head.path] < asked
        self._checkpoints.advance(station.stages, mark, report)
        for path, items in report.outlets.items():
            if any(stage.path == path for stage in station.stages):
                self._spool(path, items)
            else:
                onward = self._stations[path]
                onward.feed(items, self._checkpoints.marks[onward.head.parent or ""])

    def _spool(self, path: str, items: list[Any]) -> None:
        try:
            values = codec.decode(codec.encode(items))
        except (Failure, ValueError):
            raise self._no_value(path, items) from None
        for value in values:
            self._spools[path].append(value)

    def _no_value(self, path: str, items: list[Any]) -> Failure:
        where, reason = "an item", "it is nested too deeply"
        for position, item in enumerate(items, self.tallies[path].given - len(items)):
            try:
                codec.encode(item)
            except (Failure, ValueError) as error:
                where, reason = f"item {position} ({shown(item)})", str(error)
                break
        return Failure(f"{where} leaves the stream, and so must be a value: {reason}", step=path)

    def _failure_of(self, fault: Fault) -> Failure:
        failure = fault.failure
        failure.step = fault.path
        if fault.item is not None:
            failure.message = f"item {self.tallies[fault.path].taken - 1} ({fault.item}): {failure.message}"
        return failure

    def _finalize(self) -> list[Failure]:
        failures = []
        for station in self._stations.values():
            with suppress(Cancelled):
                for outcome in station.finalize():
                    if isinstance(outcome, Failure):
                        failures.append(outcome)
                    elif outcome.fault:
                        failures.append(self._failure_of(outcome.fault))
        return failures

    def _warn_of(self, failures: list[Failure]) -> None:
        """They came on top of the one that is raised."""
        for failure in failures:
            self._contexts[failure.step or self._root.path].log(f"also failed: {failure.message}", "warning")

    def _out(self, stage: Stage) -> Any:
        if stage.kind is Loader:
            return {"rows": self._checkpoints.taken_before.get(stage.path, 0) + self.tallies[stage.path].taken}
        return self._spools[stage.path].finish() if stage.is_spooled else None


def _own_items(given: Sequence[Any]) -> Generator[Any, None, None]:
    """Other steps read the same list, but a table makes its records anew for each reader."""
    yield from given if isinstance(given, Table) else map(copied, given)
