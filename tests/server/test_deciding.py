"""Notices of approvals, and the page that their links lead to."""

import json
import re
import time
from urllib.parse import urlencode

import pytest
from http_server import Reply, Server
from processes import engine_to_kill, eventually
from services.smtp import start_smtp  # noqa: F401

import levada
from levada import testing
from levada.engine.links import LINKS, Link
from levada.sdk.engines import current_store

PUBLIC_URL = "https://flows.example.com"
FORM = {"Content-Type": "application/x-www-form-urlencoded"}


@pytest.fixture(autouse=True)
def slack(monkeypatch):
    with Server() as server:
        monkeypatch.setenv("LEVADA_SECRET_SLACK", f"{server.url}/slack")
        monkeypatch.setenv("LEVADA_PUBLIC_URL", f"{PUBLIC_URL}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server


def approval(slack=None, **config):
    slack = {"webhook_ref": "secret:slack", "rate_limit": "1000/s"} | (slack or {})
    config = {"approval_message": "Refund {{ data }}?", "notification_channel": "slack", "slack": slack} | config
    return {"type": "human_approval", "from": "trigger", "config": config}


def flow_of(step):
    return json.dumps({"name": "refund", "steps": {"ask": step}, "output": "{{ ask }}"})


def link_in(text):
    return re.search(f"{PUBLIC_URL}({LINKS}[\\w-]+)", text)[1]


def start(server, slack, input="Ana"):
    """The run's id, and the link of its notice."""
    sent = len(slack.requests)
    run_id = server.call("POST", "/flows/refund/runs", json=input).json["run_id"]
    slack.wait_for(sent + 1)
    return run_id, link_in(slack.requests[sent].json["text"])


def visit(server, link, headers=None, **form):
    """The status and the page. With a form it is a POST."""
    body, headers = urlencode(form) or None, FORM | (headers or {})
    answer = server.call("POST" if form else "GET", link, body=body, headers=headers, token=False)
    return answer.status, answer.body.decode()


def test_a_link_only_shows_the_question_until_its_form_is_sent_and_then_tells_the_decision(serve, slack, either_store):
    server = serve({"refund.yaml": flow_of(approval())})
    run_id, link = start(server, slack, "<b>Ana</b>")
    from_a_mail = {"Host": "flows.example.com", "Sec-Fetch-Site": "cross-site"}

    status, page = visit(server, f"{link}?approved=true", from_a_mail)
    assert (status, "Refund &lt;b&gt;Ana&lt;/b&gt;?" in page, "<form" in page) == (200, True, True)
    assert server.call("HEAD", link, token=False).status == 200
    assert server.wait_for(run_id, "waiting")["questions"]

    assert visit(server, link, approved="false", by="<i>Rui", comment="Too\r\nlate")[0] == 200
    output = server.wait_for(run_id)["output"]
    assert (output["decision"], output["by"], output["comment"]) == ("rejected", "<i>Rui", "Too\nlate")
    status, page = visit(server, link)
    assert (status, "<h1>Rejected" in page, "by &lt;i&gt;Rui" in page, "<form" in page) == (200, True, True, False)
    status, page = visit(server, link, approved="true")
    assert (status, "<h1>Rejected" in page, "changed nothing" in page) == (409, True, True)
    assert len(slack.requests) == 1


def test_what_is_not_a_whole_link_and_a_whole_form_decides_nothing(serve, slack):
    server = serve({"refund.yaml": flow_of(approval())})
    run_id, link = start(server, slack)
    changed = link[:30] + ("B" if link[30] == "A" else "A") + link[31:]

    for wrong in (changed, link[:-4], LINKS, f"{LINKS}%C3%A9", f"{LINKS}{run_id}"):
        assert visit(server, wrong, approved="true")[0] == 404
    assert visit(server, link, by="Rui")[0] == 422
    assert visit(server, link, approved="true", by="x" * 201)[0] == 422
    assert visit(server, link, {"Sec-Fetch-Site": "cross-site"}, approved="true")[0] == 403
    assert server.call("PUT", link, token=False).status == 405
    assert server.call("GET", "/runs", headers={"Authorization": f"Bearer {link.removeprefix(LINKS)}"}).status == 401
    assert server.wait_for(run_id, "waiting")["questions"]


def test_each_iteration_has_a_link_that_decides_it_alone(serve, slack):
    body = {"one": approval() | {"from": "{{ item }}"}}
    loop = {"type": "loop", "from": "trigger", "config": {"concurrency": 2}, "steps": body}
    server = serve({"refund.yaml": flow_of(loop | {"output": "{{ one.decision }}"})})
    run_id, _ = start(server, slack, ["Ana", "Rui"])
    slack.wait_for(2)
    ana, rui = (link_in(text) for text in sorted(request.json["text"] for request in slack.requests))

    assert visit(server, rui, approved="false")[0] == 200
    assert eventually(lambda: server.call("GET", f"/runs/{run_id}").json["resumes_at"] is None)
    assert visit(server, rui, approved="true")[0] == 409
    assert eventually(lambda: "<form" in visit(server, ana)[1])
    assert visit(server, ana, approved="true")[0] == 200
    assert server.wait_for(run_id)["output"] == ["approved", "rejected"]
    assert visit(server, ana)[0] == 410
    assert len(slack.requests) == 2


def test_the_link_of_a_child_run_lets_its_parent_go_on(serve, slack):
    parent = flow_of({"type": "subflow", "from": "trigger", "config": {"flow_id": "child.yaml"}})
    server = serve({"refund.yaml": parent, "child.yaml": flow_of(approval()).replace('"refund"', '"child"')})
    run_id, link = start(server, slack)
    server.wait_for(run_id, "waiting")

    assert visit(server, link, approved="true")[0] == 200
    assert server.wait_for(run_id)["output"]["decision"] == "approved"


def test_a_link_tells_that_the_time_ran_out_or_the_run_was_cancelled(serve, slack):
    server = serve({"refund.yaml": flow_of(approval(timeout_hours="{{ data }}"))})
    (hasty, late), (patient, dropped) = start(server, slack, 0.5 / 3600), start(server, slack, 1)
    server.call("POST", f"/runs/{patient}/cancel")

    assert server.wait_for(hasty)["output"]["decision"] == "timed_out"
    server.wait_for(patient, "cancelled")
    for link, title in ((late, "Timed out"), (dropped, "No longer open")):
        status, page = visit(server, link)
        assert (status, f"<h1>{title}" in page, "<form" in page) == (410, True, False)
        assert visit(server, link, approved="true")[0] == 409


def test_a_link_that_has_expired_or_is_for_an_earlier_question_shows_and_decides_nothing(serve, slack):
    server = serve({"refund.yaml": flow_of(approval())})
    run_id, path = start(server, slack)
    cipher = current_store().cipher
    link = Link.from_token(path.removeprefix(LINKS), cipher)
    assert link.expires_at == pytest.approx(time.time() + 30 * 86400, abs=60)

    for old in (link._replace(expires_at=time.time() - 1), link._replace(asked_at=link.asked_at - 1)):
        status, page = visit(server, LINKS + old.token(cipher))
        assert (status, "Ana" in page) == (410, False)
        assert visit(server, LINKS + old.token(cipher), approved="true")[0] == 409
    assert server.wait_for(run_id, "waiting")["questions"]


def test_a_mail_from_levada_run_links_to_a_server_that_shares_its_store(serve, cli, start_smtp):  # noqa: F811
    smtp = start_smtp()
    config = {"approval_message": "Pay {{ data }}?", "notification_channel": "email"}
    config["email"] = smtp.settings | {"to": "ana@example.com, rui@example.com"}
    server = serve({"refund.yaml": flow_of({"type": "human_approval", "from": "trigger", "config": config})})

    asked = cli("run", server.folder / "refund.yaml", "--json", "--input", '"<a href=x>"')

    assert asked.returncode == 3, asked.stdout
    (mail,) = smtp.received
    text, html = (mail.message.get_body(kind).get_content() for kind in ("plain", "html"))
    assert (mail.recipients, mail.message["Subject"]) == (
        ["ana@example.com", "rui@example.com"],
        "refund waits for a decision",
    )
    assert ("Pay <a href=x>?" in text, "Pay &lt;a href=x&gt;?" in html, link_in(html)) == (True, True, link_in(text))
    assert visit(server, link_in(text), approved="true")[0] == 200
    assert server.wait_for(json.loads(asked.stdout)["run_id"])["output"]["decision"] == "approved"
    assert len(smtp.received) == 1


def test_a_notice_has_the_authors_heading_and_the_question_as_text_without_secrets(run_flow, slack, monkeypatch):
    monkeypatch.setenv("LEVADA_SECRET_PIN", "open-sesame")
    step = approval({"heading": "<!here> money"}, approval_message="{{ secret('pin') }}\n{{ data }}")

    run_flow(flow_of(step), "<!channel>" + "x" * 50_000)

    heading, first, second, last = slack.requests[0].json["text"].splitlines()
    assert (heading, first) == ("<!here> money", "> ***")
    assert re.fullmatch(r"> &lt;!channel&gt;x+… \(the page has the rest\)", second)
    assert re.fullmatch(rf"<{PUBLIC_URL}/decide/[\w-]+\|Approve or reject>, until .* UTC", last)


def test_the_question_can_be_answered_before_its_notice_has_been_taken(run_flow, slack, cli):
    def approve_at_once(request):
        (row,) = current_store().runs.unended()
        return Reply(status=200 if cli("approve", row.id, "ask").returncode == 0 else 500)

    slack.on("/slack", approve_at_once)

    assert run_flow(flow_of(approval())).raise_for_status().output["decision"] == "approved"


def test_a_resume_sends_no_second_notice(run_flow, slack):
    run = run_flow(flow_of(approval()))

    assert [levada.resume(run.id).status for _ in range(2)] == ["waiting", "waiting"]
    assert len(slack.requests) == 1


def test_a_notice_that_a_kill_caught_in_flight_is_sent_again(write_flow, slack):
    slack.on("/slack", Reply(delay=30), Reply())
    with engine_to_kill(write_flow(flow_of(approval()))):
        slack.wait_for(1)
    (row,) = current_store().runs.unended()

    assert [levada.resume(row.id).status for _ in range(2)] == ["waiting", "waiting"]
    assert len(slack.requests) == 2


def test_a_notice_that_fails_is_retried_as_its_step_says_and_again_by_a_resume(run_flow, slack):
    slack.on("/slack", Reply(status=500), Reply(status=500), Reply())

    run = run_flow(flow_of(approval() | {"retry": {"attempts": 2, "delay": 0}}))

    assert (run.error.code, len(slack.requests)) == ("upstream_error", 2)
    assert (levada.resume(run.id).status, len(slack.requests)) == ("waiting", 3)


@pytest.mark.parametrize("url", ["", "flows.example.com", "https://flows.example.com/?a=1"])
def test_without_the_servers_address_the_step_fails_and_says_what_to_set(run_flow, slack, monkeypatch, url):
    monkeypatch.setenv("LEVADA_PUBLIC_URL", url)

    error = run_flow(flow_of(approval())).error

    assert (error.code, "LEVADA_PUBLIC_URL" in error.message, slack.requests) == ("invalid_config", True, [])


@pytest.mark.parametrize(("answers", "decision"), [({"ask": "rejected"}, "rejected"), ({}, "timed_out")])
def test_a_flow_test_sends_no_notice_and_needs_no_address(write_flow, slack, monkeypatch, answers, decision):
    monkeypatch.delenv("LEVADA_PUBLIC_URL")
    flow = write_flow(flow_of(approval({"webhook_ref": slack.url}, timeout_hours=1)))

    assert testing.run_flow(flow, answers=answers).output["decision"] == decision
    assert slack.requests == []


@pytest.mark.parametrize(
    ("config", "says"),
    [
        ({"notification_channel": "slack"}, "slack: {webhook_ref}"),
        ({"notification_channel": "email", "approval_message": "{{ 1 }}?"}, "email: {to"),
        ({"slack": {"webhook_ref": "secret:slack"}}, "notification_channel: slack"),
    ],
)
def test_a_channel_and_its_settings_come_together(write_flow, config, says):
    with pytest.raises(levada.Invalid, match=says):
        levada.load(write_flow(flow_of({"type": "human_approval", "config": config})))
