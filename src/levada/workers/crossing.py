"""Data on its way to a worker or back. A table crosses as a file among the run's."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from levada.data.lazy import Lazy, loaded
from levada.data.table import Spool, Table
from levada.data.work import Work


def leaving(data: Any) -> Any:
    """May block."""
    if isinstance(data, Table):
        return data.spool()
    return data if isinstance(data, Lazy) else loaded(data)


def arrived(data: Any) -> Any:
    return Table.from_spool(data) if isinstance(data, Spool) else data


def apply(function: Callable[..., Any], files: Path, key: str | None, data: Any, *arguments: Any) -> Any:
    """In the worker."""
    return Work(folder=files, spool_key=lambda: key).run(lambda: leaving(function(arrived(data), *arguments)))
