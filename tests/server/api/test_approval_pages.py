from types import SimpleNamespace

from levada.sdk.engines import current_store
from levada.server.api import runs


def test_pages_of_approvals_have_each_waiting_run_once_newest_first(run_flow, either_store):
    waiting = [run_flow("steps: {ask: {type: human_approval}}").id for _ in range(4)]
    run_flow("steps: {done: {type: noop}}")
    service = SimpleNamespace(store=current_store())

    first = runs.list_approvals(service, limit=2)
    second = runs.list_approvals(service, first["next"], limit=2)

    assert [each["run_id"] for each in first["approvals"] + second["approvals"]] == waiting[::-1]
    assert second["next"] is None
