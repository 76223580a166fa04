import signal

import pytest
from playwright.sync_api import expect

FILES = {
    "flow.yaml": """
        steps:
          rows: {type: file_reader, config: {path: rows.csv}}
          keep: {type: data_filter, from: rows, config: {condition: "true"}}
          say: {type: log, after: keep, config: {message: Hello}}
    """,
    "rows.csv": "name,unit price\nAna,2.5\n",
}


@pytest.fixture
def server(serve):
    server = serve(FILES)
    started = server.call("POST", "/flows/flow/runs?keep_tables=true", json={"who": "<b>Rui</b>"})
    server.wait_for(started.json["run_id"])
    return server


def field_of(page, step, label):
    page.locator(f'.react-flow__node[data-id="{step}"]').click()
    return page.get_by_role("textbox", name=label, exact=True)


def test_an_expression_is_completed_previewed_and_saved(server, visit):
    page = visit(server, "/edit/flow.yaml")
    preview = page.get_by_role("status", name="Preview")

    condition = field_of(page, "keep", "Condition")
    condition.fill("")
    condition.press_sequentially("record.un")
    page.get_by_role("option", name="unit price").click()
    expect(condition).to_have_text('record["unit price"]')
    condition.press_sequentially(" * 2")
    expect(preview).to_contain_text("5.0")

    message = field_of(page, "say", "Message")
    message.press("End")
    message.press_sequentially(" it's {{ trigger.")
    page.get_by_role("option", name="who").click()
    expect(preview).to_contain_text("Hello it's <b>Rui</b>")
    message.press_sequentially("m")
    expect(preview).to_contain_text('there is no key "whom"')
    message.press("Backspace")
    message.press("Tab")
    expect(message).not_to_be_focused()
    expect(preview).to_be_hidden()

    page.keyboard.press("Control+s")
    expect(page.get_by_text("Saved", exact=True)).to_be_visible()
    assert "Hello it's {{ trigger.who}}" in (server.folder / "flow.yaml").read_text()


def test_a_save_has_the_last_keystroke_even_while_an_earlier_save_is_under_way(server, visit):
    page = visit(server, "/edit/flow.yaml")
    message = field_of(page, "say", "Message")
    message.press("End")
    server.process.send_signal(signal.SIGSTOP)
    for key in ["1", "Control+s", "2", "3", "Backspace", "4", "Control+s"]:
        page.keyboard.press(key)
    expect(page.get_by_text("Saving…")).to_be_visible()
    server.process.send_signal(signal.SIGCONT)

    expect(page.get_by_text("Saved", exact=True)).to_be_visible()
    assert "message: Hello124}" in (server.folder / "flow.yaml").read_text()
