"""`Ledger`: the ids and documents of one write."""

import sqlite3
from collections.abc import Iterable, Iterator

from levada.nodes.ai._vectors.records import Scalar


class Ledger:
    """A nameless SQLite database, which leaves memory for a temporary file as it grows."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("")
        self._database.executescript(
            "CREATE TABLE written (id PRIMARY KEY, row) WITHOUT ROWID;"
            "CREATE TABLE documents (value PRIMARY KEY) WITHOUT ROWID;"
            "CREATE TABLE stale (value PRIMARY KEY) WITHOUT ROWID;"
        )

    def close(self) -> None:
        self._database.close()

    def add(self, name: str, row: int) -> int | None:
        """Gives the earlier row with that id, if there is one."""
        if self._database.execute("INSERT OR IGNORE INTO written VALUES (?, ?)", (name, row)).rowcount:
            return None
        earlier: int = self._database.execute("SELECT row FROM written WHERE id = ?", (name,)).fetchone()[0]
        return earlier

    def add_document(self, value: Scalar) -> None:
        self._database.execute("INSERT OR IGNORE INTO documents VALUES (?)", (value,))

    def add_stored(self, ids: Iterable[str]) -> None:
        """Those that were not written are stale."""
        query = "INSERT OR IGNORE INTO stale SELECT :id WHERE NOT EXISTS (SELECT 1 FROM written WHERE id = :id)"
        self._database.executemany(query, ({"id": name} for name in ids))

    def documents(self, size: int) -> Iterator[list[str | int]]:
        cursor = self._database.execute("SELECT value FROM documents")
        while rows := cursor.fetchmany(size):
            yield [value for (value,) in rows]

    def stale(self, size: int) -> Iterator[list[str]]:
        cursor = self._database.execute("SELECT value FROM stale")
        while rows := cursor.fetchmany(size):
            yield [value for (value,) in rows]
