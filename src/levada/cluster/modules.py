"""The Python modules of a flow's folder, as an archive for the workers."""

import hashlib
import io
import os
import sys
import tempfile
import threading
import time
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from levada.problems import Failure

MOST_BYTES = 64 * 2**20
_NOT_THE_FLOWS = {"__pycache__", "node_modules"}
_MARKS_OF_ENVIRONMENTS = {"pyvenv.cfg", "conda-meta"}
_REST = 10
"""A folder is not searched again for this many times as long as the last search took."""

_Listing = list[tuple[str, int, int]]


class Modules(NamedTuple):
    digest: str
    archive: bytes


_known: dict[str, tuple[float, _Listing, Modules]] = {}
_lock = threading.Lock()


def modules_of(folder: str) -> Modules:
    """As they are now. Blocks."""
    with _lock:
        began, known = time.monotonic(), _known.get(folder)
        if known and began < known[0]:
            return known[2]
        try:
            listing = sorted(_sources(folder))
            rest = _REST * (time.monotonic() - began)
            modules = known[2] if known and known[1] == listing else _archived(folder, listing)
        except OSError as error:
            message = f"{error.filename} cannot be read, to be sent to the cluster: {error.strerror}"
            raise Failure(message, "invalid_config") from None
        _known[folder] = time.monotonic() + rest, listing, modules
        return modules


def is_on_path(folder: str) -> bool:
    """Whether its modules are imported here by their plain names, as a script's neighbours are."""
    return any(os.path.abspath(entry) == folder for entry in sys.path)


def _sources(folder: str) -> Iterator[tuple[str, int, int]]:
    """Only what an import could name."""
    for parent, folders, files in os.walk(folder, followlinks=True):
        if parent != folder and _MARKS_OF_ENVIRONMENTS.intersection(folders + files):
            folders.clear()
            continue
        folders[:] = [name for name in folders if _may_be_package(parent, name)]
        for name in files:
            if name.endswith(".py") and name[:-3].isidentifier() and os.path.isfile(path := os.path.join(parent, name)):
                status = os.stat(path)
                yield path, status.st_size, status.st_ctime_ns


def _may_be_package(parent: str, name: str) -> bool:
    if not name.isidentifier() or name in _NOT_THE_FLOWS:
        return False
    path = Path(parent, name)
    leads_back = path.is_symlink() and any(above.resolve().is_relative_to(path.resolve()) for above in path.parents)
    return not leads_back


def _archived(folder: str, listing: _Listing) -> Modules:
    if sum(size for _, size, _ in listing) > MOST_BYTES:
        raise Failure(
            f"{folder} holds more than {MOST_BYTES >> 20} MiB of Python modules, too much to send to the cluster;"
            " move the flow to a folder of its own, and install large libraries on the workers",
            "limit_exceeded",
        )
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, *_ in listing:
            # An entry made so has no time, so the same modules give the same digest.
            entry = zipfile.ZipInfo(os.path.relpath(path, folder))
            archive.writestr(entry, Path(path).read_bytes(), zipfile.ZIP_DEFLATED)
    return Modules(hashlib.blake2b(buffer.getvalue(), digest_size=16).hexdigest(), buffer.getvalue())


def unpack_into(place: Path, archive: bytes) -> None:
    """The place appears whole, or not at all."""
    place.parent.mkdir(parents=True, exist_ok=True)
    unfinished = tempfile.mkdtemp(dir=place.parent)
    with zipfile.ZipFile(io.BytesIO(archive)) as opened:
        opened.extractall(unfinished)
    os.rename(unfinished, place)
