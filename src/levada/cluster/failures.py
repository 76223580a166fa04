"""What can go wrong between the coordinator and a worker."""

import sys
from functools import cache

from levada.problems import Failure


class WorkerLost(Failure):
    """The call may have begun, and how it ended is not known."""

    def __init__(self, message: str = "the cluster lost the worker while it ran the code") -> None:
        super().__init__(message, "worker_crashed")


def unavailable(address: str, what: str) -> Failure:
    return Failure(f"the cluster at {address} {what}", "cluster_unavailable")


@cache
def versions() -> str:
    """What must be the same on both sides, as calls travel in pickles and bytecode."""
    from importlib.metadata import version

    return f"Levada {version('levada')} on Python {sys.version_info.major}.{sys.version_info.minor}"


def mismatch(there: str, here: str) -> Failure:
    message = f"{there}, but the coordinator has {here}; install the same versions on every worker"
    return Failure(message, "version_mismatch", retryable=False)
