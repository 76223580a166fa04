"""The DuckDB instance that a process's tables share, and those set apart for users' SQL."""

import atexit
import ctypes
import glob
import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import duckdb

from levada.data.budget import Budget, Weight, memory_limit
from levada.data.columns import quote
from levada.data.work import current_work

T = TypeVar("T")
Cursor = duckdb.DuckDBPyConnection

_MEMORY_PER_THREAD = 128 * 10**6
_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    # The first makes a join of a long IN list, which reorders rows. The second moves TRY_CAST into the CSV scanner,
    # where it fails instead of giving null.
    "disabled_optimizers": "in_clause, type_pushdown",
    "enable_external_file_cache": False,
    "preserve_insertion_order": True,
    "python_enable_replacements": False,
}


class _Instance:
    def __init__(self) -> None:
        self.process = os.getpid()
        self.budget = Budget(memory_limit())
        self.spill_folder = tempfile.mkdtemp(prefix="levada-spill-")
        atexit.register(self._clean)
        limits = {"memory_limit": f"{self.budget.limit}B", "temp_directory": self.spill_folder}
        self.connection = duckdb.connect(config={**_SETTINGS, **limits})
        [(cores,)] = self.connection.execute("SELECT current_setting('threads')").fetchall()
        self.cores: int = cores
        self.connection.execute(f"SET GLOBAL TimeZone = 'UTC'; SET threads = {self.threads(self.budget.limit)}")

    def threads(self, memory: int) -> int:
        return max(1, min(self.cores, memory // _MEMORY_PER_THREAD))

    def _clean(self) -> None:
        if self.process == os.getpid():
            shutil.rmtree(self.spill_folder, ignore_errors=True)


_instance: _Instance | None = None
_opening = threading.Lock()


def _shared() -> _Instance:
    global _instance
    with _opening:
        _instance = _instance or _Instance()
        return _instance


def _forget_after_fork() -> None:
    global _instance, _opening
    if _instance:
        # Closing the parent's instance would wait for threads that the child does not have, so it is never freed.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(_instance))
    _instance, _opening = None, threading.Lock()


os.register_at_fork(after_in_child=_forget_after_fork)


def connect() -> Cursor:
    """A cursor of the caller's own, to be closed. Unlike its connection, it shows no progress bar."""
    return _shared().connection.cursor()


def perform(action: Callable[[Cursor], T], weight: Weight = "light") -> T:
    """Call `action` when the budget has a place for it, and again alone if memory ran out. It can be cancelled."""
    return _perform(action, weight, lambda _: connect())


def perform_apart(action: Callable[[Cursor], T], weight: Weight, files: Sequence[Path], *, keep_order: bool) -> T:
    """As `perform`, in a new instance that can open only those files, and whose settings are locked."""
    return _perform(action, weight, partial(_apart, files, keep_order))


@contextmanager
def _apart(files: Sequence[Path], keep_order: bool, weight: Weight) -> Iterator[Cursor]:
    shared = _shared()
    memory = shared.budget.share(weight)
    # A query may read its instance's spill folder, so that is its own.
    with tempfile.TemporaryDirectory(dir=shared.spill_folder) as folder:
        config = {
            **_SETTINGS,
            "memory_limit": f"{memory}B",
            "temp_directory": folder,
            "threads": shared.threads(memory),
        }
        if not keep_order:
            config["disabled_optimizers"] = "type_pushdown"
        names = [str(path.absolute()) for path in files]
        allowed = ", ".join(map(quote, {*names, *map(glob.escape, names)}))
        with duckdb.connect(config=config) as connection:
            connection.execute(
                f"SET TimeZone = 'UTC'; SET enable_progress_bar = false; SET allowed_paths = [{allowed}]; "
                "SET enable_external_access = false; SET lock_configuration = true"
            )
            yield connection


def _perform(
    action: Callable[[Cursor], T], weight: Weight, opened: Callable[[Weight], AbstractContextManager[Cursor]]
) -> T:
    try:
        with _shared().budget.place(weight), opened(weight) as cursor, current_work().interruptible(cursor.interrupt):
            return action(cursor)
    except duckdb.OutOfMemoryException:
        if weight == "alone":
            raise
    return _perform(action, "alone", opened)


def fetch(sql: str) -> list[tuple[Any, ...]]:
    """The rows of a query that has few. DuckDB's errors are the caller's to explain."""
    return perform(lambda cursor: cursor.execute(sql).fetchall())


def describe(sql: str) -> list[tuple[str, str]]:
    """The name and type of each column of a query."""
    with connect() as cursor, current_work().interruptible(cursor.interrupt):
        return [(name, kind) for name, kind, *_ in cursor.execute(f"DESCRIBE {sql}").fetchall()]
