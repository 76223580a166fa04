"""Folders whose files are kept in an object store, and here only while there is room.

Such a folder is `HOME/artifact-cache/URL/KIND/NAME`, with the URL quoted. So a file's path alone tells any process
where to fetch it from. A file never changes once it has been sent. Other folders are left as they are.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from levada.data.disk import disk_failure, replacing, sync
from levada.problems import Failure, require

if TYPE_CHECKING:
    from levada.data.cache import Cache, Hold
    from levada.data.remote_folder import RemoteFolder

CACHE = "artifact-cache"
_EXTRAS = {
    "s3": ("s3", "botocore"),
    "gs": ("gcs", "requests", "google", "google.auth"),
    "az": ("azure", "azure", "azure.identity"),
}
"""By scheme: the extra that it needs, and that extra's own libraries."""


def cache_root(home: Path, url: str) -> Path:
    from urllib.parse import quote

    return home / CACHE / quote(url, safe="")


class Mirror(NamedTuple):
    """One such folder."""

    path: Path

    @classmethod
    def of(cls, folder: Path) -> "Mirror | None":
        parts = folder.parts
        return cls(folder) if len(parts) > 4 and parts[-4] == CACHE and "%3A%2F%2F" in parts[-3] else None

    @property
    def name(self) -> str:
        return "/".join(self.path.parts[-2:])

    @property
    def cache(self) -> "Cache":
        from levada.data.cache import cache_at

        return cache_at(self.path.parents[2])

    @property
    def remote(self) -> "RemoteFolder":
        return remote_of(self.path.parents[1])

    def under(self, home: Path) -> Path:
        """The same folder on another machine."""
        return home.joinpath(*self.path.parts[-4:])

    def send(self, source: Path) -> None:
        """See that the store has the file, which `adopt` was given for this folder. Blocks."""
        own, name = self.path / source.name, f"{self.name}/{source.name}"
        if self.remote.has(name):
            return
        local = own if own.exists() else source
        with fetched(local):
            self.remote.put(name, local)
            self.cache.grew(local.stat().st_size)

    def remove(self) -> None:
        """Remove the objects. Blocks."""
        for file in self.remote.files(self.name):
            self.remote.remove(f"{self.name}/{file}")


def require_libraries(url: str) -> None:
    extra, *libraries = _EXTRAS[url.partition(":")[0]]
    try:
        require(extra, "obstore", *libraries)
    except Failure as failure:
        raise Failure(f"LEVADA_ARTIFACTS_URL {failure.message}", failure.code) from None


def remote_of(root: Path) -> "RemoteFolder":
    from urllib.parse import unquote

    url = unquote(root.name)
    require_libraries(url)
    from levada.data.remote_folder import opened

    return opened(url)


def hold(folder: Path) -> "Hold | None":
    mirror = Mirror.of(folder)
    return mirror.cache.hold(folder) if mirror else None


def at_hand(path: Path) -> "Hold | None":
    """Fetch the file if it is only in the store. It stays for as long as the result is kept. Blocks."""
    if not (mirror := Mirror.of(path.parent)):
        return None
    held = mirror.cache.hold(path.parent)
    if not path.exists():
        try:
            mirror.remote.get(f"{mirror.name}/{path.name}", path)
        except OSError as error:
            raise disk_failure(error, "write", path) from None
        mirror.cache.grew(path.stat().st_size)
    return held


@contextmanager
def fetched(path: Path) -> Iterator[Path]:
    """The file is on this machine for the length of the block."""
    held = at_hand(path)
    try:
        yield path
    finally:
        if held:
            held.release()


def adopt(path: Path, folder: Path) -> str:
    """Make a file one of the folder's own, as another run's may be pruned first. A mirror must then `send` it."""
    own = folder / path.name
    if own.exists() or (Mirror.of(folder) and not path.exists()):
        return path.name
    folder.mkdir(parents=True, exist_ok=True)
    with fetched(path):
        try:
            os.link(path, own)
        except OSError:
            with replacing(own) as draft:
                shutil.copyfile(path, draft)
    sync(own)
    sync(folder)
    return path.name
