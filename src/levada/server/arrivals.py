"""The file trigger: a run for each version of each finished file. Its mark outlives the run."""

import asyncio
import logging
import os
import re
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from hashlib import blake2b
from pathlib import Path
from typing import Any

from levada.flow.model import CheckedFlow
from levada.flow.triggers import FileTrigger
from levada.problems import Invalid
from levada.server.listings import Listings, Rota, Version, keep_looking, version_of
from levada.server.service import Service

_UNFINISHED = (".part", ".partial", ".tmp", ".crdownload", ".filepart")
_NOT_TEXT = re.compile("[\udc80-\udcff]")
_OFFICE_LOCK = "~$"

log = logging.getLogger("levada.server")


class Arrivals:
    def __init__(self, service: Service, flow: CheckedFlow, trigger: FileTrigger) -> None:
        self.flow = flow
        """Its latest version."""
        self._service = service
        self._settle = trigger.settle
        self._folder, self._parts = trigger.path.folder, trigger.path.parts
        self._prefix = os.path.join(self._folder, "")
        depth = None if "**" in self._parts else len(self._parts) - 1
        self._listings = Listings(str(self._folder), self._wants, depth)
        self._settling: dict[str, tuple[Version | None, float]] = {}
        """Each file's version, and since when it has had it."""
        self._done = Rota()

    async def keep(self) -> None:
        if not os.access(self._folder, os.R_OK):
            log.warning('"%s" watches %s, which is missing or cannot be read', self.flow.name, self._folder)
        is_held_up = False
        async for finished in keep_looking(self._finished):
            try:
                for version, path in finished:
                    await self._take(path, version)
                is_held_up = False
            except Exception as error:  # The files are still there for the next look.
                if not is_held_up:
                    log.warning('the files for "%s" are held up, and will be tried again: %s', self.flow.name, error)
                is_held_up = True

    def _wants(self, path: str) -> bool:
        names = path.removeprefix(self._prefix).split(os.sep)
        is_unfinished = names[-1].startswith(_OFFICE_LOCK) or names[-1].lower().endswith(_UNFINISHED)
        return not is_unfinished and _matches(names, self._parts)

    def _finished(self) -> list[tuple[Version, str]]:
        """The oldest first."""
        come, gone = self._listings.changes()
        self._done.drop(gone)
        for path in gone:
            self._settling.pop(path, None)
        self._settling |= dict.fromkeys(come | self._done.take_changed(), (None, 0.0))
        finished = []
        for path, (before, since) in self._settling.items():
            if (version := version_of(path)) != before:
                self._settling[path] = (version, time.monotonic())
            elif version and time.monotonic() - since >= self._settle:
                finished.append((version, path))
        return sorted(finished, key=lambda found: (found[0].modified_ns, found[1]))

    async def _take(self, path: str, version: Version) -> None:
        try:
            await self._start_run(path, version)
        except Invalid as invalid:
            log.warning('"%s" cannot take the file %r: %s', self.flow.name, path, invalid)
        del self._settling[path]
        self._done.versions[path] = version

    async def _start_run(self, path: str, version: Version) -> None:
        """Unless this version has had one, or has been replaced while it waited for its turn."""
        if _NOT_TEXT.search(path):
            raise Invalid("its name is not in UTF-8; rename it")
        flow, marks = self.flow, self._service.store.marks
        trigger = self._describe(Path(path), version)
        mark, value = f"file:{blake2b(trigger['path'].encode(), digest_size=16).hexdigest()}", list(version)
        if await asyncio.to_thread(marks.get, flow.key, mark) != value and version_of(path) == version:
            await self._service.submit(flow, trigger, once=f"{mark}@{value}")
            await asyncio.to_thread(marks.set, flow.key, mark, value)

    def _describe(self, path: Path, version: Version) -> dict[str, Any]:
        start = self.flow.folder
        return {
            "path": str(path.relative_to(start) if path.is_relative_to(start) else path),
            "name": str(path.relative_to(self._folder)),
            "size": version.size,
            "modified": datetime.fromtimestamp(version.modified_ns / 1e9, UTC),
        }


def _matches(names: Sequence[str], parts: Sequence[str]) -> bool:
    if not names or not parts:
        return not names and not parts
    if parts[0] == "**":
        return _matches(names, parts[1:]) or _matches(names[1:], parts)
    return fnmatchcase(names[0], parts[0]) and _matches(names[1:], parts[1:])
