import pytest
from playwright.sync_api import expect
from processes import written

FLOWS = {
    "rows.yaml": """
        input: {type: object, properties: {n: {type: integer}}, required: [n]}
        steps:
          seed: {type: file_reader, config: {path: seed.csv}}
          numbers:
            type: sql_transform
            from: seed
            config: {query: "SELECT range AS id, 9007199254740993 + range AS big FROM range({{ trigger.n }})"}
          each:
            type: loop
            from: "{{ ['first', 'second', 'third'] }}"
            steps: {say: {type: log, from: item, config: {message: "<b>made</b> {{ trigger.n }}"}}}
            output: "{{ say }}"
        output: "{{ numbers }}"
    """,
    "seed.csv": "a\n1\n",
    "ask.yaml": """
        steps:
          ok: {type: human_approval, from: trigger, config: {approval_message: "Ship it?"}}
          pause: {type: wait, after: ok, config: {delay_seconds: 1h}}
    """,
    "parent.yaml": "steps: {call: {type: subflow, config: {flow_id: ask}}}",
    "broken.yaml": """
        steps:
          check: {type: stop_and_error, config: {error_message: "No address"}}
        output: "mended"
    """,
    "write.yaml": """
        steps:
          post:
            type: shell_command
            on_crash: fail
            config: {command: "echo once >> posts; while kill -0 $PPID; do sleep 0.1; done"}
    """,
}


@pytest.fixture
def server(serve):
    return serve(FLOWS)


def start(server, flow, input=None):
    return server.call("POST", f"/flows/{flow}/runs?keep_tables=true", json=input).json["run_id"]


def expect_status(page, status):
    expect(page.get_by_role("status", name="Status of the run")).to_have_text(status)


def test_a_run_is_started_with_input_and_its_table_and_log_are_inspected(server, visit):
    page = visit(server, "/edit/rows.yaml")
    page.get_by_role("button", name="Run", exact=True).click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_role("button", name="Start run").click()
    expect(dialog.get_by_role("alert")).to_contain_text("required")
    dialog.get_by_role("tab", name="JSON").click()
    dialog.get_by_role("textbox", name="Input").fill('{"n": 100000}')
    dialog.get_by_role("button", name="Start run").click()
    expect_status(page, "succeeded")
    panel = page.get_by_role("region", name="Run")
    expect(panel.get_by_role("tabpanel", name="Output")).to_contain_text("9007199254740993")
    expect(panel.get_by_role("button", name="Last page")).to_be_in_viewport()
    panel.get_by_role("tab", name="Logs").click()
    expect(panel.get_by_role("table", name="Log")).to_contain_text("<b>made</b> 100000")
    panel.get_by_role("button", name="each/1/say").click()
    expect(panel.get_by_role("tabpanel", name="Data")).to_contain_text("second")
    panel.get_by_role("tab", name="Timeline").click()
    panel.get_by_role("button", name="numbers").click()
    expect(panel.get_by_role("tabpanel", name="Data")).to_contain_text("9007199254740995")
    expect(panel.get_by_role("tabpanel", name="Data")).to_contain_text("100,000")

    panel.get_by_role("tab", name="Input").click()
    expect(panel.get_by_role("tabpanel", name="Input")).to_contain_text("100000")

    page.get_by_role("button", name="Run", exact=True).click()
    expect(dialog.locator(":focus")).to_have_value("100000")


def test_a_childs_question_is_answered_in_place_and_the_run_is_followed_and_cancelled(server, visit):
    run_id = server.wait_for(start(server, "parent", {}), "waiting")["run_id"]
    page = visit(server, f"/runs/{run_id}")
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_text("Ship it?")).to_have_count(0)
    streams = []
    page.on("request", lambda request: request.url.endswith("/events") and streams.append(request.url))
    page.get_by_role("tab", name="Child runs").click()
    page.get_by_role("tabpanel").get_by_role("link").click()
    pause = page.get_by_role("row").filter(has_text="pause")
    expect(pause.get_by_role("img", name="waiting", exact=True)).to_be_visible()
    server.call("POST", f"/runs/{run_id}/cancel")
    expect(pause.get_by_role("img", name="cancelled", exact=True)).to_be_visible()
    assert len([url for url in streams if f"/runs/{run_id}/" not in url]) == 1

    page.get_by_role("link", name="Parent run").click()
    expect(page.get_by_role("heading", name="parent")).to_be_visible()
    page.get_by_role("button", name="Resume…").click()
    page.get_by_role("dialog").get_by_role("button", name="Resume").click()
    expect_status(page, "waiting")
    page.get_by_role("button", name="Cancel run").click()
    expect_status(page, "cancelled")


def test_a_failed_run_is_resumed_with_the_mended_flow(server, visit):
    page = visit(server, f"/runs/{start(server, 'broken')}")
    expect(page.get_by_role("alert")).to_contain_text("check failed: No address")
    (server.folder / "broken.yaml").write_text("steps: {fixed: {type: noop, from: trigger}}\noutput: mended\n")
    page.get_by_role("button", name="Resume…").click()
    page.get_by_role("radio", name="As it is saved now").check()
    page.get_by_role("dialog").get_by_role("button", name="Resume").click()
    expect(page.get_by_role("tabpanel", name="Output")).to_contain_text("mended")
    expect(page.locator(".react-flow__node", has_text="fixed")).to_be_visible()


def test_a_write_of_unknown_outcome_is_resumed_only_with_a_verdict(server, visit):
    run_id = start(server, "write")
    written(server.folder / "posts")
    server.kill()
    server.start()
    page = visit(server, f"/runs/{run_id}")
    page.get_by_role("button", name="Resume…").click()
    resume = page.get_by_role("dialog").get_by_role("button", name="Resume")
    resume.click()
    expect(page.get_by_role("radio", name="It did not")).to_be_focused()
    page.get_by_role("radio", name="It did: go on").check()
    resume.click()
    expect_status(page, "succeeded")
    assert (server.folder / "posts").read_text() == "once\n"
