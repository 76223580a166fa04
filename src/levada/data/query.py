"""Running a plan: again if a guess was wrong, and otherwise to its rows or to the step that is at fault."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING, Any, TypeVar

import duckdb

from levada.data import database
from levada.data.columns import Column
from levada.data.database import Cursor
from levada.data.definition import BATCH_BYTES, Kept, raised
from levada.data.faults import machine_failure, row_failure
from levada.data.feeds import Feed, cut_short, watch
from levada.data.plan import Plan
from levada.data.work import current_work
from levada.problems import Failure

if TYPE_CHECKING:
    import pyarrow as pa

    from levada.data.table import Table

T = TypeVar("T")
Action = Callable[[Cursor, Plan], T]

BATCH_ROWS = 16_384


def run(table: "Table", action: Action[T], *, stops_early: bool = False) -> T:
    """What `action` makes of the table's plan. It may be called again, so it must leave nothing half done."""
    while True:
        plan = _prepare(table, stops_early=stops_early)
        try:
            result, read_all = _attempt(plan, action, stops_early=stops_early)
        except (duckdb.Error, Failure) as error:
            if not _mended(plan, error):
                raise _blame(plan, error) from None
        else:
            if read_all or not plan.widens():
                if not stops_early:
                    _mark_computed(plan)
                return result


def stream(table: "Table") -> "tuple[tuple[Column, ...], pa.RecordBatchReader]":
    """The rows as they are computed. It takes no place in the budget, as its reader may run queries meanwhile."""
    import pyarrow as pa

    plan = _prepare(table, streams=True)
    cursor = database.connect()

    def batches() -> "Iterator[Any]":
        try:
            with cursor, _spread(plan), feeding(plan, cursor):
                with current_work().interruptible(cursor.interrupt):
                    reader = cursor.sql(plan.sql()).to_arrow_reader(_batch_rows(plan))
                yield reader.schema
                while True:
                    with current_work().interruptible(cursor.interrupt):
                        batch = next(reader, None)
                    if batch is None:
                        break
                    yield batch
        except (duckdb.Error, OSError, pa.ArrowException) as error:
            raise _blame(plan, error) from None
        _mark_computed(plan)

    rows = batches()
    return plan.columns, pa.RecordBatchReader.from_batches(next(rows), rows)


def _batch_rows(plan: Plan) -> int:
    """DuckDB cuts a stream by rows alone, so they are as many as suit the largest that a source is known to have."""
    sizes = [1]
    for table, definition in plan.definitions.items():
        if table.spooled:
            sizes.append(table.spooled.row_bytes())
        for rows in definition.arrows.values():
            if isinstance(rows, Kept):
                sizes.append(rows.row_bytes)
            elif not callable(rows):
                sizes.append(rows.nbytes // max(rows.num_rows, 1))
    return max(1, min(BATCH_ROWS, BATCH_BYTES // max(sizes)))


def touch_all(cursor: Cursor, plan: Plan) -> int:
    """Compute every cell, and count the rows."""
    cells = "".join(f", max(hash(c{position}))" for position in range(len(plan.columns)))
    count: int = cursor.execute(plan.sql(f"SELECT count(*){cells}")).fetchall()[0][0]
    return count


def _prepare(table: "Table", *, stops_early: bool = False, streams: bool = False) -> Plan:
    """A plan that one query can run, with no guess in it that its guards could not prove in time."""
    while True:
        plan = Plan(table)
        if first := plan.to_spool():
            for each in first:
                each.spool()
        elif streams or stops_early or plan.stops_early:
            # A stream cannot start again, so it must not meet a fault in any column of a file.
            plan.settle(plan.unsure() if streams else plan.checked())
        if not plan.outdated:
            return plan


def _attempt(plan: Plan, action: Action[T], *, stops_early: bool = False) -> tuple[T, bool]:
    """The result, and whether the guards saw every row."""

    def attempt(cursor: Cursor) -> tuple[T, bool]:
        with feeding(plan, cursor):
            if not any(plan.checked().values()):
                return action(cursor, plan), True
            watch(cursor)
            result = action(cursor, plan)
            return result, not (cut_short(cursor) or any(each.cut_short for each in plan.gathered.values()))

    # The wait for the cluster holds no place in the budget.
    with _spread(plan, stops_early=stops_early):
        return database.perform(attempt, "heavy" if plan.heavy else "light")


def _spread(plan: Plan, *, stops_early: bool = False) -> AbstractContextManager[None]:
    """Within the block the plan reads what a cluster has computed of it. A query that may stop early is local."""
    if not any(table.cluster for table in plan.definitions) or stops_early or plan.stops_early:
        return nullcontext()
    from levada.data.spreading import spread

    return spread(plan)


@contextmanager
def feeding(plan: Plan, cursor: Cursor) -> Iterator[None]:
    """Give the cursor the plan's Arrow rows, and see that its files stay as they were."""
    feeds = []
    for table, definition in plan.definitions.items():
        for name, rows in (plan.gathered.get(table) or definition).arrows.items():
            feeds.append((table, Feed(rows)))
            with table.blamed():
                cursor.register(name, feeds[-1][1])
    plan.check_files()
    try:
        yield
    except Exception:
        plan.check_files()
        for table, feed in feeds:
            if feed.error:
                with table.blamed():
                    raise feed.error from None
        raise
    plan.check_files()


def _mark_computed(plan: Plan) -> None:
    for table in plan.definitions:
        table.computed = True


def _mended(plan: Plan, error: Exception) -> bool:
    """Whether another attempt would differ: a guess was open, or a table has been spooled meanwhile."""
    if not plan.outdated and isinstance(error, duckdb.Error) and not machine_failure(error):
        plan.settle(plan.unsure())
    return plan.outdated


def _blame(plan: Plan, error: Exception) -> Failure:
    if isinstance(error, Failure):
        return error
    if failure := _raised_in(plan, error) or machine_failure(error):
        return failure
    for table in plan.definitions:
        try:
            _attempt(Plan(table), touch_all)
        except duckdb.Error as own:
            return _raised_in(plan, own) or machine_failure(own) or row_failure(own, table, plan)
    return row_failure(error, None, plan)


def _raised_in(plan: Plan, error: Exception) -> Failure | None:
    if not (found := raised(str(error))):
        return None
    name, failure = found
    failure.step = next(table.step for table in plan.definitions if table.name == name)
    return failure
