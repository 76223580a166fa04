from concurrent.futures import ThreadPoolExecutor

import pytest

JSON = {"Content-Type": "application/json"}
ECHO = """
    triggers: [{webhook: {path: echo}}]
    steps:
      reply: {type: respond_to_webhook, from: trigger}
"""


def flow(steps, webhook=""):
    return {"flow.yaml": f"triggers: [{{webhook: {{path: go, {webhook}}}}}]\nsteps: {{{steps}}}"}


@pytest.fixture
def echo(serve):
    return serve({"echo.yaml": ECHO})


def test_the_trigger_is_the_request_less_its_credentials(echo):
    headers = {"X-Shop": "north", "Cookie": "session=1", "X-Api-Key": "k", "X-Gitlab-Token": "t"}
    trigger = echo.call("POST", "/hooks/echo?a=1&a=2&b=%C3%A9&c=", json={"n": 1}, headers=headers).json

    assert trigger["headers"]["x-shop"] == "north"
    assert not {"authorization", "cookie", "x-api-key", "x-gitlab-token"} & set(trigger.pop("headers"))
    assert trigger == {"method": "POST", "query": {"a": ["1", "2"], "b": "é", "c": ""}, "body": {"n": 1}}


def test_numbers_keep_every_digit(echo):
    body = "[123456789012345678901234567890,0.12345678901234567890123]"

    assert body.encode() in echo.call("POST", "/hooks/echo", body=body, headers=JSON).body


def test_a_body_is_parsed_by_its_type(echo):
    upload = (
        b'--x\r\nContent-Disposition: form-data; name="note"\r\n\r\nhi\r\n'
        b'--x\r\nContent-Disposition: form-data; name="scan"; filename="a.png"\r\nContent-Type: image/png\r\n\r\n'
        b"\xff\x00\r\n--x--\r\n"
    )
    scan = {"filename": "a.png", "content_type": "image/png", "size": 2, "content": "/wA="}
    for content_type, body, value in [
        ("application/vnd.api+json; charset=utf-8", b"[1]", [1]),
        ("application/x-www-form-urlencoded", b"a=x+y&b=1&b=2", {"a": "x y", "b": ["1", "2"]}),
        ("application/x-www-form-urlencoded", b"a=" + b"%C3%A9" * 40_000, {"a": "é" * 40_000}),
        ("multipart/form-data; boundary=x", upload, {"note": "hi", "scan": scan}),
        ("text/plain; charset=ISO-8859-1", b"caf\xe9 {{ 1 }}", "café {{ 1 }}"),
        ("image/png", b"\xff\x00", "/wA="),
        ("application/json", b"", None),
    ]:
        assert echo.call("POST", "/hooks/echo", body=body, headers={"Content-Type": content_type}).json["body"] == value


def test_a_bad_request_is_refused_and_starts_no_run(echo):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    for body, headers, status in [
        ("{", JSON, 400),
        ('{"a": 1, "a": 2}', JSON, 400),
        ("[" * 5000 + "]" * 5000, JSON, 400),
        (b"\xff", {"Content-Type": "text/plain"}, 400),
        ("a=%ff", form, 400),
        ("--x\r\nnonsense", {"Content-Type": "multipart/form-data; boundary=x"}, 400),
        ("a", {"Content-Type": "multipart/form-data"}, 400),
        ("a=1&" * 20_000, form, 413),
        (None, {"Content-Length": "25000001"}, 413),
        (iter([b"x" * 25_000_001]), {}, 413),
        ('{"a": 1}', form, 415),
        ("a", {"Content-Encoding": "gzip"}, 415),
        ("a", {"Content-Type": "text/plain; charset=punycode"}, 415),
    ]:
        reply = echo.call("POST", "/hooks/echo", body=body, headers=headers)
        assert (reply.status, list(reply.json["error"])) == (status, ["code", "message"])
    wrong_method = echo.call("GET", "/hooks/echo")

    assert (wrong_method.status, wrong_method.headers["allow"]) == (405, "POST")
    assert echo.call("POST", "/hooks/other").status == 404
    assert b"run_id" not in echo.call("GET", "/runs").body


def test_a_request_that_does_not_fit_the_input_gets_422(serve):
    server = serve({"echo.yaml": ECHO + "    input: {properties: {body: {required: [id]}}}"})
    reply = server.call("POST", "/hooks/echo", json={})

    assert reply.status == 422
    assert '"id"' in reply.json["error"]["message"]


def test_a_flow_with_no_reply_gives_202_and_its_run(serve):
    server = serve(flow("nothing: {type: noop}"))
    reply = server.call("POST", "/hooks/go")

    assert reply.status == 202
    assert server.wait_for(reply.json["run_id"])


def test_a_reply_has_its_status_and_headers_and_cannot_act_as_a_page(serve):
    headers = "{X-Name: '{{ trigger.body }}', Content-Type: text/html}"
    server = serve(flow(f"r: {{type: respond_to_webhook, config: {{status_code: 201, headers: {headers}, body: hi}}}}"))
    reply = server.call("POST", "/hooks/go", json="Zoë 李")

    assert (reply.status, reply.body) == (201, b"hi")
    assert reply.headers["x-name"].encode("latin-1").decode() == "Zoë 李"
    assert (reply.headers["content-security-policy"], reply.headers["x-content-type-options"]) == ("sandbox", "nosniff")
    assert server.wait_for(reply.headers["levada-run-id"])


def test_a_run_that_ends_before_its_reply_gives_500_or_204(serve):
    steps = (
        "a: {type: set, config: {values: {n: '{{ 1 / trigger.body }}'}}}, r: {type: respond_to_webhook, when: a.n > 1}"
    )
    server = serve(flow(steps))
    failed, silent = (server.call("POST", "/hooks/go", json=number) for number in (0, 1))

    assert (failed.status, silent.status, silent.body) == (500, 204, b"")
    assert b"zero" not in failed.body
    assert "zero" in server.wait_for(failed.json["run_id"], "failed")["error"]["message"]


def test_a_caller_sits_through_a_short_wait_but_not_one_past_the_deadline(serve):
    steps = (
        "nap: {type: wait, config: {delay_seconds: '{{ trigger.body }}'}}, r: {type: respond_to_webhook, after: nap}"
    )
    server = serve(flow(steps, "reply_timeout: 10m"))
    short, long = (server.call("POST", "/hooks/go", json=seconds) for seconds in (1.5, 3600))

    assert (short.status, long.status) == (200, 202)
    assert server.wait_for(long.json["run_id"], "waiting")


def test_a_slow_run_gives_202_at_the_deadline_and_goes_on(serve):
    steps = "slow: {type: shell_command, config: {command: sleep 1}}, r: {type: respond_to_webhook, after: slow}"
    server = serve(flow(steps, "reply_timeout: 100ms"))
    reply = server.call("POST", "/hooks/go")

    assert reply.status == 202
    assert server.wait_for(reply.json["run_id"])


@pytest.mark.parametrize("step", ["noop", "respond_to_webhook"])
def test_requests_with_one_idempotency_key_share_a_run(serve, step):
    server = serve(flow(f"a: {{type: {step}}}"))

    def run_of(key):
        return server.call("POST", "/hooks/go", headers={"Idempotency-Key": key}).headers["levada-run-id"]

    with ThreadPoolExecutor(8) as pool:
        runs = set(pool.map(run_of, ["one"] * 16))
    server.kill()
    server.start()

    assert runs == {run_of("one")} != {run_of("two")}


def test_a_repeated_value_of_the_dedupe_expression_gets_the_first_run(serve):
    server = serve(flow("a: {type: noop}", "dedupe_expression: trigger.body.id"))
    runs = [server.call("POST", "/hooks/go", json={"id": id}).json["run_id"] for id in (0, 0, 1, None, None)]

    assert runs[0] == runs[1]
    assert len(set(runs)) == 4
    assert server.call("POST", "/hooks/go", json={}).status == 422


def test_a_key_belongs_to_one_way_in(serve):
    ways = "[{webhook: {path: a}}, {webhook: {path: b}}, {form: {path: c, auth: none}}]"
    server = serve({"flow.yaml": f"triggers: {ways}\nsteps: {{}}"})
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    sent = [server.call("POST", "/hooks/c", body="levada-once=7", headers=form, token=False)]
    sent += [server.call("POST", f"/hooks/{path}", headers={"Idempotency-Key": "7"}) for path in "ab"]

    assert len({reply.headers["levada-run-id"] for reply in sent}) == 3


def test_a_sender_may_put_the_secret_itself_in_a_header(serve):
    auth = 'auth: {hmac: "secret:hook", scheme: token, header: X-Gitlab-Token}'
    server = serve(flow("a: {type: noop}", auth), {"LEVADA_SECRET_HOOK": "made-up"})
    sent = [server.call("POST", "/hooks/go", headers={"X-Gitlab-Token": one}, token=False) for one in ("made-up", "no")]

    assert [reply.status for reply in sent] == [202, 401]


def test_a_server_that_is_full_says_429_until_it_has_room(serve, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import levada.server.service as s; s.MOST_RUNS_IN_MEMORY = 1")
    server = serve(flow("a: {type: shell_command, config: {command: sleep 1}}"), {"PYTHONPATH": str(tmp_path)})
    first, second = server.call("POST", "/hooks/go"), server.call("POST", "/hooks/go")
    server.wait_for(first.json["run_id"])

    assert (second.status, second.headers["retry-after"]) == (429, "1")
    assert server.call("POST", "/hooks/go").status == 202
