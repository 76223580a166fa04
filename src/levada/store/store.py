"""`Store`: the database, and the files under LEVADA_HOME or at LEVADA_ARTIFACTS_URL."""

import os
from pathlib import Path

from levada.problems import Failure, install_command
from levada.store.database import Database
from levada.store.history import History
from levada.store.marks import Marks
from levada.store.masking import Mask
from levada.store.owners import Owners, new_owner_name
from levada.store.places import artifacts_root, artifacts_url_for
from levada.store.runs import Runs
from levada.store.secrets import Cipher, Secrets
from levada.store.shared_runs import SharedRuns
from levada.store.signals import Signals
from levada.store.sqlite import SQLite
from levada.store.state import State


def default_url() -> str | None:
    return os.environ.get("LEVADA_DATABASE_URL") or None


class Store:
    def __init__(self, home: str | os.PathLike[str], url: str | None = None) -> None:
        """`url` is PostgreSQL's. Without one the database is a SQLite file in `home`."""
        self.home = Path(home).expanduser().absolute()
        try:
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            message = f"the folder {self.home} cannot be made: {error.strerror}; point LEVADA_HOME elsewhere"
            raise Failure(message, "store_error") from None
        self.files = self.home / "postgresql" if url else self.home
        """Apart for each kind of database, as tidying removes the files that its own does not know."""
        self.files.mkdir(exist_ok=True)
        me = new_owner_name()
        self.database: Database = _postgres(url, me) if url else SQLite(self.home / "levada.db")
        self.owners = Owners(self.home / "owners", self.database, me)
        self.cipher = Cipher(self.home / "encryption.key")
        self.secrets = Secrets(self.database, self.cipher)
        self.marks = Marks(self.database)
        self.signals = Signals(self.database)
        self.artifacts = self.files
        """Where the files of runs and of state are. For an object store, its cache."""
        if (artifacts_url := artifacts_url_for(home)) is None:
            self.state = State(self.database, self.files / "state")
            self.runs = Runs(self.database, self.owners, self.files / "runs")
            return
        try:
            self.artifacts = artifacts_root(artifacts_url, self.home, self.database)
        except Failure:
            self.close()
            raise
        self.state = State(self.database, self.artifacts / "state", self.files / "state")
        self.runs = SharedRuns(self.database, self.owners, self.artifacts / "runs", self.files / "runs", self.state)

    def history(self, run_id: str) -> History:
        return History(self.runs, run_id, Mask(self.cipher))

    def close(self) -> None:
        self.database.close()
        self.owners.close()


def _postgres(url: str, owner: str) -> Database:
    try:
        from levada.store.postgres import Postgres
    except ImportError:
        message = f"LEVADA_DATABASE_URL needs psycopg, which comes with `{install_command('postgres')}`"
        raise Failure(message, "store_error") from None
    return Postgres(url, owner)
