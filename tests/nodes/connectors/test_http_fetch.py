import gzip
import json
import ssl
import subprocess
import sys
import time
from decimal import Decimal
from email.utils import formatdate

import pytest
import trustme
from http_server import Reply, Server

import levada
from levada.node.registry import find_node
from levada.nodes.connectors._http import Request, Response, Url


def typed(content_type, body, **headers):
    return Reply(body=body, headers={"Content-Type": content_type, **headers})


def redirect(status, location):
    return Reply(status=status, headers={"Location": location})


@pytest.mark.parametrize(("type", "number"), [(type, n) for type in ("http_fetch", "webhook_post") for n in (0, 1)])
def test_the_examples_hold(call, server, type, number):
    server.on("/orders/7", Reply({"id": 7, "lines": []}))
    server.on("/orders", Reply({"orders": [{"id": 7}], "next": "?page=2"}), Reply({"orders": [{"id": 8}]}))
    example = find_node(type).examples[number]
    config = example.config | {"url": example.config["url"].removeprefix("https://api.example.com")}
    assert call(given=example.given, type=type, **config)["out"] == example.out


@pytest.mark.parametrize(
    ("reply", "out"),
    [
        (typed("application/json", "[10000000000000000000001]"), [10**22 + 1]),
        (typed("application/problem+json", "\ufeff0.10000000000000000001"), Decimal("0.10000000000000000001")),
        (typed("application/json", gzip.compress(b"[1]"), **{"Content-Encoding": "gzip"}), [1]),
        (typed("text/csv; charset=ISO-8859-1", b"caf\xe9"), "café"),
        (typed("text/plain", "[1]"), "[1]"),
        (typed("image/png", b"\x89PNG"), b"\x89PNG"),
        (Reply(status=204, body=b""), None),
    ],
)
def test_the_body_is_read_by_its_content_type(call, server, reply, out):
    server.on("/", reply)
    result = call()
    assert (result["out"], result["response"]["status"]) == (out, reply.status)


def test_response_format_overrides_the_content_type(call, server):
    server.on("/", typed("text/html", "[1]"))
    assert [call(response_format=format)["out"] for format in ("json", "bytes")] == [[1], b"[1]"]


@pytest.mark.parametrize(
    ("reply", "says"), [(typed("application/json", "<p>"), "not valid JSON"), (typed("text/csv", b"\xe9"), "not UTF-8")]
)
def test_a_body_that_is_not_what_it_says_fails_and_is_not_asked_for_again(call, server, reply, says):
    server.on("/", reply)
    error = call(method="POST", retry=2)["error"]
    assert says in error["message"]
    assert (error["attempts"], error["output"]["body"]) == (1, reply.body)


def test_repeated_headers_are_joined(call, server):
    head = b"Via: a\r\nVia: b\xff\r\nSet-Cookie: a=1\r\nSet-Cookie: b=2"
    server.on("/", Reply(raw=b"HTTP/1.1 200 OK\r\n" + head + b"\r\n\r\n"))
    headers = call()["response"]["headers"]
    assert (headers["via"], headers["set-cookie"]) == ("a, b\\xff", "a=1\nb=2")


def test_cookies_are_not_sent_back(fetch_in_turn, server):
    server.on("/", Reply(headers={"Set-Cookie": "a=1"}))
    config = {"url": f"http://localhost:{server.server_port}"}
    fetch_in_turn(config, config)
    assert [request.headers["Cookie"] for request in server.requests] == [None, None]


@pytest.mark.parametrize(
    ("status", "code", "attempts"),
    [
        (400, "upstream_error", 1),
        (401, "auth", 1),
        (403, "auth", 1),
        (404, "not_found", 1),
        (408, "timeout", 2),
        (429, "rate_limited", 2),
        (503, "upstream_error", 2),
    ],
)
def test_a_status_gives_its_code_and_whether_to_retry(call, server, status, code, attempts):
    server.on("/a", Reply({"why": "no"}, status))
    error = call(server.url.replace("//", "//me:pw@") + "/a?key=k", retry=2)["error"]
    assert (error["code"], error["attempts"], error["output"]["body"]) == (code, attempts, {"why": "no"})
    assert error["message"] == f'GET {server.url}/a answered {status}: {{"why": "no"}}'


@pytest.mark.parametrize(
    ("header", "seconds"),
    [(lambda: "7", 7), (lambda: formatdate(time.time() + 90, usegmt=True), 90), (lambda: "inf", None)],
)
def test_retry_after_is_seconds_or_a_date(header, seconds):
    request = Request("GET", Url.parse("https://a.test", from_data=False))
    with pytest.raises(levada.problems.Failure) as caught:
        Response(request, 429, {"retry-after": header()}, b"").raise_for_status()
    assert caught.value.retry_after == pytest.approx(seconds, abs=3)


@pytest.mark.parametrize("padding", [470, 480, 490, 497])
def test_a_long_body_is_cut_without_showing_part_of_a_secret(call, server, monkeypatch, padding):
    monkeypatch.setenv("LEVADA_SECRET_KEY", "QQQQQQQQQQQQ QQQQQQQQQQQQ")
    server.on("/", lambda request: Reply(status=400, body=f"{'x' * padding} {request.headers['X-Key']} {'y' * 999}"))
    message = call(headers={"X-Key": "secret:key"})["error"]["message"]
    assert ("x" * padding in message, "Q" in message, "yy" in message) == (True, False, False)


def test_a_write_repeats_its_key_and_a_read_has_none(call, server):
    server.on("/", Reply(status=500), Reply())
    call(method="PUT", retry=2)
    call(method="PUT")
    call(method="PUT", headers={"IDEMPOTENCY-KEY": "mine"})
    call()
    first, again, later, own, read = (request.headers.get_all("Idempotency-Key") for request in server.requests)
    assert first == again != later
    assert (own, read) == (["mine"], None)


def test_a_slow_response_times_out(call, server):
    server.on("/", Reply(delay=30))
    assert call(timeout="50ms")["error"]["code"] == "timeout"


@pytest.mark.parametrize("raw", [b"", b"hello\r\n", b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf"])
def test_a_broken_response_is_retried_and_shows_no_query(call, server, raw):
    server.on("/", Reply(raw=raw))
    error = call("/?key=hush", method="POST", retry=2)["error"]
    assert (error["code"], len(server.requests), "hush" in error["message"]) == ("upstream_error", 2, False)


def test_a_compressed_body_that_is_cut_short_is_an_error(call, server):
    server.on("/", typed("text/csv", gzip.compress(b"a,b\n" * 1000)[:-12], **{"Content-Encoding": "gzip"}))
    assert "cut short" in call()["error"]["message"]


def test_a_server_that_is_down_is_named(call, other):
    other.__exit__()
    assert call(other.url)["error"]["message"].endswith(f"127.0.0.1:{other.server_port}: Connection refused")


def test_two_hundred_requests_are_in_flight_at_once(run_flow, server):
    server.on("/", lambda _: server.wait_for(200, timeout=10) or Reply())
    steps = {f"s{n}": {"type": "http_fetch", "config": {"url": server.url}} for n in range(200)}
    assert run_flow(json.dumps({"steps": steps})).status == "succeeded"


def test_the_rate_limit_spaces_out_pages(call, server):
    server.on("/", Reply([1]), Reply([2]), Reply([]))
    start = time.monotonic()
    call(pagination={"page_parameter": "p"}, rate_limit="10/s")
    assert time.monotonic() - start >= 0.2


def test_the_size_limit_counts_decompressed_bytes(call, server):
    server.on("/", typed("text/plain", gzip.compress(b"0" * 1_000_000), **{"Content-Encoding": "gzip"}))
    assert call(max_response_bytes=999_999)["error"]["code"] == "limit_exceeded"
    assert call(max_response_bytes=10)["error"]["code"] == "limit_exceeded"
    assert len(call(max_response_bytes=1_000_000)["out"]) == 1_000_000


def test_data_cannot_add_a_header(call, server):
    assert "line break" in call("/", "a\r\nX-Admin: 1", headers={"X-Name": "{{ data }}"})["error"]["message"]
    assert "not valid" in call("/", {"A: 1\r\nB": "2"}, headers="{{ data }}")["error"]["message"]
    assert not server.requests


@pytest.mark.parametrize(
    ("config", "says"),
    [
        ({"body": {"a": 1}}, '"method"'),
        ({"timeout": 0}, "above 0"),
        ({"headers": {"Content-Length": 1}}, "sets itself"),
        ({"auth": {"bearer": "a"}, "headers": {"Authorization": "b"}}, "not both"),
        ({"auth": {"bearer": ""}}, "empty credentials"),
        ({"pagination": {"link_header": False}}, "next page"),
        ({"pagination": {"page_parameter": "p", "parameter_in": "body"}}, "mapping"),
    ],
)
def test_settings_that_cannot_work_are_refused_before_the_run(call, config, says):
    with pytest.raises(levada.problems.Invalid, match=says):
        call(**config)


@pytest.mark.parametrize(
    ("status", "method", "body"), [(307, "POST", b"[1]"), (308, "POST", b"[1]"), (303, "GET", b"")]
)
def test_a_redirected_post_is_repeated_or_its_result_is_fetched(call, server, status, method, body):
    server.on("/a/old", redirect(status, "new"))
    call("/a/old", method="POST", body=[1])
    last = server.requests[-1]
    assert (last.path, last.method, last.body) == ("/a/new", method, body)


@pytest.mark.parametrize("status", [301, 302])
def test_a_post_never_turns_into_a_get_that_drops_its_data(call, server, status):
    server.on("/old", redirect(status, "/new"))
    assert f"{server.url}/new" in call("/old", [1], type="webhook_post", retry=2)["error"]["message"]
    assert call("/old", [1], type="webhook_post", follow_redirects=False)["response"]["status"] == status
    assert server.paths == ["/old", "/old"]


@pytest.mark.parametrize(
    ("location", "says"), [("/", "no end"), ("file:///etc/hosts", "http://"), ("http://[x", "no valid host")]
)
def test_a_redirect_that_leads_nowhere_fails(call, server, location, says):
    server.on("/", redirect(302, location))
    assert says in call()["error"]["message"]


def test_credentials_follow_a_redirect_only_within_the_origin(call, server, other):
    server.on("/a", redirect(302, "/b"))
    server.on("/b", redirect(302, other.url))
    call("/a", auth={"bearer": "t"}, headers={"X-Api-Key": "k", "Accept": "text/csv"})
    assert [
        [request.headers[name] for name in ("Authorization", "X-Api-Key", "Accept")]
        for request in (server.requests[1], other.requests[0])
    ] == [["Bearer t", "k", "text/csv"], [None, None, "text/csv"]]


def test_a_certificate_is_verified(call, tmp_path):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with Server(tls) as secure:
        assert call(secure.url, ca_file="ca.pem")["out"] == {"ok": True}
        assert "cannot be trusted" in call(secure.url)["error"]["message"]
        assert "mismatch" in call(secure.url.replace("127.0.0.1", "localhost"), ca_file="ca.pem")["error"]["message"]
        assert "No such file" in call(secure.url, ca_file="absent.pem")["error"]["message"]
        assert len(secure.requests) == 1


def test_checking_a_flow_does_not_load_aiohttp(write_flow):
    flow = write_flow(json.dumps({"steps": {"get": {"type": "http_fetch", "config": {"url": "https://a.test"}}}}))
    code = f"import levada, sys; levada.load({str(flow)!r}); print('aiohttp' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"
