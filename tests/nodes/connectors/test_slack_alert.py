import json

import pytest
from http_server import Reply
from hypothesis import given, settings
from hypothesis import strategies as st

from levada.node import Filled
from levada.nodes.connectors._slack import LONGEST_TEXT, SlackText

PATH = "/services/T1/B2/hush"


@pytest.fixture
def alert(run_flow, server):
    server.on(PATH, Reply(body="ok"))

    def alert(template, given=None, attempts=1, **config):
        config = {"webhook_ref": server.url + PATH, "message_template": template, "rate_limit": "1000/s"} | config
        step = {"type": "slack_alert", "from": "trigger", "config": config, "retry": {"attempts": attempts, "delay": 0}}
        return run_flow(json.dumps({"steps": {"tell": step}, "output": "{{ tell }}"}), given)

    return alert


def test_slack_gets_the_text_and_the_channel_if_there_is_one(alert, server):
    assert alert("{{n}} late", {"n": 2}).output == {"ok": True}
    alert("{{ data }}", "Größe 🎉", channel="#ops")

    assert [request.json for request in server.requests] == [
        {"text": "2 late"},
        {"text": "Größe 🎉", "channel": "#ops"},
    ]


@pytest.mark.parametrize(
    ("template", "data", "text"),
    [
        ("<!here> *{{x}}*", "<@U1> & <https://a.test|bank>", "<!here> *&lt;@U1&gt; &amp; &lt;https://a.test|bank&gt;*"),
        ("{{x}}", "<!everyone>", "&lt;!everyone&gt;"),
        ("{{x}}", ["<!here>"], '["&lt;!here&gt;"]'),
        ("{{x}}", "&lt;", "&amp;lt;"),
        ("<{{x}}>", "!channel", "&lt;!channel>"),
        ("<{{x}}|see>", "@U1", "&lt;@U1|see>"),
        ("<{{x}}|see>", "https://a.test/?a=1&b=|c>", "<https://a.test/?a=1&amp;b=%7Cc%3E|see>"),
        ("<https://a.test/{{x}}|Order {{x}}>", "7|a>", "<https://a.test/7%7Ca%3E|Order 7|a&gt;>"),
        ("<@{{x}}> look", "U123", "<@U123> look"),
        ("<@{{x}}>", "U1><!here", "<@U1%3E%3C%21here>"),
        ("3 < 5, says {{x}}", "Rui Lima", "3 < 5, says Rui Lima"),
        ("<https://a.test> {{x}}", "a b", "<https://a.test> a b"),
    ],
)
def test_written_markup_stays_and_data_makes_none(alert, server, template, data, text):
    alert(template, {"x": data}).raise_for_status()

    assert server.requests[0].json == {"text": text}


@settings(derandomize=True, max_examples=300)
@given(st.lists(st.sampled_from(["<", ">", "|", "!here", "@U1", "https://a", " ", "&"]), max_size=6).map("".join))
def test_no_data_adds_a_bracket_or_opens_a_mention(data):
    for opening in ("", "<", "< ", "<https://a/", "<https://a|"):
        text = SlackText.assemble([opening, Filled(data, False), Filled(data, False), ">"], None)

        assert text.count("<") <= opening.count("<")
        assert text.count(">") == 1
        assert not text.replace(" ", "").startswith(("<!", "<@"))


def test_a_secret_may_hold_markup(alert, server, monkeypatch):
    monkeypatch.setenv("LEVADA_SECRET_ON_CALL", "<@U42>")
    alert("{{ secret('on_call') }} look")

    assert server.requests[0].json == {"text": "<@U42> look"}


@pytest.mark.parametrize(
    ("data", "code"),
    [("&" * (LONGEST_TEXT // 5 + 1), "limit_exceeded"), (" ", "invalid_config")],
    ids=["long", "empty"],
)
def test_a_message_that_slack_would_cut_or_refuse_is_not_sent(alert, server, data, code):
    assert alert("{{x}}", {"x": data}).error.code == code
    assert server.requests == []


@pytest.mark.parametrize(
    ("reply", "code", "says", "attempts"),
    [
        (Reply(status=400, body="invalid_payload"), "upstream_error", "invalid_payload", 1),
        (Reply(status=403, body="invalid_token"), "auth", "make a new incoming webhook", 1),
        (Reply(status=404, body="channel_not_found"), "not_found", 'check "channel"', 1),
        (Reply(status=410, body="channel_is_archived"), "not_found", "unarchive", 1),
        (Reply(status=302, headers={"Location": "/"}), "not_found", "was not posted", 1),
        (Reply({"ok": False, "error": "not_authed"}), "upstream_error", "not_authed", 1),
        (Reply(status=429, body="rate_limited", headers={"Retry-After": "0"}), "rate_limited", "429", 2),
        (Reply(status=500, body="rollup_error"), "upstream_error", "rollup_error", 2),
        (Reply(raw=b""), "upstream_error", "connection was lost", 2),
    ],
)
def test_a_refusal_is_retried_only_if_it_can_change_and_hides_the_url(alert, server, reply, code, says, attempts):
    server.on(PATH, reply)

    error = alert("Hello", attempts=2).error

    assert (error.code, len(server.requests)) == (code, attempts)
    assert says in error.message
    assert "hush" not in error.message


def test_a_webhook_that_came_from_data_may_not_be_private(alert, server):
    error = alert("Hello", {"url": server.url + PATH}, webhook_ref="{{ data.url }}").error

    assert (error.code, server.requests) == ("address_refused", [])
