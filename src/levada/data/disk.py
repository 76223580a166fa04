"""Files that appear whole or not at all, and files that must not change while they are read."""

import errno
import fcntl
import os
import shutil
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from levada.data.work import current_work
from levada.problems import Failure

_AS_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_TURN_SECONDS = 0.002
_HERE, _EXCHANGE = -100, 2
"""Linux's AT_FDCWD and RENAME_EXCHANGE."""


class Stamp(NamedTuple):
    """Enough to tell that a file has changed."""

    path: str
    size: int
    modified_ns: int

    @classmethod
    def of(cls, path: Path) -> "Stamp":
        status = path.stat()
        return cls(os.path.realpath(path), status.st_size, status.st_mtime_ns)

    def check(self) -> None:
        with suppress(OSError):
            if Stamp.of(Path(self.path)) == self:
                return
        raise Failure(f"{self.path} changed while the run was reading it; run the flow again", "source_changed")


class PastStamp(Stamp):
    """Of a file that has been read to its end. A change matters only to a resume, which would read it again."""

    __slots__ = ()

    def check(self) -> None:
        pass


def sync(path: Path) -> None:
    """Put a file, or a folder's list of names, on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def disk_failure(error: OSError, verb: str, path: Path) -> Failure:
    """What to tell of a file that could not be read or written."""
    reason = os.strerror(error.errno).lower() if error.errno else str(error)
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return Failure(f"cannot {verb} {path}: {reason}; free some space and resume the run", "disk_full")
    if error.errno in (errno.EEXIST, errno.ENOTDIR):
        reason = "one of its folders is a file"
    code = {errno.ENOENT: "not_found", errno.EACCES: "permission_denied", errno.EPERM: "permission_denied"}
    return Failure(f"cannot {verb} {path}: {reason}", code.get(error.errno or 0, "io_error"))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a draft to write. It takes the place of `path` only if the block succeeds and was not cancelled."""
    path = Path(os.path.realpath(path))
    with draft_folder(path) as folder:
        draft = folder / f"{os.urandom(4).hex()}.part"
        yield draft
        with suppress(FileNotFoundError):
            shutil.copymode(path, draft)
        sync(draft)
        current_work().checkpoint()
        draft.replace(path)
    sync(path.parent)


@contextmanager
def draft_folder(path: Path) -> Iterator[Path]:
    """A private, hidden folder beside `path`. Its name is foreseeable, so the next write clears what a kill left."""
    path.parent.mkdir(parents=True, exist_ok=True)
    for slot in count():
        folder = path.with_name(f".{path.name[:50]}.{slot}.part")
        if (abandoned := _lock(folder)) is not None:
            _remove(folder, abandoned)
        try:
            folder.mkdir(mode=0o700)
        except FileExistsError:
            continue
        if (lock := _lock(folder)) is not None:
            try:
                yield folder
                return
            finally:
                _remove(folder, lock)


@contextmanager
def taking_turns(path: Path) -> Iterator[Path]:
    """Wait until no other writer of `path` is in such a block. Gives a hidden folder, kept while it has files."""
    path.parent.mkdir(parents=True, exist_ok=True)
    folder = path.with_name(f".{path.name[:50]}.{zlib.crc32(os.fsencode(path.name)):08x}.turn")
    while True:
        with suppress(FileExistsError):
            folder.mkdir()
        if (lock := _lock(folder)) is not None:
            break
        with suppress(FileNotFoundError):
            # Raises if it is closed to us, or no folder, as waiting would not mend that.
            os.close(os.open(folder, _AS_FOLDER))
        current_work().checkpoint()
        time.sleep(_TURN_SECONDS)
    try:
        yield folder
    finally:
        with suppress(OSError):
            folder.rmdir()
        os.close(lock)


def exchange(one: Path, other: Path) -> bool:
    """Swap two folders at a stroke; False if the system cannot."""
    import ctypes

    rename = getattr(ctypes.CDLL(None), "renameat2", None)
    return rename is not None and not rename(_HERE, bytes(one), _HERE, bytes(other), _EXCHANGE)


def _remove(folder: Path, lock: int) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    os.close(lock)


def _lock(folder: Path) -> int | None:
    """A descriptor that holds the folder's lock; None if there is no such folder, or another writer has it."""
    try:
        descriptor = os.open(folder, _AS_FOLDER)
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return None
    with suppress(BlockingIOError, FileNotFoundError):
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # Its last holder may have removed it between the opening and the lock.
        if os.path.samestat(os.fstat(descriptor), folder.stat()):
            return descriptor
    os.close(descriptor)
    return None
