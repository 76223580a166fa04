"""Neighbouring stages that run as one loop, in the main process or in a worker. Users' code is called only here."""

import asyncio
import inspect
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from levada.data.values import as_text
from levada.data.work import Cancelled, current_work
from levada.problems import Failure
from levada.streams.awaiting import Awaiter
from levada.streams.classes import Bulker, Extraction, Extractor, StreamStep, extraction
from levada.streams.items import copied, members, part_of, shown
from levada.streams.loop import Loop
from levada.streams.stage import Stage
from levada.workers import user_failure

_USERS_ERRORS = (Exception, SystemExit, asyncio.CancelledError)


class Fault(NamedTuple):
    path: str
    failure: Failure
    item: str | None = None
    """How the item at fault is shown. It is the last that the stage took."""


class Report(NamedTuple):
    """What one call of a segment has done. Stages are named by path."""

    taken: dict[str, int] = {}
    given: dict[str, int] = {}
    holding: frozenset[str] = frozenset()
    """Bulkers that are left with part of a bulk."""
    outlets: dict[str, list[Any]] = {}
    checkpoint: Any = None
    fault: Fault | None = None


class Segment:
    def __init__(self, stages: Sequence[Stage], outlets: Mapping[str, str], checkpoint: Any) -> None:
        self._stages = stages
        self._outlets = outlets
        self._checkpoint = checkpoint
        self._started: list[tuple[str, Any]] = []
        self._source: Iterator[Any] = iter(())
        self._extract: Callable[[], Any] | None = None
        """Until it has been called."""

    def start(self) -> Report:
        self._awaiter = Awaiter()
        self._numbers: list[int] = []
        used = Cancelled, copied, members, part_of, self._awaiter.finished, self._awaiter.keeps
        self._names: dict[str, Any] = {each.__name__: each for each in used}
        for at, stage in enumerate(self._stages):
            try:
                self._start(at, stage)
            except _USERS_ERRORS as error:
                return Report(fault=Fault(stage.path, _as_failure(error)))
        keyed = [self._names[f"key{at}"] is not None for at in range(len(self._stages))]
        self._loop = Loop(self._stages, self._outlets, keyed)
        exec(self._loop.compiled(), self._names)
        return Report()

    def _start(self, at: int, stage: Stage) -> None:
        doer, function = _doer_of(stage)
        if isinstance(doer, StreamStep) and stage.code and stage.code.given is not doer:
            _refuse_unused_settings(doer, stage)
        work = function and self._awaiter.plain(function)
        self._names[f"work{at}"] = work
        self._names[f"key{at}"] = stage.input_key or getattr(doer, "input_key", None)
        if stage.kind is Bulker:
            self._names |= {f"bulk{at}": [], f"size{at}": stage.size}
        if function and work and stage.kind is Extractor:
            self._extraction = Extraction(doer, self._checkpoint)
            extraction.set(self._extraction)
            self._extract = (lambda: work(copied(stage.input))) if _takes(function, stage.input) else work
        self._hook(doer, "start")
        self._started.append((stage.path, doer))

    def _hook(self, doer: Any, name: str) -> None:
        """An object may well keep a number or a date as its `start`, which then hides the method."""
        if callable(hook := getattr(doer, name, None)):
            self._awaiter.finished(hook())
        elif callable(hook := getattr(type(doer), name, None)):
            self._awaiter.finished(hook(doer))

    def pull(self, count: int) -> Report:
        """Have the extractor give so many items. If it gives fewer, it has no more."""
        path = self._stages[0].path
        if self._extract:
            try:
                self._source, self._extract = members(self._awaiter.source(self._extract())), None
            except _USERS_ERRORS as error:
                return Report(fault=Fault(path, _as_failure(error)))
        return self._run(self._source, count, False)._replace(checkpoint=self._extraction.offered)

    def push(self, items: list[Any], is_last: bool = False) -> Report:
        """With `is_last`, bulkers give up what they hold."""
        return self._run(items, len(items), is_last)

    def _run(self, items: Iterable[Any], count: int, is_last: bool) -> Report:
        # Numbers made once cost less than counting. Only a cancel leaves the list empty.
        self._numbers += range(len(self._numbers) + 1, count + 2)
        numbers = self._numbers[: count or 1]
        outlets: list[list[Any]] = [[] for _ in self._outlets]
        with current_work().interruptible(numbers.clear):
            try:
                counts = self._names["run"](numbers, items, outlets, is_last)
            except _USERS_ERRORS as error:
                return self._blame(error)
        return self._report(counts)._replace(outlets=dict(zip(self._outlets, outlets, strict=True)))

    def _report(self, counts: Mapping[str, Any]) -> Report:
        paths = [stage.path for stage in self._stages]
        return Report(
            {paths[at]: counts[name] for at, name in self._loop.takes.items()},
            {paths[at]: counts[name] for at, name in self._loop.gives.items()},
            frozenset(paths[at] for at in self._loop.bulkers if self._names[f"bulk{at}"]),
        )

    def _blame(self, error: BaseException) -> Report:
        """The line that the loop had reached tells the stage and the item."""
        trace = error.__traceback__ and error.__traceback__.tb_next
        assert trace
        line, variables = self._loop.lines[trace.tb_lineno - 1], trace.tb_frame.f_locals
        item = shown(variables[line.given.item]) if line.given else None
        return self._report(variables)._replace(fault=Fault(self._stages[line.at].path, _as_failure(error), item))

    def finalize(self) -> Report:
        """Every stage that has started is finalized, whatever becomes of the others."""
        faults = []
        for path, doer in self._started:
            try:
                try:
                    self._close_source()
                finally:
                    self._hook(doer, "finalize")
            except _USERS_ERRORS as error:
                faults.append(Fault(path, _as_failure(error)))
        self._awaiter.close()
        extraction.set(None)
        return Report(fault=faults[0] if faults else None)

    def _close_source(self) -> None:
        if isinstance(self._source, Generator):
            self._source.close()


def _doer_of(stage: Stage) -> tuple[Any, Callable[..., Any] | None]:
    """The object that has the hooks, and the function that does the work."""
    kind, method = stage.kind, stage.kind.method_name
    code = stage.code.load() if stage.code else kind
    doer = code() if isinstance(code, type) else code
    if method and hasattr(doer, method):
        return doer, getattr(doer, method)
    if method and callable(doer) and not isinstance(doer, StreamStep):
        return kind(), doer
    if not method and isinstance(doer, kind):
        return doer, None
    wanted = f'a function, or a class with the method "{method}"' if method else f"a subclass of {kind.__name__}"
    raise Failure(f"its code must be {wanted}, which {type(doer).__name__} is not", "invalid_config")


def _takes(extract: Callable[..., Any], given: Any) -> bool:
    """Null is given only to a parameter that cannot do without."""
    try:
        first, *_ = inspect.signature(extract).parameters.values()
    except ValueError:  # It has none, or is built in and does not say.
        return False
    return given is not None or (first.default is first.empty and first.kind < first.VAR_POSITIONAL)


def _refuse_unused_settings(doer: StreamStep, stage: Stage) -> None:
    """Where a stage runs is settled before its code is loaded, so what the class itself asks for comes too late."""
    is_default = {
        "bucket_size": stage.bucket_size == StreamStep.bucket_size,
        "run_in_main_process": not stage.workers,
        "workers": stage.workers <= 1,
    }
    if unused := [f"{name}: {as_text(value)}" for name, value in doer.as_step()[1].items() if is_default.get(name)]:
        message = f'{type(doer).__name__} has settings of its own; write them under the step\'s "config"'
        raise Failure(f"{message}: {', '.join(unused)}", "invalid_config")


def _as_failure(error: BaseException) -> Failure:
    return error if isinstance(error, Failure) else user_failure(error)
