"""While a Python file is run for the sake of its flows, it may start no run."""

from contextvars import ContextVar
from pathlib import Path

importing: ContextVar[tuple[Path, str] | None] = ContextVar("importing", default=None)
"""That file and its text."""


class MainPart(BaseException):
    """The file is about to start a run, so the rest of it is a program's main part."""


def stop_if_importing() -> None:
    if importing.get():
        raise MainPart
