"""Values that flows keep between runs. A run's own changes are stored with its last commit, by `Runs`."""

import shutil
import time
from functools import partial
from hashlib import blake2b
from io import BytesIO
from pathlib import Path
from typing import Any

from levada.data import codec
from levada.data.items import Items
from levada.data.mirror import Mirror, adopt, hold
from levada.data.table import Table
from levada.store import entries
from levada.store.database import Database
from levada.store.masking import Mask

SET_STATE = "INSERT INTO state VALUES (?, ?, ?) ON CONFLICT (flow, name) DO UPDATE SET value = excluded.value"
CLOCK_MARGIN_SECONDS = 300
"""How far an object store's clock may be behind this machine's."""


class State:
    """The tables in a flow's state are files in a folder of its own, as they outlast the runs that made them."""

    def __init__(self, database: Database, files: Path, earlier: Path | None = None) -> None:
        """`earlier` is where the files were before LEVADA_ARTIFACTS_URL was set."""
        self._database = database
        self._files = files
        self._earlier = earlier
        self._unsent: dict[str, dict[Path, object]] = {}
        """By flow, with an object store: the files that `encode` has met, each with what keeps it in the cache."""
        self._tidied: dict[str, tuple[bytes, float]] = {}
        """By flow, likewise: the state that `tidy` was given, and when."""

    def of(self, flow: str, mask: Mask) -> dict[str, Any]:
        self._bring_along(flow)
        restore = partial(entries.restore, folder=self._folder(flow))
        rows = self._database.read("SELECT name, value FROM state WHERE flow = ? ORDER BY name", flow)
        return {name: next(codec.decode_all(BytesIO(mask.open(value)), restore)) for name, value in rows}

    def encode(self, flow: str, value: Any) -> bytes:
        """Equal states have equal encodings. Its files are put in the flow's folder."""

        def extend(part: Any) -> Any:
            if not isinstance(part, Table | Items):
                return codec.extend(part)
            folder = self._folder(flow)
            if Mirror.of(folder) and (file := entries.file_of(part)):
                self._unsent.setdefault(flow, {})[file] = hold(folder)
            return entries.extend_lazy(part, folder)

        return codec.encoder(extend)(value)

    def send(self, flow: str) -> None:
        """Put the files of what has been encoded in the object store, and remove those that `tidy` found stale."""
        files, (encoded, when) = self._unsent.pop(flow, {}), self._tidied.pop(flow, (b"", 0))
        if not (files and (mirror := Mirror.of(self._folder(flow)))):
            return
        for file in files:
            mirror.send(file)
        sent = {file.name for file in files}
        # By age too, as this process may have been frozen since, while another moved the state on.
        for name, written in mirror.remote.files(mirror.name).items():
            if written < when - CLOCK_MARGIN_SECONDS and name not in sent and name.encode() not in encoded:
                mirror.remote.remove(f"{mirror.name}/{name}")

    def tidy(self, flow: str, state: dict[str, Any]) -> None:
        """Remove the files that the flow's state no longer holds. Only for the one run that has its turn."""
        self._unsent.pop(flow, None)
        encoded = self.encode(flow, state)
        if Mirror.of(self._folder(flow)):
            self._tidied[flow] = encoded, time.time()
        for file in self._folder(flow).glob("*"):
            if file.name.encode() not in encoded and file.is_file():
                file.unlink(missing_ok=True)

    def set(self, flow: str, name: str, value: Any) -> None:
        encoded = self.encode(flow, value)
        self.send(flow)
        self._database.write(lambda connection: connection.execute(SET_STATE, (flow, name, encoded)))

    def reset(self, flow: str, name: str | None = None) -> None:
        sql = "DELETE FROM state WHERE flow = ? AND name = coalesce(?, name)"
        self._database.write(lambda connection: connection.execute(sql, (flow, name)))

    def _bring_along(self, flow: str) -> None:
        folder = self._folder(flow)
        if not (self._earlier and (earlier := self._earlier / folder.name).exists()):
            return
        for file in earlier.glob("[!.]*"):
            adopt(file, folder)
            if mirror := Mirror.of(folder):
                mirror.send(file)
        shutil.rmtree(earlier, ignore_errors=True)

    def _folder(self, flow: str) -> Path:
        return self._files / blake2b(flow.encode(errors="surrogateescape"), digest_size=16).hexdigest()
