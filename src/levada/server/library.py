"""The flows of a folder, each in its last good version."""

import logging
import os
import threading
import time
from collections.abc import Iterable
from pathlib import Path

from levada.flow.catalog import Stamps, is_trusted, noting_sources, stamps_of
from levada.flow.finding import looks_like_flow
from levada.flow.load import SUFFIXES, load_file
from levada.flow.model import CheckedFlow
from levada.problems import Invalid, Problem
from levada.server.listings import Listings, Rota, Version, version_of

PYTHON_SUFFIX = ".flow.py"
"""Loading a Python file runs it, so only one that says by its name that it is a flow is loaded."""
SAVE_SECONDS = 0.2
"""A change counts once it has stood for this long: half a save may well be a valid flow."""

log = logging.getLogger("levada.server")


class Library:
    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(os.path.abspath(folder))
        self.flows: dict[str, CheckedFlow] = {}
        """By name. A reload replaces the dict, and never changes it."""
        self.problems: dict[str, list[Problem]] = {}
        """By the file's path from the folder."""
        self._listings = Listings(str(self.folder), lambda path: path.endswith((*SUFFIXES, PYTHON_SUFFIX)))
        self._data = Rota()
        self._versions: dict[str, Version | None] = {}
        """Of each file that is or may be a flow, when it was last read."""
        self._sources: dict[str, dict[Path, Stamps]] = {}
        """Of each flow file: where it looked for packages when it was last read."""
        self._latest: dict[str, CheckedFlow] = {}
        self._faults: dict[str, list[Problem]] = {}
        self._serving: dict[str, CheckedFlow] = {}
        self._lock = threading.Lock()
        self._take_in(self._changes())

    def refresh(self) -> bool:
        """Read what has changed, and say whether `flows` or `problems` did. Blocks."""
        with self._lock:
            if not (changes := self._changes()):
                return False
            time.sleep(SAVE_SECONDS)
            return self._take_in({path: version for path, version in changes.items() if version_of(path) == version})

    def take(self, path: Path) -> None:
        """Read a file at once, as it is known to be whole. Blocks."""
        with self._lock:
            self._take_in({str(path): version_of(str(path))})

    def _changes(self) -> dict[str, Version | None]:
        come, gone = self._listings.changes()
        self._data.drop(gone)
        for path in come | self._data.take_changed():
            self._versions.setdefault(path, Version(-1, 0))
        stale = {
            path
            for path, sources in self._sources.items()
            if any(stamps_of(source) != stamps for source, stamps in sources.items())
        }
        versions = self._versions.items()
        return {path: now for path, version in versions if (now := version_of(path)) != version or path in stale}

    def _take_in(self, changes: dict[str, Version | None]) -> bool:
        # From the top down, so that a flow is known before the files in a folder that it watches.
        for path in sorted(changes, key=lambda path: (path.count(os.sep), path)):
            self._read(path, changes[path])
        flows, problems = self.flows, self.problems
        self._publish(self._faults | self._admit())
        return self.flows is not flows or self.problems != problems

    def _read(self, path: str, version: Version | None) -> None:
        was_flow = self._faults.pop(path, None) or path in self._latest
        self._versions[path] = version
        self._sources.pop(path, None)
        try:
            if version is None:
                del self._versions[path]
                self._latest.pop(path, None)
            elif was_flow or path.endswith(PYTHON_SUFFIX) or looks_like_flow(Path(path)):
                self.refuse_if_watched(path)
                with noting_sources(self._sources.setdefault(path, {})):
                    self._latest[path] = load_file(path)
            else:
                self._data.versions[path] = self._versions.pop(path)
        except Invalid as invalid:
            self._faults[path] = invalid.problems
            if path in self._latest and not all(map(is_trusted, self._latest[path].packages)):
                del self._latest[path]
        except Exception as error:  # One file must not take the others down.
            self._faults[path] = [Problem(message=f"the file cannot be loaded: {error}", file=path)]

    def refuse_if_watched(self, path: str) -> None:
        """Whoever may put data in a watched folder must not be able to put a flow there."""
        for flow in list(self._latest.values()):
            for folder in (trigger.file.path.folder for trigger in flow.keys.triggers if trigger.file):
                if Path(path).is_relative_to(folder) and not flow.path.is_relative_to(folder):
                    message = f'the file is in a folder that the flow "{flow.name}" watches, and so is taken for data'
                    raise Invalid([Problem(message=message, hint="move it if it is a flow", file=path)])

    def _admit(self) -> dict[str, list[Problem]]:
        """Serve the latest versions, but for those that claim what another has. Returns their problems."""
        claims = [claim for flow in self._latest.values() for claim in _claims(flow)]
        if len(claims) == len(set(claims)):
            self._serving = dict(self._latest)
            return {}
        self._serving = {path: flow for path, flow in self._serving.items() if path in self._latest}
        waiting = [path for path, flow in self._latest.items() if self._serving.get(path) is not flow]
        while free := next((path for path in waiting if not self._clashes(path)), None):
            self._serving[free] = self._latest[free]
            waiting.remove(free)
        return {path: self._faults.get(path) or self._clashes(path) for path in waiting}

    def _clashes(self, path: str) -> list[Problem]:
        claims = _claims(self._latest[path])
        return [
            Problem(message=f"{claim} is taken by {self._shown(other)}", hint="change it in one of them", file=path)
            for other, flow in self._serving.items()
            if other != path
            for claim in sorted(claims & _claims(flow))
        ]

    def _publish(self, problems: dict[str, list[Problem]]) -> None:
        flows = {flow.name: flow for flow in self._serving.values()}
        if _digests(flows.values()) != _digests(self.flows.values()):
            for name in sorted(self.flows.keys() - flows.keys()):
                log.info('the flow "%s" is no longer served', name)
            for name, flow in flows.items():
                if name not in self.flows or self.flows[name].digest != flow.digest:
                    log.info('serving the flow "%s" from %s', name, self._shown(str(flow.path)))
            self.flows = flows
        for path, found in problems.items():
            if found != self.problems.get(self._shown(path)):
                outcome = "its last good version goes on serving" if path in self._serving else "it is not served"
                log.warning("%s has problems, and %s:\n%s", self._shown(path), outcome, Invalid(found))
        self.problems = {self._shown(path): found for path, found in problems.items()}

    def _shown(self, path: str) -> str:
        return os.path.relpath(path, self.folder)


def _claims(flow: CheckedFlow) -> set[str]:
    """What no two flows can share."""
    paths = {f'the path "{path}"' for trigger in flow.keys.triggers for _, path in trigger.requests}
    return {f'the name "{flow.name}"', *paths}


def _digests(flows: Iterable[CheckedFlow]) -> set[str]:
    return {flow.digest for flow in flows}
