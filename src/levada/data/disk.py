"""Files that appear whole or not at all, and files that must not change while they are read."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from levada.data.work import current_work
from levada.problems import Failure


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


def sync(path: Path) -> None:
    """Put a file, or a folder's list of names, on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a draft to write. It takes the place of `path` only if the block succeeds and was not cancelled."""
    path = Path(os.path.realpath(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name[:100]}.{os.urandom(4).hex()}.part")
    try:
        yield draft
        with suppress(FileNotFoundError):
            shutil.copymode(path, draft)
        sync(draft)
        current_work().checkpoint()
        draft.replace(path)
        sync(path.parent)
    finally:
        draft.unlink(missing_ok=True)
