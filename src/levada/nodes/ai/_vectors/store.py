"""`Store`: what each provider's module gives to the nodes.

That module is `_vectors/PROVIDER.py`. It is imported on first use, and has a context manager
`searched(settings: SearchSettings, context: Context)`, which yields a `Store`.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import NamedTuple
from uuid import UUID, uuid5

from levada.node import Failure, Record
from levada.nodes.ai._vectors.filters import Filter
from levada.nodes.ai._vectors.records import RESERVED, VectorRecord

ID_FIELD = f"{RESERVED}id"
"""Where a store that wants UUIDs keeps the id that was given."""
_IDS = UUID("6f1d0c0e-5b7a-4d52-9a57-1e7ada1d5000")
"""Stored records are found again by this, so it never changes."""


class Match(NamedTuple):
    id: str
    score: float
    """By the collection's metric: the cosine similarity, the dot product, or the distance (not squared) negated."""
    text: str | None
    metadata: Record


class Store(ABC):
    """One collection, for one step. Its methods block, off the event loop, and raise only `Failure`."""

    name: str
    """For messages: `the Chroma collection "notes"`."""
    most_records: int = 1000
    most_bytes: int = 8_000_000
    """Of one call of `upsert` or `delete`."""

    @abstractmethod
    def dimensions(self) -> int | None:
        """How many numbers its vectors have; None if that is not fixed or known, or the collection is yet to be made.

        A store that is opened for a search fails as `not_found` if there is no such collection.
        """

    def check(self, record: VectorRecord) -> None:  # noqa: B027
        """Fail for what it could not give back as it is, as "its id is too long". All are checked before any write."""

    def prepare(self, dimensions: int) -> None:  # noqa: B027
        """Called once before the first `upsert`, to make a missing collection, with the cosine metric."""

    @abstractmethod
    def upsert(self, records: Sequence[VectorRecord]) -> None:
        """Each takes the place of the whole record with its id. No two have one id."""

    @abstractmethod
    def ids(self, where: Filter) -> Iterable[str]:
        """The id of every record of some documents. They are read to the end before anything is deleted."""

    @abstractmethod
    def delete(self, ids: Sequence[str]) -> None: ...

    @abstractmethod
    def search(self, vector: list[float], top_k: int, where: Filter | None) -> list[Match]: ...

    def check_size(self, size: int, what: str) -> None:
        if size and (wanted := self.dimensions()) not in (None, size):
            advice = "use the embedding model that filled it, or another collection"
            raise Failure(f"{what} has {size} numbers, but {self.name} holds vectors of {wanted}; {advice}")


def uuid_of(name: str) -> str:
    """For a store that wants UUIDs: an id that is one stays, and any other always gives the same one."""
    try:
        if str(UUID(name)) == name:
            return name
    except ValueError:
        pass
    return str(uuid5(_IDS, name))


def checked_key(key: str) -> str:
    """A client takes an empty key for none, and shows one that cannot be a header in its error."""
    key = key.strip()
    if not (key and key.isascii() and key.isprintable()):
        raise Failure('"api_key_ref" is empty, or has characters that no key has', "auth", retryable=False)
    return key
