"""Runs whose files are at LEVADA_ARTIFACTS_URL."""

from collections.abc import Iterator
from pathlib import Path

from levada.data.mirror import Mirror, at_hand
from levada.store.database import Database
from levada.store.owners import Owners
from levada.store.runs import Change, Runs, _Body
from levada.store.state import State


class SharedRuns(Runs):
    def __init__(self, database: Database, owners: Owners, files: Path, earlier: Path, state: State) -> None:
        """`earlier` is where they are without that setting."""
        super().__init__(database, owners, files)
        self.is_mirrored = Mirror.of(files / "run") is not None
        self._earlier = earlier
        self._state = state
        self._sent_bodies: dict[tuple[str, int], _Body] = {}

    def folder(self, run_id: str) -> Path:
        """A run that made files before the setting was given goes on with those."""
        earlier = self._earlier / run_id
        return earlier if earlier.exists() else super().folder(run_id)

    def send(self, change: Change, files: list[Path]) -> None:
        """Put all that a change points to in the object store. Blocks."""
        if change.state:
            self._state.send(change.row.flow)
        if not (mirror := Mirror.of(self.folder(change.row.id))):
            return
        for file in files:
            mirror.send(file)
        body = super()._body(change)
        if name := body[2]:
            mirror.send(mirror.path / name)
            self._sent_bodies[change.row.id, change.position] = body

    def _body(self, change: Change) -> _Body:
        return self._sent_bodies.pop((change.row.id, change.position), None) or super()._body(change)

    def journal(self, run_id: str, position: int = -1) -> Iterator[tuple[int, bytes]]:
        while True:
            try:
                for commit in super().journal(run_id, position):
                    position = commit[0]
                    yield commit
                return
            except FileNotFoundError as missing:
                if not (_held := at_hand(Path(missing.filename))):
                    raise
