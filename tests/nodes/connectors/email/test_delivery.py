import asyncio
import json

import pytest
from processes import engine_to_kill, eventually
from services.cutting import relay_to
from services.running import free_port
from services.smtp import PASSWORD, USERNAME

import levada

LOGIN = {"username": USERNAME, "password": PASSWORD}
RETRY = {"retry": {"attempts": 3, "delay": 0}}


async def hang_up(connection):
    connection.transport.abort()


async def fall_silent(connection):
    await asyncio.Future()


def in_a_loop(flow):
    return json.dumps({"steps": {"each": {"type": "loop", "from": "trigger", "steps": json.loads(flow)["steps"]}}})


@pytest.mark.parametrize("security", ["starttls", "tls"])
def test_it_logs_in_over_tls_and_sends_as_the_login(send, start_smtp, monkeypatch, security):
    monkeypatch.setenv("LEVADA_SECRET_SMTP", json.dumps(LOGIN))
    smtp = start_smtp(security)

    send(smtp, smtp_credential_ref="secret:smtp", sender=None).raise_for_status()

    (mail,) = smtp.received
    assert (mail.is_encrypted, mail.is_logged_in, mail.sender, mail.message["From"]) == (True, True, USERNAME, USERNAME)


def test_starttls_is_used_unasked(send, start_smtp):
    smtp = start_smtp("starttls")

    send(smtp, smtp_security=None).raise_for_status()

    assert smtp.received[0].is_encrypted


def test_a_server_on_another_machine_must_offer_starttls(send, smtp, monkeypatch):
    monkeypatch.setattr("levada.nodes.connectors._email.smtp.is_loopback", lambda host: False)

    assert "does not offer STARTTLS" in send(smtp).error.message
    assert smtp.received == []
    assert send(smtp, smtp_security="none").status == "succeeded"


@pytest.mark.parametrize("security", ["starttls", "tls"])
@pytest.mark.parametrize(("name", "config"), [("127.0.0.1", {"ca_file": None}), ("mail.example.com", {})], ids=str)
def test_a_certificate_of_an_unknown_authority_or_another_host_is_refused(send, start_smtp, security, name, config):
    smtp = start_smtp(security, certified_for=name)

    assert "certificate that cannot be trusted" in send(smtp, **config).error.message
    assert smtp.received == []


def test_tls_to_a_plain_port_names_the_setting(send, smtp):
    assert "smtp_security" in send(smtp, smtp_security="tls").error.message


@pytest.mark.parametrize("login", [None, LOGIN | {"password": "guess-1234"}], ids=["none", "wrong"])
def test_a_bad_login_is_not_retried_or_shown(send, start_smtp, login):
    error = send(start_smtp("starttls", auth_required=True), smtp_credential_ref=login, keys=RETRY).error

    assert (error.code, "guess-1234" in error.message) == ("auth", False)


def test_a_login_is_not_dropped_for_a_server_that_takes_none(send, smtp):
    assert send(smtp, smtp_credential_ref=LOGIN).error.code == "auth"
    assert smtp.received == []


def test_a_credential_that_is_not_json_is_not_shown(send, smtp):
    error = send(smtp, smtp_credential_ref="hunter2-hunter2").error

    assert (error.code, "hunter2" in error.message) == ("invalid_config", False)


def test_data_cannot_choose_the_server(send, smtp):
    assert "must not come from the run's data" in send(smtp, "127.0.0.1", smtp_host="{{ data }}").error.message


def test_a_closed_port_is_named(send, smtp):
    port = free_port()

    assert f"cannot connect to the mail server 127.0.0.1:{port}" in send(smtp, smtp_port=port).error.message


@pytest.mark.parametrize(("reply", "attempts"), [("550 No such user", 1), ("450 Try later", 3)])
def test_one_refused_recipient_stops_the_mail_for_all(run_flow, mail_flow, smtp, reply, attempts):
    smtp.refusals["gone@example.com"] = reply
    flow = json.loads(mail_flow(smtp, RETRY, cc="gone@example.com"))
    flow["steps"]["caught"] = {"type": "noop", "from": "mail.error"}

    error = run_flow(json.dumps(flow | {"output": "{{ caught }}"}), "Hi").output

    assert (error["attempts"], smtp.received) == (attempts, [])
    assert error["output"] == {"refused": [{"address": "gone@example.com", "reply": reply}]}


def test_a_mail_that_is_put_off_is_sent_by_a_retry(send, smtp):
    smtp.replies = ["451 Busy"]

    assert (send(smtp, keys=RETRY).status, len(smtp.received)) == ("succeeded", 1)


def test_a_mail_that_is_rejected_is_not_retried(send, smtp):
    smtp.replies = ["554 Looks like spam"]

    assert "554 Looks like spam" in send(smtp, keys=RETRY).error.message
    assert smtp.received == []


def test_a_mail_above_the_servers_limit_is_not_uploaded(send, start_smtp):
    error = send(start_smtp(data_size_limit=1000), "word " * 500).error

    assert (error.code, "at most 1,000" in error.message) == ("limit_exceeded", True)


def test_a_connection_lost_before_the_handover_is_retried(send, smtp):
    with relay_to(smtp.port) as relay:
        cuts = [True]
        relay.cut = lambda direction, data: data.startswith(b"RCPT") and cuts and cuts.pop()

        assert send(smtp, smtp_port=relay.port, keys=RETRY).status == "succeeded"
    assert (cuts, len(smtp.received)) == ([], 1)


@pytest.mark.parametrize(
    ("mishap", "config"),
    [
        (hang_up, {"keys": RETRY}),
        (fall_silent, {"keys": RETRY, "timeout": 0.5}),
        (fall_silent, {"keys": {"retry": RETRY["retry"] | {"timeout": 1}}}),
    ],
    ids=["dropped", "silent", "cancelled"],
)
def test_an_unanswered_mail_is_sent_again_only_by_a_person_and_with_the_same_id(send, smtp, mishap, config):
    smtp.after_taking = mishap
    run = send(smtp, **config)
    assert (run.error.code, len(smtp.received)) == ("outcome_unknown", 1)

    smtp.after_taking = None
    assert levada.resume(run, verdict="repeat").status == "succeeded"
    first, second = (mail.message["Message-ID"] for mail in smtp.received)
    assert first == second


def test_a_kill_during_the_handover_does_not_send_twice(write_flow, mail_flow, smtp, cli):
    smtp.after_taking = fall_silent
    with engine_to_kill(write_flow(mail_flow(smtp))):
        assert eventually(lambda: smtp.received)
    (run,) = json.loads(cli("runs", "list", "--json").stdout)

    assert levada.resume(run["run_id"]).error.code == "outcome_unknown"
    assert levada.resume(run["run_id"], verdict="assume_done").status == "succeeded"
    assert len(smtp.received) == 1


def test_a_kill_before_the_handover_is_resumed_unasked(write_flow, mail_flow, smtp, cli):
    with relay_to(smtp.port) as relay:
        held = []
        relay.cut = lambda direction, data: (
            data.startswith(b"RCPT") and not held.append(1) and eventually(lambda: not held)
        )
        with engine_to_kill(write_flow(mail_flow(smtp, smtp_port=relay.port))):
            assert eventually(lambda: held)
        relay.cut = lambda direction, data: False
        held.clear()

        assert cli("resume", "--all").returncode == 0
    assert len(smtp.received) == 1


def test_iterations_share_a_connection_and_not_an_id(run_flow, mail_flow, smtp):
    run_flow(in_a_loop(mail_flow(smtp, {"from": "{{ item }}"})), ["a", "b", "c"]).raise_for_status()

    assert len({mail.peer for mail in smtp.received}) == 1
    assert len({mail.message["Message-ID"] for mail in smtp.received}) == 3


def test_a_connection_that_has_carried_its_share_is_replaced(run_flow, mail_flow, start_smtp):
    smtp = start_smtp(command_call_limit={"MAIL": 2})

    run_flow(in_a_loop(mail_flow(smtp, {"from": "{{ item }}"})), list("abcde")).raise_for_status()

    assert [mail.message.get_content().strip() for mail in smtp.received] == list("abcde")
    assert len({mail.peer for mail in smtp.received}) == 3
