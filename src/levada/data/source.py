"""Files whose types are guessed from a sample, and proved by the queries that read them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from levada.data.columns import Column, Select


class Source(ABC):
    """What a table may be given in place of a `build`. It never changes: settling it gives another.

    A query asks for guards on the unsure columns that its steps use or look at. If it fails, for any reason, the
    source is settled and the query is built and run again. A query that may stop early, or whose rows leave as they
    come, settles those columns first.
    """

    unsure: frozenset[int]
    """The positions of the columns that have not been seen to the end."""

    @abstractmethod
    def select(self, checked: frozenset[int]) -> Select:
        """The rows, whose names are final. They must fail if a `checked` column was guessed wrong: see `guarded`."""

    @abstractmethod
    def select_for_join(self, checked: frozenset[int]) -> Select:
        """As `select`, in a form whose size DuckDB can tell: a join holds in memory the side that seems smaller."""

    @abstractmethod
    def settled(self, positions: frozenset[int]) -> "Source":
        """This source with those columns read to the end, in one pass. A fault in the file is a `Failure`."""


def guarded(fields: Sequence[tuple[Column, str]], scan: str, holds: str, unchecked: frozenset[int]) -> Select:
    """The fields of the rows of `scan`, where any row for which `holds` is not true fails the query.

    DuckDB moves no filter below `error()`. Every field hangs on it, so no later step can hide a row from the guard.
    The `unchecked` fields are guesses that `holds` does not cover: a query that uses one after all fails too.
    """
    wrong = "error('a guess was wrong')"
    return Select(
        [
            (column, f"CASE WHEN sound THEN {f'coalesce({wrong}, {sql})' if at in unchecked else sql} END")
            for at, (column, sql) in enumerate(fields)
        ],
        f"FROM (SELECT *, CASE WHEN {holds} THEN true ELSE {wrong} END AS sound FROM {scan}) WHERE sound",
    )
