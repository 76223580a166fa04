"""The circuit breaker: a host that keeps failing is left alone, but for a trial call now and then."""

import logging

from levada.engine.step import StepRun
from levada.problems import Failure

MOST_FAILED_STEPS = 5
PAUSE_SECONDS = 30
MOST_HOSTS = 10_000
"""Hosts may come from data, so only the latest to fail are remembered."""

log = logging.getLogger("levada.server")


class Breaker:
    def __init__(self) -> None:
        self._failed_steps: dict[str, int] = {}
        self._next_trials: dict[str, float] = {}

    def check(self, step: StepRun, host: str) -> None:
        if host not in self._next_trials:
            return
        now = step.run.clock.now()
        if (left := self._next_trials[host] - now) > 0:
            message = (
                f"{host} was not called: it has failed {MOST_FAILED_STEPS} steps in a row, "
                f"so its circuit breaker is open for another {left:.0f} s"
            )
            raise Failure(message, "upstream_error", retry_after=left)
        # This call is the trial. Should it never end, another follows after the same pause.
        self._next_trials[host] = now + PAUSE_SECONDS

    def answered(self, step: StepRun, host: str) -> None:
        self._failed_steps.pop(host, None)
        if self._next_trials.pop(host, None):
            log.info("%s answers again, so its circuit breaker is closed", step.run.masked(host))

    def failed(self, step: StepRun, host: str) -> None:
        retry = step.step.keys.retry
        if retry and step.attempts < retry.attempts:
            return
        count = self._failed_steps[host] = self._failed_steps.pop(host, 0) + 1
        if count == MOST_FAILED_STEPS:
            self._next_trials[host] = step.run.clock.now() + PAUSE_SECONDS
            log.warning("%s has failed %d steps in a row, so its circuit breaker is open", step.run.masked(host), count)
        if len(self._failed_steps) > MOST_HOSTS:
            oldest = next(iter(self._failed_steps))
            del self._failed_steps[oldest]
            self._next_trials.pop(oldest, None)
