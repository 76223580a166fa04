import re

import pytest

FLOW = """
    description: Claim <em>expenses</em>
    triggers:
      - form: {path: claim, auth: none}
      - form: {path: private}
    input:
      type: object
      required: [who, amount]
      properties:
        who: {type: string, title: "Your <name>"}
        amount: {type: number, minimum: 1}
        floor: {enum: [1, 2]}
        urgent: {type: boolean, default: true}
        currency: {type: string, default: EUR}
        tags: {type: array}
        receipt: {format: file}
    steps: {nothing: {type: noop}}
    output: "{{ trigger }}"
"""


@pytest.fixture
def server(serve):
    return serve({"claim.yaml": FLOW})


def send(server, fields, filename="", headers=None):
    parts = [f'name="{name}"\r\n\r\n{value}' for name, value in fields.items()]
    parts.append(f'name="receipt"; filename="{filename}"\r\n\r\n{filename and "abc"}')
    body = "".join(f"--x\r\nContent-Disposition: form-data; {part}\r\n" for part in parts) + "--x--\r\n"
    headers = {"Content-Type": "multipart/form-data; boundary=x"} | (headers or {})
    return server.call("POST", "/hooks/claim", body=body, headers=headers, token=False)


def run_of(receipt):
    return re.search(r"<code>(\w+)</code>", receipt.body.decode())[1]


def test_the_page_has_a_typed_field_for_each_property_and_escapes_text(server):
    page = server.call("GET", "/hooks/claim", token=False).body.decode()

    assert "Claim &lt;em&gt;" in page
    assert "Your &lt;name&gt;" in page
    assert re.findall(r'<(?:input type=")?(\w+)"? (?:step="any" )?name="(\w+)"', page)[1:] == [
        ("text", "who"),
        ("number", "amount"),
        ("select", "floor"),
        ("checkbox", "urgent"),
        ("text", "currency"),
        ("textarea", "tags"),
        ("file", "receipt"),
    ]


def test_a_filled_form_starts_a_run_with_typed_input(server):
    receipt = send(server, {"who": "007", "amount": "12.5", "floor": "2", "currency": "", "tags": "[1]"}, "a.txt")

    assert server.wait_for(run_of(receipt))["output"] == {
        "who": "007",
        "amount": 12.5,
        "floor": 2,
        "urgent": False,
        "currency": "EUR",
        "tags": [1],
        "receipt": {"filename": "a.txt", "content_type": None, "size": 3, "content": "YWJj"},
    }


def test_a_form_that_does_not_fit_comes_back_filled_with_the_reason(server):
    reply = send(server, {"who": '"><script>', "amount": "<lots>"})

    assert reply.status == 422
    assert b'value="&quot;&gt;&lt;script&gt;"' in reply.body
    assert re.search(rb'role="alert">[^<]*amount[^<]*&lt;lots&gt;', reply.body)


def test_a_page_sent_twice_starts_one_run(server):
    fields = {"who": "a", "amount": 1, "levada-once": "k"}

    assert run_of(send(server, fields)) == run_of(send(server, fields))


def test_another_site_may_link_to_a_form_but_not_send_it(server):
    foreign = {"Sec-Fetch-Site": "cross-site"}

    assert server.call("GET", "/hooks/claim", headers=foreign, token=False).status == 200
    assert send(server, {"who": "a", "amount": 1}, headers=foreign).status == 403
    assert server.call("GET", "/hooks/private", token=False).status == 401
