import asyncio
from base64 import b64encode
from urllib.parse import parse_qs

import pytest
from http_server import Reply

import levada


def grant(token, **more):
    return Reply({"access_token": token, **more})


def credentials(server):
    return [request.headers["Authorization"] for request in server.requests]


@pytest.fixture
def oauth2(other):
    return lambda **more: {"oauth2": {"token_url": other.url, "client_id": "me", "client_secret": "s&t", **more}}


def test_basic_credentials_come_from_auth_or_the_url(call, server):
    call(auth={"basic": {"username": "zoë", "password": "p:@/"}})
    call(server.url.replace("//", "//zoë:{{ data }}@"), "p:@/")
    assert credentials(server) == [f"Basic {b64encode('zoë:p:@/'.encode()).decode()}"] * 2


def test_a_token_is_fetched_once_for_many_steps(fetch_in_turn, server, other, oauth2):
    other.on("/", grant("token-one", expires_in=3600), grant("token-two"))
    config = {"url": server.url, "auth": oauth2(scope=["a", "b"], parameters={"audience": "x"})}
    fetch_in_turn(config, config)
    assert credentials(server) == ["Bearer token-one"] * 2
    assert credentials(other) == [f"Basic {b64encode(b'me:s%26t').decode()}"]
    assert other.requests[0].body == b"grant_type=client_credentials&scope=a%20b&audience=x"


def test_runs_at_the_same_time_wait_for_one_token(write_flow, server, other, oauth2):
    other.on("/", Reply({"access_token": "token-one"}, delay=0.1))
    config = {"url": server.url, "auth": oauth2()}
    flow = levada.load(write_flow(f"steps: {{get: {{type: http_fetch, config: {config}}}}}"))

    async def together():
        await asyncio.gather(*(flow.arun() for _ in range(10)))

    asyncio.run(together())
    assert (len(other.requests), len(server.requests)) == (1, 10)


def test_other_credentials_get_a_token_of_their_own(fetch_in_turn, server, other, oauth2):
    other.on("/", grant("token-one"), grant("token-two"))
    fetch_in_turn({"url": server.url, "auth": oauth2()}, {"url": server.url, "auth": oauth2(client_secret="else")})
    assert credentials(server) == ["Bearer token-one", "Bearer token-two"]


def test_an_expired_token_is_replaced(fetch_in_turn, server, other, oauth2):
    other.on("/", grant("token-one", expires_in="0"), grant("token-two"))
    config = {"url": server.url, "auth": oauth2(credentials_in="body")}
    fetch_in_turn(config, config)
    assert credentials(server) == ["Bearer token-one", "Bearer token-two"]
    assert parse_qs(other.requests[0].body)[b"client_secret"] == [b"s&t"]


def test_a_refused_token_is_replaced_once(call, server, other, oauth2):
    other.on("/", grant("token-one"), grant("token-two"))
    server.on("/", Reply(status=401))
    assert call(auth=oauth2())["error"]["code"] == "auth"
    assert credentials(server) == ["Bearer token-one", "Bearer token-two"]


def test_a_token_is_masked(call, server, other, oauth2):
    other.on("/", grant("token-one"))
    server.on("/", Reply(status=403, body="not for token-one"))
    message = call(auth=oauth2())["error"]["message"]
    assert ("not for" in message, "token-one" in message) == (True, False)


@pytest.mark.parametrize("reply", [Reply({"error": "invalid_client"}, 400), Reply([]), Reply(body="<p>")])
def test_without_a_token_nothing_is_sent(call, server, other, oauth2, reply):
    other.on("/", reply)
    error = call(auth=oauth2(), retry=2)["error"]
    assert (error["code"], error["attempts"], server.paths) == ("auth", 1, [])
