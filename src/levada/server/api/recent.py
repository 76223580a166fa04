"""How every flow has fared lately, in one reply."""

from functools import partial
from typing import Annotated, TypedDict

import msgspec

from levada.server.api.routes import Routes
from levada.server.api.runs import RunSummary, summary
from levada.server.service import Service
from levada.store.listing import newest_runs

routes = Routes()

RUNS_SHOWN = 8


class RecentRuns(TypedDict):
    runs: Annotated[dict[str, list[RunSummary]], msgspec.Meta(description="By the flow's name, newest first.")]


@routes.add("GET", "/recent-runs")
def list_recent_runs(service: Service) -> RecentRuns:
    """The last eight runs of each flow that is served."""
    newest = partial(newest_runs, service.store)
    return {"runs": {name: [summary(*run) for run in newest(RUNS_SHOWN, name)] for name in service.library.flows}}
