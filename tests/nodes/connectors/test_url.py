import pytest
from http_server import Reply

from levada.node import Filled
from levada.nodes.connectors._http import Url
from levada.nodes.connectors._http.guard import is_public


def data(value):
    return Filled(value, trusted=False)


def secret(value):
    return Filled(value, trusted=True)


def test_data_cannot_add_segments_fields_or_a_fragment(call, server):
    call("/a/{{ data }}/b?q={{ data }}&z=1", "../x?y=1&é+ #%41")
    encoded = "..%2Fx%3Fy%3D1%26%C3%A9%2B%20%23%2541"
    assert server.requests[0].target == f"/a/{encoded}/b?q={encoded}&z=1"


def test_written_escapes_are_sent_as_they_are(call, server):
    call("/a%2fb/%7E é?sig=a%2Bb%3d&t=a:b+c#part")
    assert server.requests[0].target == "/a%2fb/%7E%20%C3%A9?sig=a%2Bb%3d&t=a:b+c"


def test_query_is_added_to_the_urls_own(call, server):
    call("/?a=1", query={"b": [1, 2], "c": None, "d": True, "e&": "x y", "f": ""})
    assert server.requests[0].target == "/?a=1&b=1&b=2&d=true&e%26=x%20y&f="


@pytest.mark.parametrize(
    ("path", "given"),
    [("/a/{{ data }}/b", ".."), ("/a/{{ data }}", "."), ("/a/{{ data }}", ""), ("/a/{{ data }}{{ data }}?b", ".")],
)
def test_dots_from_data_cannot_climb(call, server, path, given):
    assert '".."' in call(path, given)["error"]["message"]
    assert not server.requests


@pytest.mark.parametrize(
    ("pieces", "text", "from_data"),
    [
        ([data("https://a.test/x?y")], "https://a.test/x?y", True),
        (["https://", data("a.test:8443"), "/x"], "https://a.test:8443/x", True),
        (["https://api.", data("a.test"), "/x"], "https://api.a.test/x", True),
        (["http://host", data(".test")], "http://host.test/", True),
        (["http://a.test:", data(81)], "http://a.test:81/", True),
        (["http", data("s"), "://a.test"], "https://a.test/", True),
        ([secret("https://a.test"), data(".b.test")], "https://a.test.b.test/", True),
        ([secret(""), data("http:"), "//a.test"], "http://a.test/", True),
        ([secret("https://a.test/"), data("//b.test")], "https://a.test/%2F%2Fb.test", False),
        (["https://", secret("a.test"), "/", data("x")], "https://a.test/x", False),
        (["https://me:", data("p@b.test/"), "@a.test"], "https://a.test/", False),
        (["https://A.test:443?q=", data("x")], "https://a.test/?q=x", False),
    ],
)
def test_a_url_knows_whether_data_chose_its_host(pieces, text, from_data, tmp_path):
    url = Url.assemble(pieces, tmp_path)
    assert (str(url), url.from_data) == (text, from_data)


@pytest.mark.parametrize(
    "pieces",
    [
        [data("file:///etc/hosts")],
        [data(None)],
        [data("http://")],
        [data("http://a.test:99999")],
        [data("http://a.test\\b")],
        ["a.test/x"],
        ["https://a.test", data("@b.test")],
        ["https://", data("b.test/"), ".a.test"],
    ],
)
def test_what_is_no_http_url_is_refused(pieces, tmp_path):
    with pytest.raises(ValueError, match=r"host|https://"):
        Url.assemble(pieces, tmp_path)


INNER_ADDRESSES = """
    127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.169.254 100.100.100.200 168.63.129.16 192.0.0.192
    224.0.0.1 255.255.255.255 :: ::1 fe80::1%eth0 fd00:ec2::254 fec0::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1
    64:ff9b::a9fe:a9fe 64:ff9b:1::1 2002:7f00:1:: 2001::1
"""


@pytest.mark.parametrize("address", INNER_ADDRESSES.split())
def test_an_inner_address_is_not_public(address):
    assert not is_public(address)


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:2800::1", "::ffff:93.184.216.34", "64:ff9b::5db8:d822"])
def test_a_global_address_is_public(address):
    assert is_public(address)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "0x7f.1", "[::ffff:127.0.0.1]", "①②⑦.0.0.1"])
def test_a_host_from_data_cannot_be_this_machine(call, server, host):
    error = call("{{ data }}", f"http://{host}:{server.server_port}/", retry=3)["error"]
    assert (error["code"], error["attempts"]) == ("address_refused", 1)
    assert "allow_private" in error["message"]
    assert not server.requests


def test_a_bare_number_is_no_host(call, server):
    assert "not valid" in call("{{ data }}", f"http://2130706433:{server.server_port}/")["error"]["message"]
    assert not server.requests


def test_a_pooled_connection_does_not_get_round_the_guard(fetch_in_turn, server):
    from_data = {"url": "{{ trigger }}"}
    run = fetch_in_turn({"url": server.url}, from_data | {"allow_private": True}, from_data, given=server.url)
    assert (run.error.step, run.error.code, len(server.requests)) == ("s2", "address_refused", 2)


def test_a_redirect_from_a_host_from_data_is_guarded_too(call, server, other, monkeypatch):
    verdicts = iter([True, False])  # the first server stands in for a public one
    monkeypatch.setattr("levada.nodes.connectors._http.guard.is_public", lambda _: next(verdicts))
    server.on("/", Reply(status=302, headers={"Location": other.url}))
    assert call("{{ data }}", server.url)["error"]["code"] == "address_refused"
    assert (server.paths, other.paths) == (["/"], [])


def test_a_url_from_a_secret_is_trusted_and_its_path_is_not_shown(call, server, monkeypatch):
    monkeypatch.setenv("LEVADA_SECRET_HOOK", f"{server.url}/T0-key?x=1")
    server.on("/T0-key", Reply(status=500))
    message = call("secret:hook")["error"]["message"]
    assert ("answered 500" in message, "T0-key" in message) == (True, False)


def test_a_proxy_is_used_but_not_for_a_host_from_data(call, server, other, monkeypatch):
    monkeypatch.setenv("http_proxy", other.url)
    call("/a")
    assert call("{{ data }}", server.url)["error"]["code"] == "address_refused"
    assert (server.paths, other.paths) == ([], [f"{server.url}/a"])


def test_no_proxy_is_respected(call, server, other, monkeypatch):
    monkeypatch.setenv("http_proxy", other.url)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    call("/a")
    assert (server.paths, other.paths) == (["/a"], [])
