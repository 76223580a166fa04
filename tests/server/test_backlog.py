import asyncio

import pytest
from in_process import DAY, on_a_loop, serving, until

from levada.server.service import Overloaded
from levada.store.listing import newest_runs

COUNT = """
    state: {n: {initial: 0, next: "{{ state.n + 1 }}"}}
    steps:
      reply: {type: respond_to_webhook}
    output: "{{ state.n }}"
"""
NOTE = 'steps: {note: {type: probe, config: {name: "{{ trigger }}", writes: true, seconds: 0.01}}}'
FAIL = 'steps: {stop: {type: probe, when: "not trigger", config: {fail_times: 1000}}}'


@on_a_loop
async def test_a_backlog_waits_in_the_store_and_runs_in_order(tmp_path, either_store):
    async with serving(tmp_path, COUNT) as service:
        in_memory, outputs = [], {}
        service.on_stop.append(lambda run: in_memory.append(len(service.engine.active)))
        service.on_stop.append(lambda run: outputs.update({run.id: run.output}))
        run_ids = await asyncio.gather(*(service.start() for _ in range(150)))
        await until(lambda: len(outputs) == 150)
    assert [outputs[run_id] for run_id in run_ids] == list(range(150))
    assert max(in_memory) <= 1


@on_a_loop
async def test_no_more_run_at_once_than_concurrency_allows(tmp_path, events):
    flow = "concurrency: 3\nsteps: {work: {type: probe, config: {seconds: 0.2}}}"
    async with serving(tmp_path, flow) as service:
        await asyncio.gather(*(service.start() for _ in range(9)))
        await until(lambda: len(events) == 18)
    assert max(events[:n].count("start ") - events[:n].count("end ") for n in range(18)) == 3


@on_a_loop
async def test_a_run_that_was_put_away_keeps_its_place(tmp_path):
    async with serving(tmp_path, "concurrency: 1\nsteps: {ask: {type: human_approval}}") as service:
        first = await service.start()
        await service.reaches(first, "waiting")
        second, third = await service.start(), await service.start()
        await until(lambda: service.store.history(second).logs)
        await service.reaches(first, "waiting")
        assert service.row(second).status == "queued"
        await service.answer(first, "ask", True, None, None)
        await service.reaches(second, "waiting")
        assert [service.row(run_id).status for run_id in (first, third)] == ["succeeded", "queued"]


@on_a_loop
async def test_callers_who_have_to_queue_get_their_replies(tmp_path):
    async with serving(tmp_path, COUNT) as service:
        replies = []
        await asyncio.gather(*(service.start(caller=replies.append) for _ in range(20)))
        await until(lambda: len(replies) == 20)


@on_a_loop
async def test_past_the_limit_on_a_backlog_nothing_is_stored(tmp_path, monkeypatch):
    monkeypatch.setattr("levada.server.service.LONGEST_BACKLOG", 2)
    async with serving(tmp_path, NOTE) as service:
        await service.pause(service.flow, "repairs")
        await asyncio.gather(service.start("a"), service.start("b"))
        with pytest.raises(Overloaded):
            await service.start("c")
        assert len(newest_runs(service.store, 9)) == 2


@on_a_loop
async def test_a_paused_flow_stores_its_triggered_runs_until_it_is_unpaused(tmp_path, events, either_store):
    async with serving(tmp_path, f"timeout: 1h\n{NOTE}") as service:
        await service.pause(service.flow, "repairs")
        run_ids = [await service.start(name) for name in "abc"]
    async with serving(tmp_path, ahead=DAY) as service:
        assert service.paused(service.flow) == "repairs"
        await service.reaches(await service.start("by hand", triggered=False), "succeeded")
        await service.unpause(service.flow)
        await service.reaches(run_ids[-1], "succeeded")
    assert events == [f"{event} {name}" for name in ("by hand", *"abc") for event in ("start", "end")]


@on_a_loop
async def test_ten_triggered_runs_that_fail_in_a_row_pause_their_flow(tmp_path, events, caplog):
    async with serving(tmp_path, FAIL) as service:
        for succeeds in [False] * 9 + [True] + [False] * 9:
            await service.start(succeeds)
        await service.start(False, triggered=False)
        assert service.paused(service.flow) is None
        await service.reaches(await service.start(False), "failed")
        assert service.row(await service.start(True)).status == "queued"
    assert "the flow flow is paused" in caplog.text
    async with serving(tmp_path) as service:
        assert "10 runs in a row failed" in service.paused(service.flow)
