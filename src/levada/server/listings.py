"""Looking into folders again and again, at the price of one `stat` for each that has not changed."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Callable, Iterator
from itertools import islice
from typing import NamedTuple, TypeVar

T = TypeVar("T")

SHORTEST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.5, 5
ROTA_SHARE = 500
COARSEST_CLOCK_NS = 2_000_000_000
"""A folder that changed so lately may change again and keep its time."""


class Version(NamedTuple):
    size: int
    modified_ns: int


def version_of(path: str) -> Version | None:
    """None for a file that is gone or out of reach."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return Version(status.st_size, status.st_mtime_ns)


class _Listing(NamedTuple):
    stamp: tuple[int, int] | None
    files: list[str]
    folders: list[str]


class Listings:
    """The wanted files in a folder and below, less all that is hidden. Links to folders are not followed."""

    def __init__(self, root: str, wants: Callable[[str], object], depth: int | None = None) -> None:
        self._root = root
        self._wants = wants
        self._depth = depth
        self._listings: dict[str, _Listing] = {}
        self._files: set[str] = set()

    def changes(self) -> tuple[set[str], set[str]]:
        """The paths that have come, and those that have gone, since the last call."""
        before, self._listings = self._listings, dict(self._walk())
        if before.keys() == self._listings.keys() and all(
            before[folder].files is listing.files for folder, listing in self._listings.items()
        ):
            return set(), set()
        old, self._files = self._files, {path for listing in self._listings.values() for path in listing.files}
        return self._files - old, old - self._files

    def _walk(self) -> Iterator[tuple[str, _Listing]]:
        waiting = [(self._root, 0)]
        while waiting:
            folder, depth = waiting.pop()
            try:
                listing = self._list(folder)
            except OSError:
                continue
            yield folder, listing
            if depth != self._depth:
                waiting += [(inner, depth + 1) for inner in listing.folders]

    def _list(self, folder: str) -> _Listing:
        status = os.stat(folder)
        stamp = (status.st_ino, status.st_ctime_ns)
        if (known := self._listings.get(folder)) and known.stamp == stamp:
            return known
        listing = _Listing(stamp if time.time_ns() - status.st_ctime_ns > COARSEST_CLOCK_NS else None, [], [])
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.name.startswith("."):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    listing.folders.append(entry.path)
                elif self._wants(entry.path) and (os.path.isfile(entry) if entry.is_symlink() else entry.is_file()):
                    listing.files.append(entry.path)
        return listing


class Rota:
    """Files that are not expected to change. Each look takes in the newest of them, and a share of the rest in turn."""

    def __init__(self) -> None:
        self.versions: dict[str, Version | None] = {}
        self._turns: list[str] = []

    def take_changed(self) -> set[str]:
        self._turns = self._turns or list(self.versions)
        share = {*self._turns[-ROTA_SHARE:], *islice(reversed(self.versions), ROTA_SHARE)}
        del self._turns[-ROTA_SHARE:]
        changed = {path for path in share if path in self.versions and version_of(path) != self.versions[path]}
        self.drop(changed)
        return changed

    def drop(self, paths: set[str]) -> None:
        for path in paths:
            self.versions.pop(path, None)


async def keep_looking(look: Callable[[], T]) -> AsyncIterator[T]:
    """What `look` gives, twice a second; less often where that would take more than a twentieth of a core."""

    def timed() -> tuple[T, float]:
        start = time.thread_time()
        return look(), time.thread_time() - start

    while True:
        seen, cost = await asyncio.to_thread(timed)
        yield seen
        await asyncio.sleep(min(max(SHORTEST_PAUSE_SECONDS, cost * 20), LONGEST_PAUSE_SECONDS))
