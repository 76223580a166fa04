"""Runs that have been started: finding, answering, cancelling and resuming them."""

from levada.engine import control
from levada.engine.recovery import Resumption
from levada.engine.result import Run
from levada.sdk.engines import blocking, current_engine, current_store, outcome, reached
from levada.store.history import Verdict


def _as_html(run: Run) -> str:
    from levada.sdk.drawing import run_html

    return run_html(run)


# How a run looks in a notebook is no business of the engine's, where the class is.
Run._repr_html_ = _as_html  # type: ignore[attr-defined]


def _id_of(run: Run | str) -> str:
    return run.id if isinstance(run, Run) else run


def get_run(run_id: Run | str) -> Run:
    store = current_store()
    return Run.stored(store, store.runs.get(_id_of(run_id)))


def approve(
    run_id: Run | str, step: str, *, reject: bool = False, by: str | None = None, comment: str | None = None
) -> None:
    """Record a decision. `resume` then goes on."""
    control.answer(current_store(), _id_of(run_id), step, not reject, by, comment)


def cancel(run_id: Run | str) -> None:
    store = current_store()
    control.cancel(store, store.runs.get(_id_of(run_id)))


def resume(
    run_id: Run | str, *, latest: bool = False, verdict: Verdict | None = None, cluster: str | None = None
) -> Run:
    """Go on with a run after a crash, a wait or a failure. `verdict` settles a write whose outcome is unknown."""
    return blocking(aresume(run_id, latest=latest, verdict=verdict, cluster=cluster))


async def aresume(
    run_id: Run | str, *, latest: bool = False, verdict: Verdict | None = None, cluster: str | None = None
) -> Run:
    engine = current_engine(await reached(cluster))
    row = engine.store.runs.root_of(engine.store.runs.get(_id_of(run_id)))
    if row.status == "succeeded":
        return Run.stored(engine.store, row)
    return await outcome(await engine.resume(row, Resumption(latest, verdict)))
