import base64
import gzip
import json
import os
import signal
import subprocess
import sys
import threading
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal

import jwt
import pyarrow as pa
import pytest
import snowflake.connector
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from http_server import Reply
from services.front import Front
from services.snowflake import fakesnow  # noqa: F401

import levada
from levada.nodes.connectors._sql import snowflake as dialect

LOGIN, QUERY = "/session/v1/login-request", "/queries/v1/query-request"


@pytest.fixture
def front(fakesnow, monkeypatch):  # noqa: F811
    monkeypatch.setattr(dialect, "PAUSES", (0, 0, 0))
    with Front(fakesnow) as server:
        yield server


@pytest.fixture
def place():
    return {"account": "acme", "user": "reader", "database": f"D{os.urandom(4).hex()}", "schema": "PUBLIC"}


@pytest.fixture
def execute(fakesnow, place):  # noqa: F811
    address = {"protocol": "http", "host": "127.0.0.1", "port": fakesnow, "platform_detection_timeout_seconds": 0.0}
    with snowflake.connector.connect(password="any", **place, **address) as connection:
        yield lambda sql: connection.cursor().execute(sql).fetchall()


@pytest.fixture
def flow(write_flow, front, place, monkeypatch):
    monkeypatch.setenv("LEVADA_SECRET_PASSWORD", "open-sesame")

    def load(query, step=None, **config):
        given = place | {"password_ref": "secret:password", "endpoint_url": front.url, "query": query} | config
        read = {"type": "snowflake_reader", "config": {name: value for name, value in given.items() if value}}
        return levada.load(write_flow(json.dumps({"steps": {"read": read | (step or {})}, "output": "{{ read }}"})))

    return load


def rows(run):
    run.raise_for_status()
    return list(run.output)


def sent(request):
    return json.loads(gzip.decompress(request.body))


def is_run(request):
    return request.path == QUERY and not sent(request).get("describeOnly")


def refusal(code, message, state=None):
    return Reply({"success": False, "code": code, "message": message, "data": {"sqlState": state}})


def arrow(values, logical, **metadata):
    """One column, as Snowflake sends a part of a result."""
    described = {"logicalType": logical} | {name: str(value) for name, value in metadata.items()}
    schema = pa.schema([pa.field("N", values.type, metadata=described)])
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, schema) as writer:
        writer.write_batch(pa.record_batch([values], schema=schema))
    return sink.getvalue().to_pybytes()


def answer_in_parts(front, logical, parts, total=None, **metadata):
    column = {"name": "N", "type": logical, "nullable": True, "length": None, "precision": 0, "scale": 0} | metadata
    first, *rest = [arrow(part, logical.upper(), **metadata) for part in parts]
    files = {f"/part/{number}": Reply(body=data) for number, data in enumerate(rest)}
    sizes = {"uncompressedSize": 1, "compressedSize": 1}
    data = {
        "queryResultFormat": "arrow",
        "rowtype": [column],
        "total": total or sum(map(len, parts)),
        "rowsetBase64": base64.b64encode(first).decode(),
        "chunks": [
            {"url": front.url + path, "rowCount": len(part)} | sizes
            for path, part in zip(files, parts[1:], strict=True)
        ],
        "chunkHeaders": {},
    }
    front.script = lambda request: (
        Reply({"success": True, "data": data}) if is_run(request) else files.get(request.path)
    )
    return files


def moments(*pairs):
    return pa.array(pairs, pa.struct([("epoch", pa.int64()), ("fraction", pa.int32())]))


def test_types_arrive_exactly(flow, execute):
    execute("""CREATE TABLE t AS SELECT 9007199254740993::NUMBER(38,0) id, 0.10::NUMBER(10,2) price, 0.1::FLOAT ratio,
        'ação' word, TRUE yes, '2024-02-29'::DATE born, '23:59:59.000001'::TIME clock,
        '2024-02-29 01:02:03.000004'::TIMESTAMP_NTZ wall, '2024-02-29 01:00:00+02:00'::TIMESTAMP_TZ instant,
        PARSE_JSON('{"a": [1, null]}') document, NULL::VARCHAR absent""")

    assert rows(flow("SELECT * FROM t;").run()) == [
        {
            "ID": 9007199254740993,
            "PRICE": Decimal("0.10"),
            "RATIO": 0.1,
            "WORD": "ação",
            "YES": True,
            "BORN": date(2024, 2, 29),
            "CLOCK": time(23, 59, 59, 1),
            "WALL": datetime(2024, 2, 29, 1, 2, 3, 4),
            "INSTANT": datetime(2024, 2, 28, 23, tzinfo=UTC),
            "DOCUMENT": {"a": [1, None]},
            "ABSENT": None,
        }
    ]


def test_an_empty_result_has_its_columns(flow):
    table = flow("SELECT 'a' AS word, 1.50::NUMBER(5,2) AS price WHERE FALSE").run().output

    assert (len(table), [column.type for column in table.columns]) == (0, ["VARCHAR", "DECIMAL(5,2)"])


@pytest.mark.parametrize(
    "value",
    [
        "'; DROP TABLE t; -- %s \\",
        7,
        True,
        0.1,
        Decimal("-0.000000001"),
        date(1969, 7, 20),
        time(1, 2, 3, 4),
        datetime(2024, 1, 1, 1, 2, 3, 999_999),
        datetime(2024, 1, 1, tzinfo=timezone(timedelta(hours=5, minutes=30))),
        {"a": [1]},
    ],
    ids=repr,
)
def test_a_template_is_bound_and_keeps_its_type(flow, value):
    assert rows(flow("SELECT {{ trigger.value }} AS v").run({"value": value})) == [{"V": value}]


def test_an_escape_that_binding_would_change_is_refused(flow):
    assert "backslash" in flow(r"SELECT '\t{{ trigger }}' AS v").run("a").error.message
    assert rows(flow(r"SELECT '\t' || {{ trigger }} AS v").run("a")) == [{"V": "\ta"}]


def test_params_are_bound(flow):
    read = flow("SELECT :word AS w, $2 AS n", {"from": {"params": "trigger"}})

    assert rows(read.run({"word": "a", "number": 2})) == [{"W": "a", "N": 2}]


def test_incremental_neither_loses_nor_repeats_ties(flow, execute):
    execute("CREATE TABLE t (id INT, changed TIMESTAMP_TZ)")
    execute("INSERT INTO t VALUES (1, '2024-01-01 00:00:00+02:00'), (2, '2024-01-02 00:00:00.000001+02:00')")
    read = flow("SELECT * FROM t ORDER BY id", incremental="CHANGED")
    first = rows(read.run())
    execute("INSERT INTO t VALUES (3, '2024-01-02 00:00:00.000001+02:00')")

    assert [[row["ID"] for row in each] for each in (first, rows(read.run()), rows(read.run()))] == [[1, 2], [3], []]


def test_every_part_is_read_whatever_width_its_numbers_come_in(flow, front):
    parts = [pa.array([1], pa.int8()), pa.array([2**62, None]), pa.array([10**37], pa.decimal128(38, 0))]
    answer_in_parts(front, "fixed", parts, precision=38, scale=0)

    assert [row["N"] for row in rows(flow("SELECT 1").run())] == [1, 2**62, None, 10**37]


def test_fetch_size_stops_the_download(flow, front):
    answer_in_parts(front, "fixed", [pa.array([n, n]) for n in range(30)], precision=9, scale=0)

    assert [row["N"] for row in rows(flow("SELECT 1", fetch_size=3).run())] == [0, 0, 1]
    assert "/part/28" not in front.paths


def test_a_result_that_comes_short_fails(flow, front):
    answer_in_parts(front, "fixed", [pa.array([1]), pa.array([2])], total=3, precision=9, scale=0)
    error = flow("SELECT 1").run().error

    assert (error.code, error.message) == ("upstream_error", "the result has 3 rows, but 2 arrived; try again")


def test_the_last_day_of_time_is_read_beside_ordinary_days(flow, front):
    answer_in_parts(front, "timestamp_ntz", [moments((0, 1000)), moments((253402214400, 0))], scale=9)

    assert [row["N"] for row in rows(flow("SELECT 1").run())] == [
        datetime(1970, 1, 1, 0, 0, 0, 1),
        datetime(9999, 12, 31),
    ]


def test_bytes_arrive_exactly(flow, front):
    answer_in_parts(front, "binary", [pa.array([b"\x00\xff"])])

    assert rows(flow("SELECT 1").run()) == [{"N": b"\x00\xff"}]


@pytest.mark.parametrize("part", [moments((0, 1)), moments((253402300799, 999_999_999))], ids=["1970", "9999"])
def test_nanoseconds_are_refused_and_not_cut_off(flow, front, part):
    answer_in_parts(front, "timestamp_ntz", [part], scale=9)
    error = flow("SELECT 1").run().error

    assert error.code == "invalid_data"
    assert "has nanoseconds" in error.message


def test_a_part_that_cannot_be_fetched_fails_without_its_signed_address(flow, front):
    files = answer_in_parts(front, "fixed", [pa.array([1]), pa.array([2])], precision=9, scale=0)
    files["/part/0"] = Reply(raw=b"")
    error = flow("SELECT 1").run().error

    assert error.code == "upstream_error"
    assert "/part/0" not in error.message


@pytest.mark.parametrize("query", ["DELETE FROM t", "SELECT 1; DROP TABLE t", "CREATE OR REPLACE TABLE t (n INT)"])
def test_only_a_query_is_run(flow, execute, query):
    execute("CREATE TABLE t AS SELECT 1 AS n")

    assert flow(query).run().error.code == "invalid_config"
    assert execute("SELECT n FROM t") == [(1,)]


def test_a_missing_table_is_not_tried_again(flow, front):
    error = flow("SELECT * FROM absent", {"retry": {"attempts": 3, "delay": 0}}).run().error

    assert (error.code, front.paths.count(QUERY)) == ("not_found", 1)
    assert "ABSENT" in error.message


def test_a_wrong_password_is_not_tried_again_nor_shown(flow, front):
    front.script = lambda request: refusal("390100", "Incorrect username or password: open-sesame")
    error = flow("SELECT 1", {"retry": {"attempts": 3, "delay": 0}}).run().error

    assert (error.code, front.paths) == ("auth", [LOGIN])
    assert "open-sesame" not in error.message


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (Reply(status=429), "rate_limited"),
        (Reply(status=503), "upstream_error"),
        (Reply(raw=b""), "upstream_error"),
        (refusal("000630", "Statement reached its statement or warehouse timeout", "57014"), "timeout"),
        (refusal("000606", "No active warehouse selected", "57P03"), "invalid_config"),
        (refusal("003001", "Insufficient privileges", "42501"), "auth"),
        (refusal("100051", "Division by zero", "22012"), "invalid_data"),
    ],
)
def test_a_failed_query_has_a_shared_code(flow, front, reply, code):
    front.script = lambda request: reply if is_run(request) else None

    assert flow("SELECT 1").run().error.code == code


@pytest.mark.parametrize(
    ("reply", "code"),
    [(Reply(status=404), "not_found"), (Reply(status=403), "auth"), (Reply(raw=b""), "upstream_error")],
)
def test_a_failed_login_has_a_shared_code(flow, front, reply, code):
    front.script = lambda request: reply

    assert flow("SELECT 1").run().error.code == code


def test_a_dropped_request_is_sent_again(flow, front):
    drops = [Reply(raw=b"")]
    front.script = lambda request: drops.pop() if drops and is_run(request) else None

    assert (rows(flow("SELECT 1 AS n").run()), drops) == ([{"N": 1}], [])


def test_a_timeout_cancels_the_query_in_snowflake(flow, front):
    cancelled = threading.Event()

    def script(request):
        if not is_run(request):
            return None
        if "CANCEL_ALL_QUERIES" in sent(request)["sqlText"]:
            cancelled.set()
        cancelled.wait(20)
        return refusal("000604", "SQL execution canceled", "57014")

    front.script = script

    assert flow("SELECT 1", {"timeout": 2}).run().error.code == "timeout"
    assert cancelled.is_set()


def test_a_run_killed_amid_its_query_is_resumed_and_moves_the_cursor_once(flow, front, execute, tmp_path):
    execute("CREATE TABLE t AS SELECT 1 AS n")
    read = flow("SELECT * FROM t", incremental="N")
    [path] = tmp_path.glob("*.yaml")
    with subprocess.Popen([sys.executable, "-m", "levada", "run", path]) as process:
        front.script = lambda request: process.kill() if is_run(request) else None
    front.script = lambda request: None
    resumed = subprocess.run([sys.executable, "-m", "levada", "resume", "--all"], timeout=60, check=False)

    assert (process.returncode, resumed.returncode) == (-signal.SIGKILL, 0)
    assert rows(read.run()) == []


def test_iterations_share_a_session(write_flow, front, place):
    config = place | {"password_ref": "any-password", "endpoint_url": front.url, "query": "SELECT {{ item }} AS n"}
    body = {"read": {"type": "snowflake_reader", "config": config}}
    loop = {"type": "loop", "from": "trigger", "steps": body, "output": "{{ read[0].N }}"}
    run = levada.load(write_flow(json.dumps({"steps": {"each": loop}, "output": "{{ each }}"}))).run([1, 2, 3])

    assert (rows(run), front.paths.count(LOGIN)) == ([1, 2, 3], 1)


def test_nothing_is_told_of_the_machine_or_the_use(flow, front):
    rows(flow("SELECT 1").run())
    login = sent(front.requests[0])["data"]

    assert login["SESSION_PARAMETERS"]["CLIENT_TELEMETRY_ENABLED"] is False
    assert not [path for path in front.paths if "telemetry" in path]


@pytest.mark.filterwarnings("ignore:Passing a key that is not a jwt.Key")
def test_an_encrypted_key_signs_the_login(flow, front):
    key = rsa.generate_private_key(65537, 2048)
    lock = serialization.BestAvailableEncryption(b"the-passphrase")
    pem = key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, lock).decode()

    assert (
        flow("SELECT 1", password_ref=None, private_key_ref=pem, passphrase_ref="another").run().error.code
        == "invalid_config"
    )
    rows(flow("SELECT 1", password_ref=None, private_key_ref=pem, passphrase_ref="the-passphrase").run())
    assert jwt.decode(sent(front.requests[0])["data"]["TOKEN"], key.public_key(), ["RS256"])["sub"] == "ACME.READER"


@pytest.mark.parametrize(
    ("config", "advice"),
    [
        ({"password_ref": None}, "private_key_ref"),
        ({"account": "acme.snowflakecomputing.com"}, "myorg-myaccount"),
        ({"endpoint_url": "http://warehouse.invalid"}, "https://HOST"),
    ],
)
def test_wrong_settings_are_refused_before_the_run(flow, config, advice):
    with pytest.raises(levada.Invalid, match=advice):
        flow("SELECT 1", **config)


def test_data_cannot_choose_where_the_password_goes(flow, front):
    error = flow("SELECT 1", endpoint_url="{{ trigger.url }}").run({"url": front.url}).error

    assert (error.code, front.paths) == ("invalid_config", [])
