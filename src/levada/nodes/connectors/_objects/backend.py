"""`Backend`: all that the family asks of a service."""

from collections.abc import AsyncIterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple, Protocol


class Entry(NamedTuple):
    """An object, or a remote file."""

    key: str
    size: int
    modified_at: datetime
    etag: str | None = None

    @property
    def version(self) -> str:
        """Changes when the content does."""
        return f"{self.size} {self.etag or self.modified_at.isoformat()}"


class Backend(Protocol):
    """Methods raise `Failure`, and stop when their task is cancelled. A local `OSError` may pass through."""

    concurrency: int
    """How many files may be on their way at once."""

    def url(self, key: str) -> str:
        """Such as `s3://bucket/key`: the service's address and then the key, for messages, outputs and state."""

    async def find(self, key: str) -> Entry | None:
        """The file of that very name."""

    def list(self, start: str, depth: int | None) -> AsyncIterator[Entry]:
        """All files whose key begins with `start`, in any order; none if there is no such folder.

        Those with more than `depth` slashes after `start` are not needed. The caller drops what it did not ask for.
        """

    async def fetch(self, entry: Entry, path: Path) -> None:
        """Copy the file to `path`. If it is no longer as it was listed, fail rather than give other bytes."""

    async def put(self, path: Path, key: str) -> None:
        """Make or replace the file, whole or not at all, with any missing folders."""

    async def delete(self, key: str) -> None:
        """Remove the file, if it is there."""
