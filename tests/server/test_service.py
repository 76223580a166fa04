import asyncio
from datetime import UTC, datetime

import pytest
from in_process import on_a_loop, serving, until

from levada.engine.recovery import Resumption
from levada.problems import Invalid
from levada.server.service import Overloaded, Unavailable
from levada.store.listing import newest_runs

ECHO = 'steps: {}\noutput: "{{ trigger }}"'
WRITE = 'steps: {write: {type: probe, config: {name: "{{ trigger }}", writes: true}}}'
SLOW = 'steps: {slow: {type: probe, config: {name: slow, seconds: "{{ trigger }}"}}}'


@on_a_loop
async def test_a_run_that_never_pauses_is_on_disk_after_one_commit(tmp_path):
    async with serving(tmp_path, ECHO) as service:
        run_id = await service.start(7)
        assert service.row(run_id).status == "succeeded"
        assert len(list(service.store.runs.journal(run_id))) == 1


@on_a_loop
async def test_input_that_does_not_fit_starts_nothing(tmp_path):
    async with serving(tmp_path, "input: {type: object}\nsteps: {}") as service:
        with pytest.raises(Invalid, match="does not fit"):
            await service.start(7)
        assert not newest_runs(service.store, 1)


@pytest.mark.parametrize("limit", ["", "concurrency: 1\n"])
@on_a_loop
async def test_requests_with_one_key_make_one_run(tmp_path, events, either_store, limit):
    async with serving(tmp_path, limit + WRITE) as service:
        at_once = await asyncio.gather(*(service.submit(service.flow, "a", once="key") for _ in range(10)))
        later = await service.submit(service.flow, "a", once="key")
        await service.reaches(later.run_id, "succeeded")
    assert {accepted.run_id for accepted in at_once} == {later.run_id}
    assert sum(accepted.is_new for accepted in [*at_once, later]) == 1
    assert events == ["start a", "end a"]


@on_a_loop
async def test_a_run_knows_the_instant_that_it_was_scheduled_for(tmp_path):
    instant = datetime(2026, 3, 1, 7, tzinfo=UTC)
    flow = 'steps: {nap: {type: wait, config: {delay_seconds: 1h}}}\noutput: "{{ run.scheduled_at }}"'
    async with serving(tmp_path, flow) as service:
        run_id = await service.start(scheduled_at=instant)
        await service.reaches(run_id, "waiting")
        service.engine.clock.skip(3600)
        assert (await service.reaches(run_id, "succeeded")).output == instant


@on_a_loop
async def test_past_the_limit_on_runs_in_memory_nothing_starts(tmp_path, monkeypatch):
    monkeypatch.setattr("levada.server.service.MOST_RUNS_IN_MEMORY", 2)
    async with serving(tmp_path, SLOW) as service:
        started = [await service.start(60) for _ in range(2)]
        with pytest.raises(Overloaded):
            await service.start(60)
        for run_id in started:
            await service.cancel(run_id)
            await service.reaches(run_id, "cancelled")
        await service.reaches(await service.start(0), "succeeded")


@on_a_loop
async def test_a_failed_run_is_resumed_and_listeners_hear_of_each_stop(tmp_path, events):
    async with serving(tmp_path, "steps: {shaky: {type: probe, config: {fail_times: 1}}}") as service:
        stops = []
        service.on_stop.append(lambda run: stops.append(run.status))
        run_id = await service.start()
        await service.reaches(run_id, "failed")
        await service.resume(run_id, Resumption())
        await service.reaches(run_id, "succeeded")
        assert stops == ["failed", "succeeded"]
        with pytest.raises(Invalid, match="nothing to resume"):
            await service.resume(run_id, Resumption())
        with pytest.raises(Invalid, match="has ended"):
            await service.cancel(run_id)


@on_a_loop
async def test_a_stop_lets_quick_runs_finish_and_leaves_slow_ones_to_the_next_server(tmp_path, events, monkeypatch):
    monkeypatch.setattr("levada.server.service.GRACE_SECONDS", 0.5)
    async with serving(tmp_path, SLOW) as service:
        quick, slow = await service.start(0.1), await service.start(1.5)
    with pytest.raises(Unavailable, match="stopping"):
        await service.start(0)
    assert events == ["start slow", "start slow", "end slow"]
    async with serving(tmp_path) as service:
        assert service.row(quick).status == "succeeded"
        await service.reaches(slow, "succeeded")


@on_a_loop
async def test_old_runs_are_pruned(tmp_path, monkeypatch):
    async with serving(tmp_path, ECHO) as service:
        run_id = await service.start()
    monkeypatch.setenv("LEVADA_RETENTION", "0s")
    async with serving(tmp_path) as service:
        await until(lambda: service.store.runs.find(run_id) is None)


@on_a_loop
async def test_runs_go_on_when_the_database_returns(tmp_path, postgres, postgres_store):
    child = 'steps: {nap: {type: wait, config: {delay_seconds: 4}}}\noutput: "done"'
    parent = 'concurrency: 1\nsteps: {call: {type: subflow, config: {flow_id: child}}}\noutput: "{{ call }}"'
    async with serving(tmp_path, parent, child=child) as service:
        first, second = await service.start(), await service.start()
        await until(lambda: service.row(first).status == "waiting")
        postgres.stop()
        service.engine.clock.skip(4)
        await until(lambda: not service.is_healthy and not service.engine.active)
        with pytest.raises(Unavailable):
            await service.start(flow="child")
        postgres.start()
        await until(lambda: service.is_healthy)
        await until(lambda: service.engine.clock.skip(0.1) or service.row(second).ended_at)
        assert [(await service.reaches(run_id, "succeeded")).output for run_id in (first, second)] == ["done"] * 2
