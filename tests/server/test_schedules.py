import asyncio
from contextlib import AsyncExitStack, asynccontextmanager, closing
from datetime import datetime

import pytest

from levada.engine.clock import Clock
from levada.problems import Failure
from levada.server.library import Library
from levada.server.service import Overloaded, Service, Unavailable
from levada.server.watching import keep_triggers
from levada.store.store import Store


def moment(text):
    return datetime.fromisoformat(f"2027-{text}Z").timestamp()


async def until(condition):
    for _ in range(5000):
        if condition():
            return
        await asyncio.sleep(0.002)
    raise TimeoutError


class World(Clock):
    """Servers of one flow on one store, and a clock that moves only when it is told to."""

    def __init__(self, home, folder):
        super().__init__()
        self.home, self.folder = home, folder
        self.moment = 0
        self.now = lambda: self.moment
        self.outputs = []
        self.servers = 0

    def write(self, schedule, output="{{ str(run.scheduled_at)[5:16] }}", rest=""):
        text = f'triggers: [{{schedule: {{{schedule}}}}}]\nsteps: {{}}\noutput: "{output}"\n{rest}'
        (self.folder / "flow.yaml").write_text(text)

    @asynccontextmanager
    async def serving(self, start):
        self.moment = moment(start)
        async with AsyncExitStack() as stack:
            store = stack.enter_context(closing(Store(self.home)))
            service = await stack.enter_async_context(Service(store, Library(self.folder), self))
            service.on_stop.append(lambda run: self.outputs.append(run.output))
            task = asyncio.create_task(keep_triggers(service))
            stack.push_async_callback(asyncio.wait, [task])
            stack.callback(task.cancel)
            self.servers += 1
            await self.rest()
            yield service
            self.servers -= 1

    async def rest(self):
        await until(lambda: len(self.timers) == self.servers)

    async def jump_to(self, when):
        self.moment = when
        for timer in list(self.timers):
            timer.check()
        await self.rest()

    async def live_until(self, text):
        while (due := min(timer.when for timer in self.timers)) <= moment(text):
            await self.jump_to(due)
        self.moment = moment(text)


@pytest.fixture
def world(home, tmp_path):
    return World(home, tmp_path)


def serve(world, *spans):
    async def one_after_another():
        for start, end in spans:
            async with world.serving(start):
                await world.live_until(end)

    asyncio.run(one_after_another())
    return world.outputs


def test_a_skipped_time_fires_after_the_gap(world):
    world.write("cron: '30 1 * * *', timezone: Europe/Lisbon")

    assert serve(world, ("03-27T00:00", "03-29T12:00")) == ["03-27T01:30", "03-28T01:00", "03-29T00:30"]


def test_a_repeated_time_fires_once_though_the_server_restarts_in_between(world):
    world.write("cron: '30 1 * * *', timezone: Europe/Lisbon, catch_up: all")

    fired = serve(world, ("10-30T00:00", "10-31T00:45"), ("10-31T01:15", "11-01T12:00"))

    assert fired == ["10-30T00:30", "10-31T00:30", "11-01T01:30"]


@pytest.mark.parametrize(("catch_up", "made_up"), [("latest", [4]), ("all", [2, 3, 4]), ("none", [])])
def test_catch_up_says_which_missed_instants_fire(world, catch_up, made_up):
    world.write(f"every: 1h, catch_up: {catch_up}")

    fired = serve(world, ("01-05T00:30", "01-05T01:30"), ("01-05T04:30", "01-05T05:30"))

    assert fired == [f"01-05T0{hour}:00" for hour in (1, *made_up, 5)]


def test_a_changed_schedule_has_no_past_even_when_it_is_changed_back(world):
    for schedule, day in (("every: 1h", 5), ("every: 30m", 6), ("every: 1h", 7)):
        world.write(f"{schedule}, catch_up: all")
        serve(world, (f"01-0{day}T00:40", f"01-0{day}T01:10"))

    assert world.outputs == ["01-05T01:00", "01-06T01:00", "01-07T01:00"]


def test_two_servers_fire_each_instant_once(world):
    world.write("every: 1h")

    async def both():
        async with world.serving("01-05T00:30"), world.serving("01-05T00:30") as service:
            await world.live_until("01-05T05:30")
            return service.store.database.read("SELECT count(*) FROM runs")[0][0]

    assert asyncio.run(both()) == 5
    assert world.outputs == [f"01-05T0{hour}:00" for hour in range(1, 6)]


@pytest.mark.parametrize("trouble", [Overloaded("full"), Unavailable("away"), Failure("away", "store_error")])
def test_a_service_in_trouble_loses_no_instant(world, monkeypatch, trouble):
    world.write("every: 1h, catch_up: none")

    async def refuse(*arguments, **options):
        raise trouble

    async def through_trouble():
        async with world.serving("01-05T00:30") as service:
            with monkeypatch.context() as patch:
                patch.setattr(service, "submit", refuse)
                await world.jump_to(moment("01-05T01:00"))
            await world.jump_to(moment("01-05T03:30"))

    asyncio.run(through_trouble())

    assert world.outputs == ["01-05T01:00", "01-05T02:00", "01-05T03:00"]


def test_instants_of_a_suspended_machine_are_missed(world):
    world.write("every: 1m")

    async def suspended():
        async with world.serving("01-05T00:00"):
            await world.jump_to(moment("09-01T08:15:30"))

    asyncio.run(suspended())

    assert world.outputs == ["09-01T08:15"]


def test_instants_of_a_paused_flow_are_missed(world):
    world.write("every: 1m")

    async def paused():
        async with world.serving("01-05T00:00") as service:
            await service.pause(service.library.flows["flow"], "by hand")
            await world.live_until("01-05T00:03:30")
            await service.unpause(service.library.flows["flow"])
            await world.live_until("01-05T00:04:30")

    asyncio.run(paused())

    assert world.outputs == ["01-05T00:03", "01-05T00:04"]


def test_the_trigger_is_the_schedules_input_with_the_flows_defaults(world):
    schema = "input: {type: object, properties: {a: {default: 1}, b: {default: 2}}}"
    world.write("every: 1h, input: {b: 3}", "{{ trigger }}", schema)

    assert serve(world, ("01-05T00:30", "01-05T01:30")) == [{"a": 1, "b": 3}]


def test_a_schedule_follows_its_file(world):
    world.write("every: 1h", "old")

    async def edited():
        async with world.serving("01-05T00:30") as service:
            world.write("every: 1h", "newer")
            await until(lambda: service.library.flows["flow"].keys.output == "newer")
            await asyncio.sleep(0.1)
            await world.live_until("01-05T01:30")
            (world.folder / "flow.yaml").unlink()
            await until(lambda: not world.timers)

    asyncio.run(edited())

    assert world.outputs == ["newer"]
