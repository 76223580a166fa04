"""The bound on a local cache of folders. The folders used longest ago go first, and none goes while it is held."""

import fcntl
import os
import shutil
import threading
import weakref
from collections import Counter
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path

from levada.problems import Failure

DEFAULT_MEGABYTES = 10_000
_TRIMS_PER_FILL = 10


def most_bytes() -> int:
    written = os.environ.get("LEVADA_ARTIFACTS_CACHE_MB") or str(DEFAULT_MEGABYTES)
    if not written.isdecimal():
        raise Failure(f'LEVADA_ARTIFACTS_CACHE_MB must be a number such as 5000, not "{written}"', "invalid_config")
    return int(written) * 1_000_000


class Hold:
    """Keeps a folder in the cache until `release()` is called, or nothing refers to this."""

    def __init__(self, cache: "Cache", slot: int) -> None:
        self.release = weakref.finalize(self, cache.release, slot)


class Cache:
    """One for each root in a process: closing any descriptor of a file drops all the process's locks on it.

    A hold is a shared lock on one byte of that file, so any number of them take one descriptor, and a kill ends them.
    """

    def __init__(self, root: Path) -> None:
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._root = root
        self._locks = os.open(root / "holds", os.O_RDWR | os.O_CREAT, 0o600)
        self._holds = Counter[int]()
        self._changing = threading.RLock()
        self._added = float("inf")

    def hold(self, folder: Path) -> Hold:
        slot = self._slot(folder)
        with self._changing:
            self._holds[slot] += 1
            fcntl.lockf(self._locks, fcntl.LOCK_SH, 1, slot)
        with suppress(FileNotFoundError):
            os.utime(folder)
        return Hold(self, slot)

    def release(self, slot: int) -> None:
        with self._changing:
            self._holds[slot] -= 1
            if self._holds[slot] <= 0:
                del self._holds[slot]
                fcntl.lockf(self._locks, fcntl.LOCK_UN, 1, slot)

    def grew(self, size: int) -> None:
        """Measuring the whole cache is slow, so it waits until a share of the bound has been added."""
        self._added += size
        if self._added >= most_bytes() / _TRIMS_PER_FILL:
            self.trim()

    def trim(self) -> None:
        self._added = 0
        folders = sorted(filter(None, map(_measured, self._root.glob("*/*/*"))))
        excess = sum(size for _, size, _ in folders) - most_bytes()
        for _, size, folder in folders:
            if excess > 0 and self._evict(folder):
                excess -= size

    def _evict(self, folder: Path) -> bool:
        slot, doomed = self._slot(folder), folder.with_name(f".{os.urandom(8).hex()}")
        with self._changing:
            if slot in self._holds:
                return False
            try:
                fcntl.lockf(self._locks, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, slot)
                folder.rename(doomed)
            except (BlockingIOError, PermissionError, FileNotFoundError):
                return False
            finally:
                fcntl.lockf(self._locks, fcntl.LOCK_UN, 1, slot)
        shutil.rmtree(doomed, ignore_errors=True)
        return True

    @staticmethod
    def _slot(folder: Path) -> int:
        return int.from_bytes(blake2b(os.fsencode(folder.name), digest_size=7).digest())


def _measured(folder: Path) -> tuple[float, int, Path] | None:
    """None if it is being changed, and so is in use."""
    with suppress(FileNotFoundError):
        return folder.stat().st_mtime, sum(file.stat().st_size for file in folder.rglob("*")), folder
    return None


_caches: dict[tuple[int, str], Cache] = {}
_opening = threading.Lock()


def cache_at(root: Path) -> Cache:
    # A forked process inherits no locks.
    key = os.getpid(), os.path.realpath(root)
    with _opening:
        if key not in _caches:
            _caches[key] = Cache(root)
        return _caches[key]
