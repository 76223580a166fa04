import json
from decimal import Decimal
from email import message_from_bytes

import pytest

AWKWARD = 'a "b" \\ </c> & d=\n😀'


@pytest.fixture
def sent(call, server):
    def sent(given=None, **config):
        method = {} if "type" in config else {"method": "POST"}
        assert call("/", given, **method, **config)["error"] is None
        return server.requests[-1]

    return sent


def test_json_keeps_every_digit(sent):
    request = sent({"id": 10**25 + 1, "sum": Decimal("0.10000000000000000001")}, body="{{ data }}")
    assert request.body == b'{"id":10000000000000000000000001,"sum":0.10000000000000000001}'
    assert request.headers["Content-Type"] == "application/json"


@pytest.mark.parametrize("config", [{}, {"body_format": "json"}, {"headers": {"content-type": "application/x+json"}}])
def test_data_in_json_text_is_escaped(sent, config):
    body = '{"in": "\\"{{ data }}\\\\", "out": {{ data }}, "list": {{ [1, null] }}, "none": {{ null }}}'
    request = sent(AWKWARD, body=body, **config)
    assert request.json == {"in": f'"{AWKWARD}\\', "out": AWKWARD, "list": [1, None], "none": None}


@pytest.mark.parametrize(
    ("content_type", "expected"),
    [
        ("text/plain", b'x=<"&'),
        ("application/soap+xml", b"x=&lt;&quot;&amp;"),
        ("application/x-www-form-urlencoded", b"x=%3C%22%26"),
        ("application/x-ndjson", b'x="<\\"&"'),
    ],
)
def test_data_in_text_is_escaped_for_its_content_type(sent, content_type, expected):
    assert sent('<"&', body="x={{ data }}", headers={"Content-Type": content_type}).body == expected


def test_text_that_is_one_template_is_sent_as_it_is(sent):
    assert sent('{"a": 1}', body="{{ data }}", headers={"Content-Type": "application/json"}).json == {"a": 1}


@pytest.mark.parametrize(
    "config", [{"body_format": "form"}, {"headers": {"Content-Type": "application/x-www-form-urlencoded"}}]
)
def test_a_form(sent, config):
    request = sent(body={"a": "x&y", "b": [1, 2], "c": None}, **config)
    assert request.body == b"a=x%26y&b=1&b=2"
    assert request.headers["Content-Type"] == "application/x-www-form-urlencoded"


def test_multipart_has_fields_and_files(sent):
    file = {"filename": 'a"\r\nX: y.csv', "content": "a,b\n", "content_type": "text/csv"}
    request = sent(b"\0\xff", body={"note": "é", "raw": "{{ data }}", "file": file}, body_format="multipart")
    message = message_from_bytes(f"Content-Type: {request.headers['Content-Type']}\r\n\r\n".encode() + request.body)
    assert [(p.get_filename(), p.get_content_type(), p.get_payload(decode=True)) for p in message.get_payload()] == [
        (None, "text/plain", "é".encode()),
        ("raw", "application/octet-stream", b"\0\xff"),
        ("a%22%0D%0AX: y.csv", "text/csv", b"a,b\n"),
    ]


def test_megabytes_of_bytes_are_sent_whole(sent):
    content = bytes(range(256)) * 20_000
    request = sent(content, body="{{ data }}")
    assert (request.body, request.headers["Content-Type"]) == (content, "application/octet-stream")


def test_a_form_must_be_an_object(call):
    assert "must be an object" in call(method="POST", body=[1], body_format="form")["error"]["message"]


@pytest.mark.parametrize("given", [{"a": [1]}, [], "text", 0, False])
def test_a_webhook_posts_its_input_as_json(sent, given):
    assert sent(given, type="webhook_post").body == json.dumps(given, separators=(",", ":")).encode()


def test_a_webhook_without_input_posts_no_body(sent):
    request = sent(type="webhook_post")
    assert (request.body, request.headers["Content-Type"]) == (b"", None)


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ('{"text": "Re: {{ note }}", "n": {{ n }}}', {"text": f"Re: {AWKWARD}", "n": 1.5}),
        ({"text": "{{ note }}"}, {"text": AWKWARD}),
        ("{{ note }}", AWKWARD),
        ("{{ n }}\n", 1.5),
    ],
)
def test_a_body_template_sees_the_fields_of_the_input(sent, template, expected):
    assert sent({"note": AWKWARD, "n": 1.5}, type="webhook_post", body_template=template).json == expected


def test_a_body_template_that_gives_null_does_not_post_the_input(sent):
    assert sent({"n": None, "private": 1}, type="webhook_post", body_template="{{ n }}").body == b""


def test_a_body_template_that_is_not_json_is_not_sent(call, server):
    assert "Content-Type" in call("/", {"n": 1}, type="webhook_post", body_template="Hi {{ n }}")["error"]["message"]
    assert not server.requests


def test_a_webhook_posts_other_text_when_its_content_type_says_so(sent):
    request = sent({"n": 1}, type="webhook_post", body_template="Hi {{ n }}", headers={"Content-Type": "text/plain"})
    assert request.body == b"Hi 1"


def test_a_webhook_posts_a_table_as_its_records(run_flow, server, tmp_path):
    (tmp_path / "a.csv").write_text("n\n1\n2\n")
    run_flow(f"""
        steps:
          rows: {{type: file_reader, config: {{path: a.csv}}}}
          post: {{type: webhook_post, from: rows, config: {{url: "{server.url}"}}}}
    """)
    assert server.requests[0].json == [{"n": 1}, {"n": 2}]
