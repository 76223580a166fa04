"""Pages of runs, for people to look through. Each query is written for the index that it needs."""

from heapq import nlargest
from typing import Any

from levada.store.runs import COLUMNS, RunRow, first_id_at
from levada.store.store import Store

_PAST_EVERY_ID = "~"
_INDEXED_WHERE = {
    **dict.fromkeys(("queued", "running"), "ended_at IS NULL"),
    "waiting": "status = 'waiting'",
    **dict.fromkeys(("failed", "cancelled"), "status IN ('failed', 'cancelled')"),
}
"""By status: the condition of the partial index that has its runs, which a query must repeat to use it."""
_MAY_ASK = ("status = 'running' AND ended_at IS NULL", "status = 'waiting' AND coalesce(questions, 1) > 0")
# A range of pairs, as only the index of digests can serve that.
_LAST_OF_EACH_VERSION = """
    SELECT coalesce((
        SELECT id FROM runs WHERE runs.digest >= flows.digest AND (runs.digest, id) < (flows.digest, ?)
        ORDER BY runs.digest DESC, id DESC LIMIT 1
    ), ''), digest FROM flows WHERE name = ?
"""


def newest_runs(
    store: Store,
    most: int,
    flow_name: str | None = None,
    status: str | None = None,
    before: str | None = None,
    since: float | None = None,
    until: float | None = None,
) -> list[tuple[RunRow, str]]:
    """Runs, each with the name of its flow. `before` is the last id of the previous page; `until` is excluded."""
    ends = [before, None if until is None else first_id_at(max(0, until))]
    tests = {
        f"status = ? AND {_INDEXED_WHERE.get(status or '', 'true')}": status,
        "id < ?": min(filter(None, ends), default=None),
        "id >= ?": since and first_id_at(max(0, since)),
    }
    if not flow_name or status in _INDEXED_WHERE:
        # The `||` keeps a planner from preferring the index of digests to the far smaller one of the status.
        return _newest(store, most, tests | {"digest || '' IN (SELECT digest FROM flows WHERE name = ?)": flow_name})
    # Asked for all versions of a flow at once, a planner cannot tell a rare flow from a common one.
    versions = store.database.read(_LAST_OF_EACH_VERSION, tests["id < ?"] or _PAST_EVERY_ID, flow_name)
    found: list[tuple[RunRow, str]] = []
    for last_id, digest in sorted(versions, reverse=True):
        if not last_id or (len(found) == most and last_id < found[-1][0].id):
            break
        found = nlargest(most, found + _newest(store, most, tests | {"digest = ?": digest}))
    return found


def runs_that_may_ask(store: Store, most: int, past: str | None, oldest_first: bool) -> list[RunRow]:
    """The runs that may have a step that waits for a person. `past` is the last id of the previous page."""
    beyond, order, start = (">", "ASC", "") if oldest_first else ("<", "DESC", _PAST_EVERY_ID)
    page = f"id {beyond} ? ORDER BY id {order} LIMIT ?"
    # By id, as a run that comes to rest between the two queries is found by both.
    rows = {
        row[0]: RunRow(*row)
        for test in _MAY_ASK
        for row in store.database.read(f"SELECT {COLUMNS} FROM runs WHERE {test} AND {page}", past or start, most)
    }
    return sorted(rows.values(), reverse=not oldest_first)[:most]


def _newest(store: Store, most: int, tests: dict[str, Any]) -> list[tuple[RunRow, str]]:
    filters = {test: value for test, value in tests.items() if value}
    name = "(SELECT name FROM flows WHERE flows.digest = runs.digest)"
    sql = f"SELECT {COLUMNS}, {name} FROM runs WHERE {' AND '.join(filters) or 'true'} ORDER BY id DESC LIMIT ?"
    return [(RunRow(*row[:-1]), row[-1]) for row in store.database.read(sql, *filters.values(), most)]
