"""Stopping runs that another process took over while this one was frozen or cut off."""

import time
from collections.abc import Mapping
from typing import TYPE_CHECKING

from levada.problems import Failure
from levada.store.runs import Runs

if TYPE_CHECKING:
    from levada.engine.run import ActiveRun

LOOK_SECONDS = 1.0
"""No lease is shorter, so the first tick after a freeze always looks."""


class Fence:
    """The next commit of a lost run would be refused, but its steps should not go on until then."""

    def __init__(self, runs: Runs) -> None:
        self._runs = runs
        self._look_at = 0.0

    def drop_lost(self, active: Mapping[str, "ActiveRun"]) -> None:
        if time.monotonic() < self._look_at:
            return
        self._look_at = time.monotonic() + LOOK_SECONDS
        # Not in a thread: a write that was about to leave would get away in the meantime.
        for run_id in self._runs.not_mine(list(active)):
            run = active[run_id]
            # A run that is ending or being left has given itself up.
            if run.journal.row.owner and not run.journal.failure:
                run.give_up(Failure("another process has taken this run over", "not_owner"))
                run.leave()
