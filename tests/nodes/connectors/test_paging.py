import json
import subprocess
import sys

import pytest
from http_server import Reply

BY_LINK = {"next": "response.body.next", "items": "response.body.rows"}
BY_CURSOR = {"cursor": "response.body.next", "items": "response.body.rows"}


def page(rows, next=None, **more):
    return Reply({"rows": rows, "next": next, **more})


def targets(server):
    return [request.target for request in server.requests]


@pytest.mark.parametrize("last", [{}, {"next": None}, {"next": ""}])
def test_links_are_followed_until_there_is_none(call, server, last):
    server.on("/a/1", page([1], "2?t=a%2Fb"))
    server.on("/a/2", page(None, f"{server.url}/3"))
    server.on("/3", Reply({"rows": [2], **last}, headers={"X-Page": "3"}))
    result = call("/a/1", pagination=BY_LINK, query={"size": 1})
    assert (result["out"], result["response"]["headers"]["x-page"]) == ([1, 2], "3")
    assert targets(server) == ["/a/1?size=1", "/a/2?t=a%2Fb", "/3"]


def test_the_link_header(call, server):
    link = '</0>; title="a, b; rel=next"; rel=prev, </2?ids=1,2>; REL="last next"'
    server.on("/1", Reply([1], headers={"Link": link}))
    server.on("/2", Reply([2], headers={"Link": '</1>; rel="prev"'}))
    assert call("/1", pagination={"link_header": True})["out"] == [1, 2]
    assert targets(server) == ["/1", "/2?ids=1,2"]


def test_a_cursor_replaces_its_parameter(call, server):
    server.on("/", page([1], "a+b="), page([], 0), page([2]))
    assert call("/?after=x&n=1", pagination=BY_CURSOR | {"cursor_parameter": "after"})["out"] == [1, 2]
    assert targets(server) == ["/?after=x&n=1", "/?n=1&after=a%2Bb%3D", "/?n=1&after=0"]


def test_page_numbers_end_at_an_empty_page(call, server):
    server.on("/", Reply([1]), Reply([2]), Reply([]))
    assert call(pagination={"page_parameter": "p", "first_page": 0})["out"] == [1, 2]
    assert targets(server) == ["/?p=0", "/?p=1", "/?p=2"]


@pytest.mark.parametrize("end", [{"has_more": "response.body.more"}, {"max_pages": 2}])
def test_paging_can_end_early(call, server, end):
    server.on("/", page([1], "a", more=True), page([2], "b", more=False), page([3]))
    assert call(pagination=BY_CURSOR | end)["out"] == [1, 2]


def test_an_empty_page_does_not_end_the_numbers_while_there_is_more(call, server):
    server.on("/", page([], more=True), page([1], more=False))
    pagination = {"page_parameter": "p", "items": "response.body.rows", "has_more": "response.body.more"}
    assert call(pagination=pagination)["out"] == [1]


def test_each_posted_page_has_its_own_key_which_a_retry_repeats(call, server):
    server.on("/", page([1], "a"), Reply(status=500), page([2]))
    result = call(method="POST", body={"q": 1}, pagination=BY_CURSOR | {"parameter_in": "body"}, retry=2)
    assert result["out"] == [1, 2]
    assert [request.json for request in server.requests] == [{"q": 1}, *[{"q": 1, "cursor": "a"}] * 2]
    first, second, again = (request.headers["Idempotency-Key"] for request in server.requests)
    assert first != second == again


@pytest.mark.parametrize("pagination", [BY_LINK, BY_CURSOR, {"page_parameter": "p", "items": "response.body.rows"}])
def test_a_cycle_is_an_error(call, server, pagination):
    server.on("/", page([1], "?again"))
    assert "never end" in call(pagination=pagination)["error"]["message"]
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("pagination", "says"),
    [
        (BY_LINK | {"items": "response.body.row"}, 'did you mean "rows"'),
        ({"next": "response.body.next"}, "not a list"),
        (BY_LINK, 'use "cursor"'),
        (BY_CURSOR | {"cursor": "response.body.nxt", "has_more": "true"}, "nothing leads to the next page"),
    ],
)
def test_a_mistaken_expression_is_an_error(call, server, pagination, says):
    server.on("/", page([1], 2))
    assert says in call(pagination=pagination)["error"]["message"]


def test_a_link_to_another_origin_is_data_and_gets_no_credentials(call, server, other):
    server.on("/", page([1], other.url))
    other.on("/", page([2], f"{server.url}/back"))
    server.on("/back", page([3]))
    assert call(pagination=BY_LINK)["error"]["code"] == "address_refused"
    assert call(pagination=BY_LINK, auth={"bearer": "t"}, allow_private=True)["out"] == [1, 2, 3]
    assert [request.headers["Authorization"] for request in (*other.requests, server.requests[-1])] == [
        None,
        "Bearer t",
    ]


def test_a_resume_goes_on_from_the_page_in_flight(cli, write_flow, server):
    server.on("/1", page([1], "/2"))
    server.on("/2", Reply(delay=60), page([2]))
    step = {"type": "http_fetch", "config": {"url": f"{server.url}/1", "method": "POST", "pagination": BY_LINK}}
    flow = write_flow(json.dumps({"steps": {"get": step}, "output": "{{ get }}"}))
    with subprocess.Popen([sys.executable, "-m", "levada", "run", flow]) as process:
        try:
            server.wait_for(2)
        finally:
            process.kill()
    (run,) = json.loads(cli("runs", "list", "--json").stdout)
    assert json.loads(cli("resume", run["run_id"], "--json").stdout)["output"] == [1, 2]
    assert server.paths == ["/1", "/2", "/2"]


def test_a_secret_in_a_link_is_not_stored_in_the_clear(call, server, home, monkeypatch):
    monkeypatch.setenv("LEVADA_SECRET_KEY", "made-up-key-77")
    server.on("/", page([1], "/?key=made-up-key-77&p=2"), page([2]))
    assert call(query={"key": "secret:key"}, pagination=BY_LINK)["out"] == [1, 2]
    assert not [path for path in home.rglob("*") if path.is_file() and b"made-up-key-77" in path.read_bytes()]
