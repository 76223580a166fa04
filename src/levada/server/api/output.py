"""A run's input and output, a page at a time."""

from levada.server.api.routes import Limit, Offset, Routes
from levada.server.api.runs import find_run
from levada.server.api.steps import Carried, carried
from levada.server.kept import shown_history
from levada.server.service import Service

routes = Routes()


@routes.add("GET", "/runs/{run_id}/input")
def show_input(service: Service, run_id: str, offset: Offset = 0, limit: Limit = 50) -> Carried:
    """What steps know as `trigger`, as a step's port is shown."""
    history = shown_history(service.store, find_run(service, run_id).id)
    return carried(history.input, slice(offset, offset + limit), history.mask)


@routes.add("GET", "/runs/{run_id}/output")
def show_output(service: Service, run_id: str, offset: Offset = 0, limit: Limit = 50) -> Carried:
    """As a step's port is shown. It is null until the run has succeeded."""
    row = find_run(service, run_id)
    history = shown_history(service.store, run_id)
    return carried(history.output if row.status == "succeeded" else None, slice(offset, offset + limit), history.mask)
