import hmac
import time
from base64 import b64encode

import pytest

BODY, KEY = '{"id":  7}', b"sixteen byte key"
FLOW = """
    triggers:
      - webhook: {path: plain, auth: {hmac: "secret:KEY", header: X-Hub-Signature-256}}
      - webhook: {path: shopify, auth: {hmac: "secret:KEY", scheme: shopify}}
      - webhook: {path: stripe, auth: {hmac: "secret:KEY", scheme: stripe}}
      - webhook: {path: standard, auth: {hmac: "secret:WHSEC", scheme: standard}}
      - webhook: {path: unset, auth: {hmac: "secret:UNSET"}}
    steps:
      reply: {type: respond_to_webhook, from: trigger}
"""


@pytest.fixture
def post(serve):
    secrets = {"LEVADA_SECRET_KEY": KEY.decode(), "LEVADA_SECRET_WHSEC": f"whsec_{b64encode(KEY).decode()}"}
    server = serve({"signed.yaml": FLOW}, secrets)
    return lambda path, headers, body=BODY: server.call("POST", f"/hooks/{path}", body=body, headers=headers)


def digest(head=""):
    return hmac.digest(KEY, (head + BODY).encode(), "sha256")


def stripe(at):
    return {"Stripe-Signature": f"t={at},v1=00ff,v1={digest(f'{at}.').hex()},v0=ab"}


def standard(at):
    signature = b64encode(digest(f"msg_1.{at}.")).decode()
    return {"Webhook-Id": "msg_1", "Webhook-Timestamp": str(at), "Webhook-Signature": f"v1,AAAA v1,{signature}"}


def test_each_scheme_takes_its_signature_of_that_body_and_nothing_else(post):
    now = int(time.time())
    for path, headers in [
        ("plain", {"X-Hub-Signature-256": digest().hex()}),
        ("plain", {"X-Hub-Signature-256": f"sha256={digest().hex()}"}),
        ("shopify", {"X-Shopify-Hmac-Sha256": b64encode(digest()).decode()}),
        ("stripe", stripe(now)),
        ("standard", standard(now)),
    ]:
        taken = post(path, headers)
        assert taken.status == 200
        assert list(headers)[-1].lower() not in taken.json["headers"]
        assert post(path, headers, '{"id": 7}').status == 401
        assert post(path, dict.fromkeys(headers, "é")).status == 401
        assert post(path, {}).status == 401


def test_a_signature_from_another_time_is_refused(post):
    for at in (int(time.time()) - 400, int(time.time()) + 400, "soon"):
        for reply in (post("stripe", stripe(at)), post("standard", standard(at))):
            assert (reply.status, "timestamp" in reply.json["error"]["message"]) == (401, True)


def test_a_missing_secret_asks_the_sender_to_try_again(post):
    reply = post("unset", {"X-Signature": digest().hex()})

    assert (reply.status, reply.headers["retry-after"]) == (503, "1")
    assert b"UNSET" not in reply.body
