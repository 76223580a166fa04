import re
import stat

import pytest

FLOWS = {
    "open.yaml": """
        description: <b>Anyone</b> may call
        triggers:
          - webhook: {path: open, auth: none}
          - webhook: {path: open, method: GET, auth: none}
          - webhook: {path: closed}
        steps: {nothing: {type: noop}}
    """,
    "broken.yaml": "steps: {a: {type: <i>nope}}",
}


@pytest.fixture
def server(serve):
    return serve(FLOWS)


def sign_in(server):
    reply = server.call("GET", re.search(r"Sign in: http://[^/]+(\S+)", server.output)[1], token=False)
    assert (reply.status, reply.headers["location"]) == (303, "/")
    return reply.headers["set-cookie"]


def test_only_health_and_open_webhooks_need_no_token(server):
    for headers in [{}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer é"}, {"Cookie": "a=é"}]:
        for method, path in [("GET", "/"), ("GET", "/runs"), ("GET", "/metrics"), ("POST", "/hooks/closed")]:
            reply = server.call(method, path, headers=headers, token=False)
            assert (reply.status, reply.json["error"]["code"]) == (401, "auth")

    assert server.call("GET", "/health", token=False).status == 200
    assert server.call("POST", "/hooks/open", token=False).status == 202
    assert server.call("POST", "/hooks/closed").status == 202


def test_the_printed_link_signs_a_browser_in_without_showing_the_token(server):
    cookie = sign_in(server)
    page = server.call("GET", "/", headers={"Cookie": cookie.split(";")[0]}, token=False)

    assert "HttpOnly; SameSite=Strict" in cookie
    assert server.token not in cookie + server.output
    assert page.status == 200
    assert server.call("GET", "/sign-in?key=wrong", token=False).status == 401


def test_a_page_of_another_origin_is_refused_even_with_credentials(server):
    foreign = [
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ]
    for headers in foreign:
        for method, path in [("POST", "/hooks/open"), ("POST", "/flows/open/runs"), ("OPTIONS", "/runs")]:
            reply = server.call(method, path, headers=headers)
            assert (reply.status, reply.headers["access-control-allow-origin"]) == (403, None)

    assert server.call("POST", "/hooks/open", headers={"Origin": server.url}).status == 202


def test_a_name_pointed_at_this_machine_is_refused_but_a_tunnel_reaches_webhooks(server):
    rebound, tunnel = {"Host": f"other.example:{server.port}"}, {"Host": "tunnel.example"}

    assert server.call("GET", "/hooks/open", headers=rebound).status == 403
    assert server.call("GET", "/", headers=rebound).status == 403
    assert server.call("POST", "/hooks/open", headers=tunnel | {"Origin": "http://tunnel.example"}).status == 403
    assert server.call("GET", "/", headers=tunnel).status == 403
    assert server.call("POST", "/hooks/open", headers=tunnel, token=False).status == 202
    assert server.call("GET", "/", headers={"Host": f"localhost:{server.port}"}).status == 200


def test_a_token_is_made_at_the_first_start_and_kept_private(serve, home):
    server = serve(FLOWS, {"LEVADA_TOKEN": ""})
    server.token = (home / "token").read_text().strip()
    server.kill()
    server.start()

    assert stat.S_IMODE((home / "token").stat().st_mode) == 0o600
    assert server.call("GET", "/").status == 200


def test_a_browser_is_refused_with_a_page_and_a_program_with_json(serve):
    server = serve({})
    browser = {"Accept": "text/html,application/xhtml+xml,*/*;q=0.8"}

    shown, told = (server.call("GET", "/", headers=headers, token=False) for headers in (browser, {"Accept": "*/*"}))

    assert (shown.status, shown.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert b"<h1>Unauthorized</h1>" in shown.body
    assert told.json["error"]["code"] == "auth"
