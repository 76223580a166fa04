"""How table work learns of a cluster, which is a layer above it."""

from collections.abc import Callable
from typing import Any, Protocol

from levada.data.work import Work, current_work


class Handle(Protocol):
    def result(self) -> Any: ...

    def cancel(self) -> None: ...


class ClusterWork(Work):
    """The work of a step that may use a cluster."""

    def __init__(self, work: Work, submit: Callable[..., Handle]) -> None:
        super().__init__(work.step, work.folder, work.log, work.spool_key)
        self.submit = submit
        """Starts `function(*arguments)` on a worker."""


def cluster_work() -> ClusterWork | None:
    """A table keeps this, as its rows are computed by whichever step reads them."""
    work = current_work()
    return work if isinstance(work, ClusterWork) else None
