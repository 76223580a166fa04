"""Navigation, and the pages that list flows, runs, approvals and secrets."""

import re

import pytest
from playwright.sync_api import expect

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"
FLOWS = {
    "ask.yaml": """
        steps: {ok: {type: human_approval, from: trigger, config: {approval_message: "Ship {{ trigger }}?"}}}
        output: "{{ ok }}"
    """,
    "nightly.yaml": f"""
        description: "{MARKUP}"
        triggers: [schedule: {{cron: "0 7 29 2 *"}}]
        steps: {{key: {{type: set, config: {{values: {{length: "{{{{ len(secret('api_key')) }}}}"}}}}}}}}
        output: "{{{{ key.length }}}}"
    """,
    "odd/50% #1.yaml": "steps: {a: {type: nop}}",
}


@pytest.fixture
def server(serve):
    return serve(FLOWS)


def start(server, flow, input=None):
    return server.call("POST", f"/flows/{flow}/runs", json=input).json["run_id"]


def test_a_waiting_run_is_answered_from_the_inbox_and_its_question_stays_text(server, visit):
    first, second = (server.wait_for(start(server, "ask", what), "waiting")["run_id"] for what in (MARKUP, "pears"))
    page = visit(server)
    page.get_by_role("link", name="Approvals 2 waiting").click()

    question = page.get_by_role("article").filter(has_text=f"Ship {MARKUP}?")
    question.get_by_label("Your name").fill("stores")
    question.get_by_label("Comment").fill("counted twice")
    question.get_by_role("button", name="Approve").click()
    expect(page.get_by_role("link", name="Approvals 1 waiting")).to_be_visible()
    page.get_by_role("article").filter(has_text="pears").get_by_role("button", name="Reject").click()

    expect(page.get_by_text("Nothing waits for you")).to_be_visible()
    approved = server.wait_for(first)["output"]
    assert (approved["decision"], approved["by"], approved["comment"]) == ("approved", "stores", "counted twice")
    assert "rejected" in str(server.wait_for(second)["output"])


def test_a_secret_is_stored_whole_and_is_neither_overwritten_nor_deleted_unasked(server, visit):
    page = visit(server, "/secrets")

    def add(name, value):
        page.get_by_role("button", name="New secret").click()
        page.get_by_label("Name").fill(name)
        page.get_by_label("Value").fill(value)
        page.get_by_role("button", name="Save").click()

    add("api_key", "two\nlines")
    expect(page.get_by_role("cell", name="api_key", exact=True)).to_be_visible()
    add("API-KEY", "another")
    expect(page.get_by_role("alert")).to_contain_text('There is a secret "api_key" already')
    page.keyboard.press("Escape")
    assert server.wait_for(start(server, "nightly"))["output"] == len("two\nlines")

    page.get_by_role("button", name="Delete api_key").click()
    page.get_by_role("dialog").get_by_role("button", name="Delete", exact=True).click()
    expect(page.get_by_text("No secrets yet")).to_be_visible()
    assert server.call("GET", "/secrets").json["names"] == []


def test_the_list_of_flows_pauses_searches_and_leads_to_a_broken_file(server, visit):
    server.wait_for(start(server, "nightly"), "failed")
    page = visit(server)
    row = page.get_by_role("row").filter(has_text=MARKUP)
    expect(row).to_contain_text("0 7 29 2 *")
    expect(row.get_by_role("link", name="failed")).to_be_visible()

    row.get_by_role("switch").click()
    expect(row).to_contain_text("Paused")
    assert server.call("GET", "/flows/nightly").json["paused"] == "paused by hand"
    row.get_by_role("switch").click()
    expect(row).to_contain_text(re.compile(r"in [\d,]+ \w+"))

    page.get_by_label("Search flows").fill("ODD/")
    expect(page.get_by_role("row")).to_have_count(0)
    expect(page.get_by_role("listitem")).to_contain_text("nop")
    page.get_by_role("link", name="odd/50% #1.yaml").click()
    expect(page).to_have_title("odd/50% #1.yaml · Levada")


def test_history_is_paged_and_its_filters_outlast_a_reload(server, visit):
    server.wait_for(start(server, "ask", "pears"), "waiting")
    for _ in range(50):
        start(server, "nightly")
    page = visit(server, "/runs")
    runs = page.get_by_role("table").get_by_role("link")
    expect(runs).to_have_text(["nightly"] * 50)
    page.get_by_role("button", name="Older").click()
    expect(runs).to_have_text(["ask"])

    page.get_by_label("Status").select_option("waiting")
    page.reload()
    expect(runs).to_have_text(["ask"])
    page.get_by_label("Flow", exact=True).select_option("nightly")
    expect(page.get_by_text("No run matches")).to_be_visible()


def test_a_first_flow_is_made_from_an_example(serve, visit):
    server = serve({})
    page = visit(server)
    page.get_by_role("button", name="Make the first one").click()
    page.get_by_label("Name", exact=True).fill("first")
    page.get_by_role("radio", name=server.call("GET", "/examples").json[0]["name"]).check()
    page.get_by_role("button", name="Create").click()

    expect(page).to_have_title("first.yaml · Levada")
    assert server.call("GET", "/flows/first").json["steps"]


def test_the_theme_is_kept_and_a_lost_server_is_told_from_a_lost_sign_in(server, visit):
    page = visit(server, "/nowhere")
    page.get_by_role("button", name="Switch to dark").click()
    page.reload()
    expect(page.get_by_text("There is no such page")).to_be_visible()
    expect(page.locator("html")).to_have_css("color-scheme", "dark")

    page.context.clear_cookies()
    page.get_by_role("link", name="Secrets").click()
    expect(page.get_by_text("You are signed out")).to_be_visible()
    server.kill()
    page.get_by_role("button", name="Try again").click()
    expect(page.get_by_text("cannot be reached. Is it still running? What you see")).to_be_visible()
