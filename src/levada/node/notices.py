"""`Notice`: word to a person that a run waits for their decision."""

from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from typing import NamedTuple


class Notice(NamedTuple):
    flow: str
    question: str
    """With secrets hidden."""
    link: str
    """To a page that asks. Whoever holds it may decide."""
    expires_at: float
    """In seconds since 1970."""


Notify = Callable[[Notice], Awaitable[None]]


def shown_time(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d at %H:%M} UTC"
