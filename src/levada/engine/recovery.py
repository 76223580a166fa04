"""Taking a run up again: after a crash, a wait or a failure, perhaps with a mended flow."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from levada.flow.catalog import pinning
from levada.flow.load import UNBOUND, check_draft, importable_as, load_text, split_python
from levada.flow.model import CheckedFlow, Edge, Graph, Step
from levada.node.reading import Pending
from levada.problems import Failure, Invalid
from levada.store import entries
from levada.store.history import WRITING, History, Verdict
from levada.store.packages import kept_packages
from levada.store.runs import StoredFlow
from levada.store.store import Store

if TYPE_CHECKING:
    from levada.packages.package import Package


class Resumption(NamedTuple):
    """What a person asked of a resume. It holds for the run's children too."""

    latest: bool = False
    verdict: Verdict | None = None


_remembered: dict[str, CheckedFlow] = {}


def remember(flow: CheckedFlow) -> None:
    """Keep a flow that Python wrote, so that this process can resume its runs with the very same objects."""
    _remembered[flow.digest] = flow


def held_here(flow: CheckedFlow, store: Store) -> CheckedFlow:
    """A flow that cannot be imported is stored with, for its text, the name of the process that has it."""
    return flow._replace(text=store.owners.me) if flow.path.name.endswith(UNBOUND) else flow


def stored_flow(store: Store, digest: str) -> CheckedFlow:
    if digest in _remembered:
        return _remembered[digest]
    stored = store.runs.flow(digest)
    if stored is None:
        raise Invalid(f'no flow with the version "{digest}" has run here')
    in_python = split_python(stored.path)
    packages = tuple(_package(name, content) for name, content in kept_packages(store.database, digest))
    with pinning(packages):
        if in_python:
            return _made_again(store, stored, *in_python)._replace(digest=digest)
        # The trust in a package may have been taken back since the flow was last loaded.
        return load_text(stored.text, Path(stored.path)) if packages else _loaded(stored)


@lru_cache(maxsize=16)
def _package(name: str, content: bytes) -> "Package":
    from levada.packages.package import from_content

    return from_content(name, content)


@lru_cache(maxsize=256)
def _loaded(stored: StoredFlow) -> CheckedFlow:
    return load_text(stored.text, Path(stored.path))


def _made_again(store: Store, stored: StoredFlow, file: Path, variable: str | None) -> CheckedFlow:
    from levada.flow.python_file import drafts_of

    if variable == UNBOUND:
        if store.owners.is_alive(stored.text):
            raise Invalid(f"only the Python process that made {stored.name} can resume it, and that one is still alive")
        reason = "its process has ended, and only a flow in a variable at the top of a Python file can be made again"
        return _unresumable(stored, reason)
    source, _, mark = stored.text.rpartition("\n")
    draft = drafts_of(file, source).get(variable or "")
    if draft is None:
        return _unresumable(stored, f'{file.name} does not make "{variable}" before it starts a run')
    if draft.mark != mark:
        cause = "through its arguments, its environment, the time or a module that it imports"
        return _unresumable(stored, f"{file.name} now makes it otherwise, {cause}; undo that, or resume with --latest")
    return importable_as(variable or "", check_draft(draft), draft)


def _unresumable(stored: StoredFlow, reason: str) -> CheckedFlow:
    """A stand-in that has no steps and fails, so that the run ends as any other does."""

    def fail(_: object) -> None:
        raise Failure(f"the flow cannot go on: {reason}", "not_resumable")

    flow = load_text("steps: {}", Path(stored.path).with_name("flow.yaml"))
    flow.graph.output.value = Pending(fail)
    return flow._replace(name=stored.name, path=Path(stored.path))


def settled(history: History, verdict: Verdict, is_asked_directly: bool) -> Iterator[tuple[Any, ...]]:
    """Journal entries that carry a verdict out: on writes that failed for want of one, or the only one in flight."""
    unknown = [
        (scope, name, record)
        for scope, records in history.scopes.items()
        for name, record in records.items()
        if record.is_writing and record.outputs is None
    ]
    is_plain = is_asked_directly and len(unknown) == 1 and history.error is None
    for scope, name, record in unknown:
        if not (is_plain or record.status == "failed"):
            continue
        write = record.notes.get(WRITING)
        if write and verdict == "assume_done":
            yield entries.NOTED, scope, name, write, None
        if write or verdict == "repeat":
            yield entries.STARTED, scope, name, record.started_at, record.seed, False
        else:
            times = record.started_at, record.ended_at or record.started_at
            yield entries.ENDED, scope, name, "succeeded", *times, 1, record.seed, {"out": None}, None


def outdated(
    old: Graph, new: Graph, history: History, scope: str = "", stale_outside: frozenset[str] = frozenset()
) -> Iterator[tuple[Any, ...]]:
    """Journal entries that forget what a mended flow would do otherwise. Finished writes are never forgotten."""
    records = history.scopes.get(scope, {})
    stale = set(stale_outside - new.steps.keys())
    for step in new.steps.values():
        before, record = old.steps.get(step.id), records.get(step.id)
        is_changed = before is None or _differs(before, step) or not stale.isdisjoint(step.names | step.waits_for)
        if not is_changed or (record and record.has_written and record.status == "succeeded"):
            continue
        stale.add(step.id)
        path = scope + step.id
        inner = [
            name for name in history.scopes if name.startswith(f"{path}/") and name.count("/") == path.count("/") + 2
        ]
        if record is None and not inner and path not in history.iterations:
            continue
        has_traces = step.waits or bool(record and record.has_written)
        if has_traces and record and record.status == "succeeded" and step.body:
            stale.discard(step.id)
            continue
        yield entries.FORGOTTEN, scope, step.id, has_traces
        before = before or step
        if has_traces and before.body and step.body:
            _check_same_items(before, step, stale)
            for name in inner:
                yield from outdated(before.body, step.body, history, name, frozenset(stale))


def _differs(before: Step, step: Step) -> bool:
    from levada.flow.draft import fingerprint

    is_same = before.written == step.written or fingerprint(before.written) == fingerprint(step.written)
    return not (is_same and before.versions == step.versions and step.wanted.keys() <= before.wanted.keys())


def _check_same_items(before: Step, step: Step, stale: set[str]) -> None:
    """Iterations are known by position, so those that have written cannot be matched to other items."""
    sources = {edge.step for feed in step.feeds for edge in feed.needs}
    for feed in step.feeds:
        if not isinstance(feed.source, Edge):
            sources |= {Edge.named_by(reference).step for reference in feed.source.references}
    if before.keys.source != step.keys.source or not stale.isdisjoint(sources):
        raise Invalid(
            f'the mended flow changes the items of the loop "{step.id}", some of which are done; '
            "mend the loop's own steps instead, or start a new run"
        )
