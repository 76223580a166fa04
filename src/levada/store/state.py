"""Values that flows keep between runs. A run's own changes are stored with its last commit, by `Runs`."""

from functools import partial
from hashlib import blake2b
from io import BytesIO
from pathlib import Path
from typing import Any

from levada.data import codec
from levada.data.items import Items
from levada.data.table import Table
from levada.store import entries
from levada.store.database import Database
from levada.store.masking import Mask

SET_STATE = "INSERT INTO state VALUES (?, ?, ?) ON CONFLICT (flow, name) DO UPDATE SET value = excluded.value"


class State:
    """The tables in a flow's state are files in a folder of its own, as they outlast the runs that made them."""

    def __init__(self, database: Database, files: Path) -> None:
        self._database = database
        self._files = files

    def of(self, flow: str, mask: Mask) -> dict[str, Any]:
        restore = partial(entries.restore, folder=self._folder(flow))
        rows = self._database.read("SELECT name, value FROM state WHERE flow = ? ORDER BY name", flow)
        return {name: next(codec.decode_all(BytesIO(mask.open(value)), restore)) for name, value in rows}

    def encode(self, flow: str, value: Any) -> bytes:
        """Equal states have equal encodings. Its files are put in the flow's folder."""

        def extend(part: Any) -> Any:
            return (
                entries.extend_lazy(part, self._folder(flow)) if isinstance(part, Table | Items) else codec.extend(part)
            )

        return codec.encoder(extend)(value)

    def tidy(self, flow: str, state: dict[str, Any]) -> None:
        """Remove the files that the flow's state no longer holds. Only for the one run that has its turn."""
        encoded = self.encode(flow, state)
        for file in self._folder(flow).glob("*"):
            if file.name.encode() not in encoded:
                file.unlink(missing_ok=True)

    def set(self, flow: str, name: str, value: Any) -> None:
        self._database.write(lambda connection: connection.execute(SET_STATE, (flow, name, self.encode(flow, value))))

    def reset(self, flow: str, name: str | None = None) -> None:
        sql = "DELETE FROM state WHERE flow = ? AND name = coalesce(?, name)"
        self._database.write(lambda connection: connection.execute(sql, (flow, name)))

    def _folder(self, flow: str) -> Path:
        return self._files / blake2b(flow.encode(errors="surrogateescape"), digest_size=16).hexdigest()
