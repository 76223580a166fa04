"""A `Service` in the test's own process, on a real store, with a clock that the test can move on."""

import asyncio
import functools
import time
from contextlib import asynccontextmanager, closing
from textwrap import dedent

from levada.data.home import default_home
from levada.engine.clock import Clock
from levada.engine.result import Run
from levada.server.library import Library
from levada.server.service import Service
from levada.store.store import Store, default_url

DAY = 86400


class SkippingClock(Clock):
    def __init__(self, ahead):
        super().__init__()
        self._ahead = ahead
        self.now = lambda: time.time() + self._ahead

    def skip(self, seconds):
        self._ahead += seconds
        for timer in list(self.timers):
            timer.check()


class Served(Service):
    async def start(self, input=None, flow="flow", **options):
        return (await self.submit(self.library.flows[flow], input, **options)).run_id

    @property
    def flow(self):
        return self.library.flows["flow"]

    def row(self, run_id):
        return self.store.runs.get(run_id)

    async def reaches(self, run_id, status):
        """Wait until the run is in the store alone, with this status."""
        await until(lambda: self.row(run_id).status == status and not self.engine.holds(run_id))
        return Run.stored(self.store, self.row(run_id))


@asynccontextmanager
async def serving(folder, flow=None, ahead=0, **others):
    for name, text in ({"flow": flow} | others if flow else others).items():
        (folder / f"{name}.yaml").write_text(dedent(text))
    with closing(Store(default_home(), default_url())) as store:
        async with Served(store, Library(folder), SkippingClock(ahead)) as service:
            assert not service.library.problems
            yield service


async def until(holds, seconds=20):
    deadline = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < deadline, "it never came about"
        await asyncio.sleep(0.01)


def on_a_loop(test):
    @functools.wraps(test)
    def run(**fixtures):
        asyncio.run(test(**fixtures))

    return run
