"""Examples that need services, run against real ones on loopback. Only their addresses are changed."""

# ruff: noqa: F811

import hashlib
import hmac
import io
import json
import re
import shutil
import time
from decimal import Decimal
from pathlib import Path

import openpyxl
import pyarrow.parquet as pq
import pytest
from http_server import Server
from services.s3 import s3, s3_server  # noqa: F401
from services.smtp import PASSWORD, USERNAME, start_smtp  # noqa: F401
from serving import serve  # noqa: F401

import levada

EXAMPLES = Path(__file__).parent.parent / "examples"


@pytest.fixture
def outside():
    with Server() as server:
        yield server


@pytest.fixture
def load(tmp_path):
    def load(name, replacements):
        path = shutil.copytree(EXAMPLES / name, tmp_path / name) / f"{name}.yaml"
        text = path.read_text()
        for old, new in replacements.items():
            assert old in text
            text = text.replace(old, new)
        path.write_text(text)
        return levada.load(path)

    return load


def test_the_nightly_load_holds_a_bad_night_back_and_loads_each_row_once(postgres, s3, outside, load, monkeypatch):
    flow = load("nightly_load", {"acme-lake": s3.name})

    def lake():
        files = [bytes(s3.store.get(found["path"]).bytes()) for found in s3.store.list().collect()]
        return sorted(pq.read_table(io.BytesIO(file))["total"].to_pylist() for file in files)

    with postgres.database() as url:
        monkeypatch.setenv("LEVADA_SECRET_SHOP_DATABASE", url)
        monkeypatch.setenv("LEVADA_SECRET_ALERT_HOOK", f"{outside.url}/slack")
        columns = "id int, customer text, status text, total numeric(8,2), updated_at timestamptz"
        postgres.execute(f"CREATE TABLE orders ({columns})", url)
        postgres.execute("INSERT INTO orders VALUES (1, 'Bakery', 'paid', 19.99, '2020-01-01')", url)
        assert [flow.run().output, flow.run().output] == [1, 0]

        postgres.execute("INSERT INTO orders VALUES (2, 'Cycles', 'open', -5, '2020-01-02')", url)
        failed = flow.run()
        assert (failed.error.step, lake()) == ("checked", [[Decimal("19.99")]])

        postgres.execute("UPDATE orders SET total = 5 WHERE id = 2", url)
        assert flow.run().output == 1

    assert lake() == [[5], [Decimal("19.99")]]
    [alert] = [request.json["text"] for request in outside.requests]
    assert all(part in alert for part in ("*checked*", "total", failed.id))


def test_a_signed_payment_is_released_once_and_a_large_one_only_when_approved(serve, outside):
    secrets = {"PAYMENT_KEY": "signing-key", "FINANCE_HOOK": f"{outside.url}/slack"}
    secrets |= {"SHOP_URL": outside.url, "SHOP_TOKEN": "shop-token"}
    env = {f"LEVADA_SECRET_{name}": value for name, value in secrets.items()}
    flow = (EXAMPLES / "shop_hook/shop_hook.yaml").read_text()
    server = serve({"shop_hook.yaml": flow}, env | {"LEVADA_PUBLIC_URL": outside.url})

    def pay(order, cents, key=b"signing-key"):
        event, now = {"id": f"evt_{order}", "order": order, "cents": cents}, int(time.time())
        signature = hmac.new(key, f"{now}.{json.dumps(event)}".encode(), hashlib.sha256).hexdigest()
        headers = {"Stripe-Signature": f"t={now},v1={signature}"}
        return server.call("POST", "/hooks/payments", event, headers=headers, token=False)

    assert pay(6, 8000, key=b"another-key").status == 401
    small = pay(7, 8000).headers["Levada-Run-Id"]
    server.wait_for(small)
    assert pay(7, 8000).headers["Levada-Run-Id"] == small

    large = pay(8, 250000)
    assert large.json == {"received": True}
    server.wait_for(large.headers["Levada-Run-Id"], "waiting")
    outside.wait_for(2)
    assert outside.paths == ["/orders/7/release", "/slack"]

    link = re.search(r"/decide/[^|>\s\"]+", outside.requests[1].body.decode())[0]
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    server.call("POST", link, body="approved=true", headers=form, token=False)

    assert server.wait_for(large.headers["Levada-Run-Id"])["output"] == "released"
    assert outside.paths == ["/orders/7/release", "/slack", "/orders/8/release"]


def test_the_stock_report_arrives_as_a_workbook_with_two_sheets(start_smtp, load, monkeypatch):
    smtp = start_smtp("starttls")
    monkeypatch.setenv("LEVADA_SECRET_SMTP_LOGIN", json.dumps({"username": USERNAME, "password": PASSWORD}))
    port = f"smtp_port: {smtp.port}\n      ca_file: {smtp.settings['ca_file']}"

    load("workbook", {"smtp.example.com": "127.0.0.1", "smtp_port: 587": port}).run().raise_for_status()

    [mail] = smtp.received
    [attachment] = mail.message.iter_attachments()
    workbook = openpyxl.load_workbook(io.BytesIO(attachment.get_content()))
    assert (mail.recipients, mail.is_logged_in) == (["buying@example.com"], True)
    assert {sheet.title: list(sheet.values) for sheet in workbook} == {
        "Totals": [("store", "count"), ("Faro", 44), ("Porto", 15)],
        "Reorder": [
            ("sku", "name", "store", "count"),
            ("00421", "Sea salt", "Porto", 3),
            ("00420", "Olive oil, 5 l", "Faro", 4),
        ],
    }
