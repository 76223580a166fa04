"""Removing ended runs, with their journals and files."""

import os
import shutil
import time
from contextlib import suppress

from levada.data.mirror import Mirror
from levada.node.setting_types import parse_duration
from levada.problems import Failure, Invalid
from levada.store.database import Connection
from levada.store.packages import drop_unused_packages
from levada.store.runs import first_id_at
from levada.store.store import Store

DEFAULT_RETENTION = "30d"
BATCH = 500
_DAY_SECONDS = 86400

# A child stays as long as its parent, which may yet be resumed.
_DELETE_SOME = f"""
    DELETE FROM runs WHERE id IN (
        SELECT id FROM runs AS run
        WHERE id < ? AND ended_at < ? AND NOT EXISTS (SELECT 1 FROM runs WHERE runs.id = run.parent)
        LIMIT {BATCH}
    ) RETURNING id
"""


def retention(written: str | None = None) -> float:
    """In seconds."""
    text = written or os.environ.get("LEVADA_RETENTION") or DEFAULT_RETENTION
    seconds = parse_duration(text)
    if seconds is None or seconds < 0:
        raise Invalid(f'{"the age" if written else "LEVADA_RETENTION"} must be a duration such as 30d, not "{text}"')
    return seconds


def prune(store: Store, older_than: float, most_seconds: float = float("inf")) -> int:
    """Give the number of runs removed. Each batch is a transaction of its own, so runs in flight are not held up."""
    started = time.time()
    cutoff = max(0, started - older_than)

    def delete_some(connection: Connection) -> list[tuple[str]]:
        ids = connection.execute(_DELETE_SOME, (first_id_at(cutoff), cutoff)).fetchall()
        connection.executemany("DELETE FROM journal WHERE run = ?", ids)
        return ids

    # Before any row goes, so that an object store which cannot be reached stops the pruning whole.
    removed, with_files = 0, _runs_with_files(store)
    while ids := store.database.write(delete_some):
        removed += len(ids)
        for run_id in with_files.intersection(run_id for (run_id,) in ids):
            _remove_files(store, run_id)
            with_files.remove(run_id)
        if time.time() - started > most_seconds:
            return removed
    store.database.write(drop_unused_packages)
    # A kill can leave files whose run has no row: before its first commit, or in the midst of pruning.
    for run_id in with_files:
        if run_id < first_id_at(min(cutoff, started - _DAY_SECONDS)) and not store.runs.find(run_id):
            _remove_files(store, run_id)
    for owner in store.home.glob("owners/*"):
        with suppress(FileNotFoundError):
            if owner.stat().st_mtime < started - _DAY_SECONDS:
                store.owners.is_alive(owner.name)
    (store.files / "pruned").touch()
    return removed


def _runs_with_files(store: Store) -> set[str]:
    found = {folder.name for root in {store.files, store.artifacts} for folder in root.glob("runs/*")}
    mirror = Mirror.of(store.artifacts / "runs" / "any")
    return found.union(mirror.remote.folders("runs")) if mirror else found


def _remove_files(store: Store, run_id: str) -> None:
    for root in {store.files, store.artifacts}:
        if mirror := Mirror.of(folder := root / "runs" / run_id):
            mirror.remove()
        shutil.rmtree(folder, ignore_errors=True)


def prune_if_due(store: Store) -> None:
    """Once a day, and a little at a time."""
    with suppress(FileNotFoundError):
        if time.time() - (store.files / "pruned").stat().st_mtime < _DAY_SECONDS:
            return
    # A store that cannot be reached is for the runs that need it to report.
    with suppress(Failure):
        prune(store, retention(), most_seconds=0.2)
