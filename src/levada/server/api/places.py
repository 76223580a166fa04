"""Where in a run a step of the flow has been: in which iterations of its loops, and at which failure."""

import re
from typing import Annotated, Any, TypedDict

import msgspec

from levada.server.api.routes import Routes
from levada.server.api.runs import find_run
from levada.server.service import Service
from levada.store import entries
from levada.store.history import History
from levada.store.masking import Mask
from levada.store.store import Store

routes = Routes()

_INTEREST = {"failed": 4, "running": 3, "succeeded": 2}


class Places(TypedDict):
    path: Annotated[str | None, msgspec.Meta(description="Where it failed, or else first ran. Null if it never has.")]
    counts: Annotated[list[int], msgspec.Meta(description="The most items of each loop around it, outermost first.")]


@routes.add("GET", "/runs/{run_id}/places/{step:path}")
def find_places(service: Service, run_id: str, step: str) -> Places:
    """The paths that a step has in a run. It is given without numbers, such as `each/send` or `on_failure/tell`."""
    search = _Search(service.store, find_run(service, run_id).id, step)
    return {"path": search.path, "counts": search.counts}


class _Search(History):
    def __init__(self, store: Store, run_id: str, step: str) -> None:
        ids = step.removeprefix("on_failure/").split("/")
        handler = r"on_failure\.\d+\." if step.startswith("on_failure/") else ""
        self._pattern = re.compile(handler + r"/(\d+)/".join(map(re.escape, ids)))
        self._interest = 0
        self.path: str | None = None
        self.counts = [0] * (len(ids) - 1)
        super().__init__(store.runs, run_id, Mask(store.cipher))

    def apply(self, kind: int, *fields: Any) -> None:
        super().apply(kind, *fields)
        if kind == entries.REOPENED:
            self._interest = 0
        elif kind in (entries.STARTED, entries.ENDED) and (found := self._pattern.fullmatch(fields[0] + fields[1])):
            self.counts = [max(count, int(at) + 1) for count, at in zip(self.counts, found.groups(), strict=True)]
            interest = _INTEREST.get(fields[2] if kind == entries.ENDED else "running", 1)
            if interest > self._interest or found[0] == self.path:
                self.path, self._interest = found[0], interest
