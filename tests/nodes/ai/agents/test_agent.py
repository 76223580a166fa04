import asyncio
import json
from decimal import Decimal

import pytest
from processes import engine_to_kill, eventually, is_gone, written
from services.mcp_shop import COMMAND
from services.scripted_model import Says, model, refusal  # noqa: F401

import levada
import levada.testing
from levada.sdk.engines import current_engine, current_store

PAY = """
description: Pays an amount.
input:
  type: object
  required: [amount]
  properties: {amount: {type: number}, currency: {default: EUR}}
steps:
  check: {type: stop_and_error, when: trigger.amount > 100, config: {error_message: too much}}
  pay: {type: probe, config: {name: "{{ trigger.amount }}", writes: true}}
output: "{{ trigger }}"
"""
GUARDED = [{"path": "pay", "approval": True}]


def calls(*pairs):
    return Says(calls=list(pairs))


def pays(amount):
    return calls(("pay", {"amount": amount}))


@pytest.fixture
def agent(write_flow, model):  # noqa: F811
    """Writes a flow of one agent, which has the tool `pay` unless it is given others."""
    write_flow(PAY, "pay.yaml")

    def write(keys=None, tests=(), **config):
        tools = {} if "mcp_servers" in config else {"flows": [{"path": "pay"}]}
        step = {"type": "agent", "config": {"base_url": model.base_url, "model": "m", "prompt": "Go."} | tools | config}
        flow = {
            "steps": {"clerk": step | (keys or {})},
            "output": "{{ [clerk, ports.clerk.calls, ports.clerk.usage] }}",
        }
        return write_flow(json.dumps(flow | {"tests": list(tests)}))

    write.model = model
    return write


def run(path):
    return levada.load(path).run()


def answered(waiting, approved=True, comment=None):
    (question,) = waiting.questions
    levada.approve(question.run_id, question.step, reject=not approved, comment=comment)
    return levada.resume(waiting.id)


def statuses(finished):
    return [call["status"] for call in finished.raise_for_status().output[1]]


def paid(events):
    return [event.removeprefix("end ") for event in events if event.startswith("end")]


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_a_flow_is_described_to_the_model_and_its_output_goes_back(agent, events, provider):
    agent.model.says(calls(("pay", {"amount": 1}), ("pay", {"amount": 2})), "Both are paid.")

    answer, made, usage = run(agent(provider=provider)).raise_for_status().output

    first, second = map(json.dumps, agent.model.bodies)
    assert (answer, paid(events)) == ("Both are paid.", ["1", "2"])
    assert made[1]["result"] == '{"amount":2,"currency":"EUR"}'
    assert usage == {"input_tokens": 6, "output_tokens": 4, "model": "m", "turns": 2}
    assert "Pays an amount." in first
    assert '"required": ["amount"]' in first
    assert all(json.dumps(call["result"]) in second for call in made)


def test_an_argument_keeps_all_its_digits(agent, events):
    agent.model.says(calls(("pay", '{"amount": 0.12345678901234567890123}')), "Paid.")

    assert run(agent()).output[1][0]["arguments"] == {"amount": Decimal("0.12345678901234567890123")}
    assert paid(events) == ["0.12345678901234567890123"]


def test_bad_calls_and_failed_ones_go_back_to_the_model(agent, events):
    bad = ("pey", {}), ("pay", "{oops"), ("pay", {"amount": "ten"}), ("pay", {"amount": 500})
    agent.model.says(calls(*bad), "Sorry.")

    assert statuses(run(agent())) == ["invalid", "invalid", "invalid", "failed"]

    told = [message["content"] for message in agent.model.bodies[1]["messages"][2:]]
    for text, part in zip(told, ['did you mean "pay"?', "JSON object", 'at "amount"', "too much"], strict=True):
        assert text.startswith("Error: ")
        assert part in text


def test_a_result_that_is_too_large_is_not_cut(agent, write_flow):
    write_flow("steps: {}\noutput: \"{{ ['x' * 1000] * 1001 }}\"", "pay.yaml")
    agent.model.says(pays(1), "Oh.")

    run(agent()).raise_for_status()

    assert agent.model.prompts[1].startswith("The call succeeded, but its result is over")


@pytest.mark.parametrize("bound", [{"max_turns": 3}, {"max_calls": 2}])
def test_the_bound_fails_the_step_and_a_higher_one_lets_it_go_on(agent, events, bound):
    agent.model.says(pays(1), pays(2), pays(3), "Done.")

    failed = run(agent(**bound))

    assert (failed.error.code, paid(events)) == ("limit_exceeded", ["1", "2"])
    agent()
    assert levada.resume(failed.id, latest=True).output[0] == "Done."
    assert (paid(events), len(agent.model.requests)) == (["1", "2", "3"], 4)


def test_a_mended_flow_cannot_give_a_conversation_another_task(agent):
    agent.model.says(pays(1))
    failed = run(agent(max_turns=1))
    agent(prompt="Pay nobody.")

    assert levada.resume(failed.id, latest=True).error.code == "source_changed"


def test_a_run_that_has_failed_asks_the_model_no_more(agent, write_flow, events):
    write_flow("steps: {pay: {type: probe, config: {name: slowly, writes: true, seconds: 0.3}}}", "pay.yaml")
    agent.model.says(pays(1), "Paid.")
    flow = json.loads(agent().read_text())
    stop = "import probe, time\ndef run(data):\n    while not probe.EVENTS: time.sleep(0.01)\n    raise ValueError"
    flow["steps"]["stop"] = {"type": "python_function", "config": {"code": stop}}

    failed = run(write_flow(json.dumps(flow)))

    assert (failed.steps["clerk"], paid(events), len(agent.model.requests)) == ("cancelled", ["slowly"], 1)


def test_a_retry_goes_on_from_the_last_call(agent, events):
    agent.model.says(pays(1), refusal(503), "Paid.")

    finished = run(agent({"retry": {"attempts": 2, "delay": 0}}))

    assert (finished.output[0], paid(events), finished.tokens) == ("Paid.", ["1"], 10)


def test_the_calls_of_a_reply_that_was_cut_off_are_not_made(agent, events):
    agent.model.says(Says(calls=[("pay", {"amount": 1})], ending="cut"))

    assert (run(agent()).error.code, events) == ("LLM_FAILED", [])


@pytest.mark.parametrize(
    ("flows", "says"), [([{"path": "absent"}], "absent"), ([{"path": "pay"}] * 2, 'two tools are named "pay"')]
)
def test_a_fault_in_the_tools_is_found_before_anything_is_paid_for(agent, flows, says):
    assert says in run(agent(flows=flows)).error.message
    assert agent.model.requests == []


def test_a_missing_secret_in_a_tool_is_for_a_person_to_mend(agent, write_flow):
    write_flow("steps: {}\noutput: \"{{ secret('bank') }}\"", "pay.yaml")
    agent.model.says(pays(1), "Oh.")

    assert run(agent()).error.code == "missing_secret"


def test_each_guarded_call_has_its_own_approval(agent, events):
    agent.model.says(pays(1), pays(2), "One is paid.")

    first = run(agent(flows=GUARDED))
    assert first.questions[0][1:] == ("clerk:1", 'May the agent call pay with {"amount":1,"currency":"EUR"}?')
    assert events == []
    second = answered(first)
    for stale in ("clerk:1", "clerk"):
        with pytest.raises(levada.Invalid, match="clerk:2"):
            levada.approve(first.id, stale)
    finished = answered(second, approved=False, comment="not today")

    assert (statuses(finished), paid(events)) == (["succeeded", "rejected"], ["1"])
    assert [prompt.endswith("not today") for prompt in agent.model.prompts] == [False, False, True]


def test_a_question_hides_nothing_of_the_arguments(agent):
    agent.model.says(calls(("pay", {"amount": 1, "to": "a\u202eb"})))

    assert r"a\u202eb" in run(agent(flows=GUARDED)).questions[0].message


def test_a_tool_flow_waits_for_its_own_approval(agent, write_flow):
    write_flow('steps: {ask: {type: human_approval}}\noutput: "{{ ask.decision }}"', "pay.yaml")
    agent.model.says(pays(1), "Paid.")

    assert answered(run(agent())).output[0] == "Paid."
    assert agent.model.prompts == ["Go.", "approved"]


def test_a_served_agent_sends_a_link_for_each_call(agent, serve):
    agent.model.says(pays(1), pays(2), "Done.")
    agent.model.on("/slack", refusal(200))
    notice = {"notification_channel": "slack", "slack": {"webhook_ref": f"{agent.model.url}/slack"}}
    files = {"flow.yaml": agent(flows=GUARDED, approvals=notice).read_text(), "pay.yaml": "steps: {}"}
    server = serve(files, {"LEVADA_PUBLIC_URL": "http://127.0.0.1"})
    run_id = server.call("POST", "/flows/flow/runs", json={}).json["run_id"]

    def link(position):
        notices = eventually(lambda: [each for each in agent.model.requests if each.path == "/slack"][position:])
        return notices[0].json["text"].partition("<http://127.0.0.1")[2].partition("|")[0]

    assert server.call("POST", link(0), body="approved=true", token=False).status == 200
    assert b"<form" in server.call("GET", link(1), token=False).body
    assert server.call("POST", link(0), body="approved=true", token=False).status == 409
    assert server.call("POST", f"/runs/{run_id}/approvals/clerk:2", json={"approved": False}).status < 300
    assert [call["status"] for call in server.wait_for(run_id)["output"][1]] == ["succeeded", "rejected"]


def test_the_tools_of_a_server_are_chosen_renamed_and_called(agent, shop):
    chosen = shop | {"tools": ["stock", "photo"], "prefix": "shop_"}
    wanted = ("shop_stock", {"sku": "A"}), ("shop_stock", {"sku": "gone"}), ("shop_stock", {}), ("shop_crash", {})
    agent.model.says(calls(*wanted, ("shop_photo", {})), "Five.")

    assert statuses(run(agent(mcp_servers=[chosen]))) == ["succeeded", "failed", "invalid", "invalid", "succeeded"]
    assert [tool["function"]["name"] for tool in agent.model.bodies[0]["tools"]] == ["shop_stock", "shop_photo"]
    assert "image/png" in agent.model.prompts[1]


def test_a_slip_under_approval_leaves_no_tool_unguarded(agent, shop):
    assert 'did you mean "ship"?' in run(agent(mcp_servers=[shop | {"approval": ["shipp"]}])).error.message


@pytest.mark.parametrize("tool", ["crash", "wait"])
def test_a_waiting_agent_holds_no_process(agent, write_flow, tool):
    write_flow("steps: {ask: {type: human_approval}}", "wait.yaml")
    agent.model.says(calls(("process", {}), ("process", {})), calls((tool, {})))
    flow = levada.load(agent(flows=[{"path": "wait"}], mcp_servers=[{"command": COMMAND, "approval": ["crash"]}]))
    seen = []

    def look(waiting):
        (pid,) = {json.loads(message["content"])["pid"] for message in agent.model.bodies[1]["messages"][2:]}
        seen.append(is_gone(pid))
        waiting.leave()

    async def sit():
        current_engine().on_question = look
        await flow.arun()

    asyncio.run(sit())
    assert seen == [True]


def killed_while_shipping(agent, shop, tmp_path, **keys):
    """After one shipment, and within a second."""
    log, gate = str(tmp_path / "log"), tmp_path / "gate"
    agent.model.says(calls(("ship", {"log": log})), calls(("ship", {"log": log, "gate": str(gate)})), "Shipped.")
    with engine_to_kill(agent(keys, mcp_servers=[shop])):
        assert eventually(lambda: len(written(tmp_path / "log")) == 6)
    gate.touch()
    return current_store().runs.unended()[0].id


def test_after_a_kill_only_the_call_in_flight_is_repeated_with_its_key(agent, shop, tmp_path):
    finished = levada.resume(killed_while_shipping(agent, shop, tmp_path))

    first, second, again = written(tmp_path / "log")[::3]
    assert first != second == again
    assert (finished.output[0], len(agent.model.requests), finished.tokens) == ("Shipped.", 3, 15)


def test_with_on_crash_fail_a_person_settles_the_call_in_flight(agent, shop, tmp_path):
    run_id = killed_while_shipping(agent, shop, tmp_path, on_crash="fail")

    assert levada.resume(run_id).error.code == "outcome_unknown"
    assert levada.resume(run_id, verdict="assume_done").output[0] == "Shipped."
    assert len(written(tmp_path / "log")[::3]) == 2


def test_a_kill_while_the_model_thinks_leaves_no_outcome_unknown(agent, shop, tmp_path):
    agent.model.says(calls(("ship", {"log": str(tmp_path / "log")})), Says("Late.", delay=20), "Shipped.")
    with engine_to_kill(agent({"on_crash": "fail"}, mcp_servers=[shop])):
        assert eventually(lambda: len(agent.model.requests) == 2)

    assert levada.resume(current_store().runs.unended()[0].id).output[0] == "Shipped."
    assert len(written(tmp_path / "log")[::3]) == 1


SCRIPT = {"clerk.model": [{"out": {"tool": "pay", "arguments": {"amount": 3}}}, {"out": "Paid."}]}


@pytest.mark.parametrize(
    ("test", "told"),
    [
        ({"mock": {"clerk.pay": "ok"}, "answers": {"clerk": "approved"}}, "ok"),
        ({"mock": {"clerk.pay.pay": None}, "answers": {"clerk": "approved"}}, '{"amount":3,"currency":"EUR"}'),
        ({"fail": {"clerk.pay": {"message": "no funds"}}, "answers": {"clerk": "approved"}}, "no funds"),
        ({}, "Nobody approved this call in time, so it was not made."),
    ],
)
def test_a_flow_test_scripts_the_model_the_tools_and_the_person(agent, events, test, told):
    expect = {"calls": {"clerk.model": {"times": 2, "input": told}}}
    path = agent(flows=GUARDED, approvals={"timeout_hours": 8}, tests=[test | {"turns": SCRIPT, "expect": expect}])

    (case,) = levada.testing.flow_tests(path)
    case.run()

    assert (agent.model.requests, events) == ([], [])


@pytest.mark.parametrize(
    ("mock", "lacking"), [({}, "clerk.model"), ({"clerk.model": {"tool": "crash"}}, "clerk.crash")]
)
def test_a_flow_test_calls_no_model_and_no_mcp_tool_for_real(agent, shop, mock, lacking):
    (case,) = levada.testing.flow_tests(agent(mcp_servers=[shop], tests=[{"mock": mock}]))

    with pytest.raises(AssertionError, match=f'"{lacking}" writes, and is not mocked'):
        case.run()
