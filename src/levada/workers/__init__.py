"""Running what users wrote: their Python, here or in a warm worker process, and their commands."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from levada.workers.prints import Log, printing
from levada.workers.tracebacks import user_failure
from levada.workers.user_code import UserCode

if TYPE_CHECKING:
    from levada.workers.commands import Completed, run_command
    from levada.workers.pool import lease, lease_blocking
    from levada.workers.worker import Worker

__all__ = [
    "Completed",
    "Log",
    "UserCode",
    "Worker",
    "lease",
    "lease_blocking",
    "printing",
    "run_command",
    "user_failure",
]

# These need asyncio, which would double the time that a worker takes to start.
_LATE = {
    "lease": "pool",
    "lease_blocking": "pool",
    "Worker": "worker",
    "Completed": "commands",
    "run_command": "commands",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _LATE:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_LATE[name]}"), name)
