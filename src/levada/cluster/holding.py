"""The Dask worker's side of a lease. Both tasks give None if the process is gone."""

import pickle
import threading
import uuid
from typing import Any

from levada.cluster.failures import mismatch, versions
from levada.cluster.hosting import Order, log_for, process_for, watched
from levada.data.work import Cancelled, Work, current_work
from levada.problems import Failure
from levada.workers import Log, Worker
from levada.workers.messages import pack
from levada.workers.prints import bounded
from levada.workers.serving import answer_whole, refusal


class _Held:
    def __init__(self, process: Worker, log: Log) -> None:
        self.process = process
        self.log = log
        self.calls = 0
        self.in_use = threading.Lock()
        self.is_given_back = False
        self.over = threading.Event()


_held: dict[str, _Held] = {}


def hold(expected: str, order: bytes) -> bytes | None:
    """A task that lasts as long as the lease. Every release must keep this name and these parameters."""
    from distributed import get_worker, secede

    dask_worker: Any = get_worker()
    try:
        if expected != versions():
            raise mismatch(f"the worker at {dask_worker.address} has {versions()}", expected)
        secede()  # type: ignore[no-untyped-call]
        ordered, work = Order(*pickle.loads(order)), Work()
        with watched(dask_worker, ordered.key, work):
            work.run(lambda: _hold(dask_worker, ordered))
    except Failure as failure:
        return bytes(refusal(failure))
    except Cancelled:
        pass
    return None


def _hold(dask_worker: Any, order: Order) -> None:
    log = log_for(dask_worker, order)
    with process_for(dask_worker, order, log) as process:
        name = uuid.uuid4().hex
        held = _held[name] = _Held(process, log)
        try:
            dask_worker.log_event(order.client, [f"{order.key} held", name])
            with current_work().interruptible(held.over.set):
                held.over.wait()
        finally:
            del _held[name]
            if not held.is_given_back:
                process.kill()
            with held.in_use:
                held.over.set()


def use(name: str, number: int, call: bytes | None) -> bytes | None:
    """A task: the lease's call of this number, which is made once and in its turn. Without a call, the lease ends."""
    if not (held := _held.get(name)):
        return None
    with held.in_use:
        if held.over.is_set() or number != held.calls + 1:
            return None
        held.calls = number
        if call is None:
            held.is_given_back = True
            held.over.set()
            return bytes(pack((None, None), "the result"))
        try:
            held.process.print_to(bounded(held.log))
            held.process.submit(answer_whole, call)
            answered: bytes = held.process.result()
        except Failure as failure:
            return bytes(refusal(failure))
        return answered
