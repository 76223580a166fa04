import asyncio
from textwrap import dedent

import pytest
from in_process import DAY, on_a_loop, serving, until

from levada.engine import control

NAP = """
    steps:
      before: {type: probe, config: {name: before, writes: true}}
      nap: {type: wait, after: before, config: {delay_seconds: 3d}}
    output: rested
"""
ASK = 'steps: {ask: {type: human_approval}}\noutput: "{{ ask.decision }}"'
CALL = 'steps: {call: {type: subflow, config: {flow_id: child}}}\noutput: "{{ call }}"'


@on_a_loop
async def test_a_long_wait_lives_in_the_store_over_a_restart(tmp_path, events, either_store):
    async with serving(tmp_path, NAP) as service:
        run_id = await service.start()
        await service.reaches(run_id, "waiting")
        row = service.row(run_id)
        assert (row.owner, row.wake_at) == (None, pytest.approx(row.created_at + 3 * DAY, abs=10))
    async with serving(tmp_path, ahead=3 * DAY) as service:
        assert (await service.reaches(run_id, "succeeded")).output == "rested"
    assert events == ["start before", "end before"]


@pytest.mark.parametrize(
    "flow",
    [
        "timeout: 1h\nsteps: {ask: {type: human_approval}}",
        "steps: {ask: {type: human_approval, timeout: 1h}}",
        "steps: {call: {type: subflow, config: {flow_id: child, timeout_seconds: 1h}}}",
        "steps: {call: {type: subflow, config: {flow_id: hurried}}}",
    ],
)
@on_a_loop
async def test_a_deadline_wakes_a_run_that_was_put_away(tmp_path, flow):
    async with serving(tmp_path, flow, child=ASK, hurried=f"timeout: 1h\n{ASK}") as service:
        run_id = await service.start()
        await service.reaches(run_id, "waiting")
        service.engine.clock.skip(3601)
        assert (await service.reaches(run_id, "failed")).error.code == "timeout"


@on_a_loop
async def test_a_timeout_over_long_pauses_between_attempts_is_not_started_anew(tmp_path, events):
    flow = "steps: {shaky: {type: probe, timeout: 1h, retry: {attempts: 9, delay: 2h}, config: {fail_times: 9}}}"
    async with serving(tmp_path, flow) as service:
        run_id = await service.start()
        await until(lambda: service.row(run_id).status == "waiting")
        service.engine.clock.skip(3601)
        assert (await service.reaches(run_id, "failed")).error.code == "timeout"


@on_a_loop
async def test_an_answer_from_another_process_wakes_the_parent_of_the_run_that_asked(tmp_path, cli, either_store):
    async with serving(tmp_path, CALL, child=ASK) as service:
        run_id = await service.start()
        (question,) = (await service.reaches(run_id, "waiting")).questions
        assert (await asyncio.to_thread(cli, "approve", question.run_id, "ask")).returncode == 0
        assert (await service.reaches(run_id, "succeeded")).output == "approved"


@on_a_loop
async def test_an_answer_that_comes_just_as_its_run_is_put_away_is_noticed(tmp_path):
    async with serving(tmp_path, ASK) as service:
        put_away, service.engine.on_rest = service.engine.on_rest, lambda run: None
        run_id = await service.start()
        await until(lambda: service.row(run_id).status == "waiting")
        control.answer(service.store, run_id, "ask", False, "ana")
        put_away(service.engine.active[run_id])
        assert (await service.reaches(run_id, "succeeded")).output == "rejected"


@on_a_loop
async def test_a_run_that_was_put_away_is_cancelled_with_its_child(tmp_path):
    async with serving(tmp_path, CALL, child=ASK) as service:
        run_id = await service.start()
        await service.reaches(run_id, "waiting")
        await service.cancel(run_id)
        assert [row.status for row in (service.row(run_id), *service.store.runs.children(run_id))] == ["cancelled"] * 2


@pytest.mark.parametrize(("seconds", "status", "replies"), [(20, "succeeded", 1), (40, "waiting", 0)])
@on_a_loop
async def test_a_caller_is_kept_waiting_only_if_the_reply_can_come_in_time(tmp_path, seconds, status, replies):
    flow = """
        steps:
          nap: {type: wait, config: {delay_seconds: "{{ trigger }}"}}
          reply: {type: respond_to_webhook, after: nap}
    """
    async with serving(tmp_path, flow) as service:
        heard = []
        accepted = await service.submit(service.flow, seconds, caller=heard.append)
        await accepted.saved()
        await until(lambda: service.row(accepted.run_id).status == "waiting")
        service.engine.clock.skip(20)
        assert ((await accepted.active.task).status, len(heard)) == (status, replies)


@on_a_loop
async def test_only_runs_of_the_served_folder_and_their_children_are_taken_up(tmp_path):
    served, other = tmp_path / "flows", tmp_path / "flows too"
    served.mkdir()
    other.mkdir()
    (other / "child.yaml").write_text(dedent(NAP))
    async with serving(other, NAP) as service:
        foreign = await service.start()
    call = "steps: {call: {type: subflow, config: {flow_id: ../flows too/child, wait_for_completion: false}}}"
    async with serving(served, call + '\noutput: "{{ call.run_id }}"') as service:
        child = (await service.reaches(await service.start(), "succeeded")).output
    async with serving(served, ahead=4 * DAY) as service:
        await service.reaches(child, "succeeded")
        assert service.row(foreign).status == "waiting"


@on_a_loop
async def test_a_run_whose_owner_has_died_is_finished(tmp_path, either_store):
    async with serving(tmp_path, ASK) as service:
        run_id = await service.start()
        await service.reaches(run_id, "waiting")
        dead = "UPDATE runs SET owner = 'gone', status = 'running'"
        service.store.database.write(lambda connection: connection.execute(dead))
        await service.answer(run_id, "ask", True, None, None)
    async with serving(tmp_path) as service:
        await service.reaches(run_id, "succeeded")


@on_a_loop
async def test_a_run_that_cannot_be_resumed_is_tried_less_and_less_often(tmp_path, caplog):
    async with serving(tmp_path, NAP, sound=NAP + "    name: sound") as service:
        broken, sound = await service.start(), await service.start(flow="sound")
        await service.reaches(sound, "waiting")
        damage = "UPDATE flows SET text = 'steps: {a: {type: gone}}' WHERE name = 'flow'"
        service.store.database.write(lambda connection: connection.execute(damage))
        service.engine.clock.skip(3 * DAY)
        await service.reaches(sound, "succeeded")
        await until(lambda: len(caplog.messages) == 2)
    assert [message.partition(":")[0] for message in caplog.messages] == [
        f"run {broken} will be tried again in {seconds} s" for seconds in (1, 2)
    ]
