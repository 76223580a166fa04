from datetime import datetime

import pytest

from levada.flow.instants import next_instants
from levada.flow.load import load_file
from levada.problems import Invalid


@pytest.fixture
def flow_with(write_flow):
    def load(*triggers, rest=""):
        lines = "".join(f"  - {each}\n" for each in triggers)
        return load_file(write_flow(f"triggers:\n{lines}steps: {{}}\n{rest}"))

    return load


@pytest.mark.parametrize(
    ("trigger", "said"),
    [
        ("webhok: {path: a}", 'did you mean "webhook"?'),
        ("webhook: {path: a, metod: GET}", 'did you mean "method"?'),
        ("webhook: {path: ../a}", "a path such as"),
        ("webhook: {path: a, auth: {hmac: plain}}", "secret:NAME"),
        ("webhook: {path: a, dedupe_expression: run.id}", 'it sees only "trigger"'),
        ("webhook: {path: a, dedupe_expression: \"secret('A')\"}", 'it sees only "trigger"'),
        ("webhook:", "needs the keys of the trigger"),
        ("schedule: {cron: '0 25 * * *'}", "bad hour"),
        ("schedule: {cron: '0 0 30 2 *'}", "bad day-of-month"),
        ("schedule: {every: 1h, timezone: Lisbon}", 'did you mean "Europe/Lisbon"?'),
        ("schedule: {every: 0}", "from 100ms"),
        ("schedule: {every: 1h, cron: '* * * * *'}", "takes only one of"),
        ("schedule: {at: noon}", "a time such as"),
        ("file: {path: inbox/}", "must name files"),
        ("kafka: {brokers: localhost, topic: orders}", "group_id"),
    ],
)
def test_a_bad_trigger_is_refused_at_its_line(flow_with, trigger, said):
    with pytest.raises(Invalid) as refusal:
        flow_with("form: {path: fine}", trigger)

    (problem,) = refusal.value.problems
    assert problem.line == 3
    assert said in f"{problem.message} {problem.hint}"


def test_a_signed_webhook_has_its_secrets_name_and_its_schemes_header(flow_with):
    (trigger,) = flow_with("webhook: {path: /shop/paid, auth: {hmac: 'secret:KEY', scheme: stripe}}").keys.triggers

    webhook = trigger.webhook
    assert (webhook.path, webhook.auth.hmac, webhook.auth.header) == ("shop/paid", "KEY", "Stripe-Signature")


def test_two_triggers_cannot_answer_one_request(flow_with):
    with pytest.raises(Invalid, match="two triggers for POST a"):
        flow_with("webhook: {path: a}", "form: {path: a}")


def test_a_schedule_must_fit_the_flows_input(flow_with):
    needs_region = "input: {type: object, required: [region]}"
    flow_with("schedule: {every: 1h, input: {region: north}}", rest=needs_region)

    with pytest.raises(Invalid, match="schedule that cannot start it"):
        flow_with("schedule: {every: 1h}", rest=needs_region)


NEW_YORK = "timezone: America/New_York"


@pytest.mark.parametrize(
    ("schedule", "after", "expected"),
    [
        (f"cron: '30 2 * * *', {NEW_YORK}", "03-14T00:00-05:00", ["03-14T03:00-04:00", "03-15T02:30-04:00"]),
        (f"cron: '*/20 2 * * *', {NEW_YORK}", "03-14T00:00-05:00", ["03-14T03:00-04:00", "03-15T02:00-04:00"]),
        (f"cron: '30 1 * * *', {NEW_YORK}", "11-07T00:00-04:00", ["11-07T01:30-04:00", "11-08T01:30-05:00"]),
        (f"cron: '*/30 1 * * *', {NEW_YORK}", "11-07T01:00-04:00", ["11-07T01:30-04:00", "11-08T01:00-05:00"]),
        (f"cron: '30 1 * * *', {NEW_YORK}", "11-07T01:10-05:00", ["11-08T01:30-05:00", "11-09T01:30-05:00"]),
        (f"cron: '30 * * * *', {NEW_YORK}", "11-07T01:00-04:00", ["11-07T01:30-04:00", "11-07T01:30-05:00"]),
        (f"at: '2027-03-14T02:30', {NEW_YORK}", "01-01T00:00Z", ["03-14T03:00-04:00"]),
        ("at: '2027-01-01T09:00+01:00'", "01-01T08:00Z", []),
        ("every: 15m", "01-01T08:07Z", ["01-01T08:15+00:00", "01-01T08:30+00:00"]),
        ("cron: '0 7 * * *'", "01-01T07:00Z", ["01-02T07:00+00:00", "01-03T07:00+00:00"]),
    ],
)
def test_the_next_instants(flow_with, schedule, after, expected):
    coming = next_instants(flow_with(f"schedule: {{{schedule}}}"), datetime.fromisoformat(f"2027-{after}"), 2)

    assert [instant.isoformat(timespec="minutes").removeprefix("2027-") for instant in coming] == expected


def test_explain_shows_the_next_instants(flow_with, cli):
    flow = flow_with("schedule: {at: '2999-07-01T09:00', timezone: Europe/Lisbon}")

    assert "2999-07-01 09:00:00+01:00 (Europe/Lisbon)" in cli("explain", flow.path).stdout
