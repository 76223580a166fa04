import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, date, datetime, time
from decimal import Decimal

import grpc
import pyarrow as pa
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from google.auth.compute_engine import _metadata
from google.auth.credentials import AnonymousCredentials
from google.cloud import bigquery
from google.cloud.bigquery_storage import types
from http_server import Reply
from services.bigquery import bqemulator  # noqa: F401
from services.front import Front

import levada
from levada.nodes.connectors._sql import bigquery as dialect

JOBS = "/bigquery/v2/projects/acme/jobs"


@pytest.fixture(autouse=True)
def no_credentials_of_the_machine(monkeypatch, tmp_path):
    monkeypatch.setattr(_metadata, "_NO_GCE_CHECK", True)
    monkeypatch.delenv("GOOGLE_APPLICATION_CREDENTIALS", raising=False)
    monkeypatch.setenv("CLOUDSDK_CONFIG", str(tmp_path))


@pytest.fixture
def front(bqemulator):  # noqa: F811
    with Front(bqemulator.rest) as server:
        yield server


@pytest.fixture
def storage(bqemulator):  # noqa: F811
    return f"http://127.0.0.1:{bqemulator.grpc}"


@pytest.fixture
def client(bqemulator):  # noqa: F811
    options = {"api_endpoint": f"http://127.0.0.1:{bqemulator.rest}"}
    with bigquery.Client("acme", AnonymousCredentials(), client_options=options) as client:
        yield client


@pytest.fixture
def table(client):
    """The name for a table in a new dataset."""
    return f"{client.create_dataset(f'd{os.urandom(4).hex()}').dataset_id}.t"


@pytest.fixture
def flow(write_flow, front, monkeypatch):
    monkeypatch.setenv("LEVADA_SECRET_TOKEN", "open-sesame")

    def load(query, step=None, **config):
        given = {"project": "acme", "token_ref": "secret:token", "endpoint_url": front.url, "query": query} | config
        read = {"type": "bigquery_reader", "config": {name: value for name, value in given.items() if value}}
        return levada.load(write_flow(json.dumps({"steps": {"read": read | (step or {})}, "output": "{{ read }}"})))

    return load


@pytest.fixture
def key(front):
    private = rsa.generate_private_key(65537, 2048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    account = {"type": "service_account", "client_email": "reader@acme.invalid", "project_id": "acme"}
    return json.dumps(account | {"private_key": private.decode(), "token_uri": front.url + "/token"})


def rows(run):
    run.raise_for_status()
    return list(run.output)


def is_run(request):
    return request.path == JOBS and not request.json["configuration"].get("dryRun")


def refusal(status, reason):
    return Reply({"error": {"message": "no", "errors": [{"reason": reason, "message": "no"}]}}, status)


def amend(front, change):
    """Have `change` edit each of the emulator's answers."""

    def script(request):
        body = json.loads(front.pass_on(request).body)
        change(request, body)
        return Reply(body)

    front.script = script


def answer_with(front, fields, *cells):
    """One row, as BigQuery's pages spell it."""

    def change(request, body):
        if "/queries/" in request.path:
            body["schema"] = {"fields": fields}
            body["rows"] = [{"f": [{"v": cell} for cell in cells]} for _ in body["rows"]]

    amend(front, change)


def store_results_in(front, table):
    """The emulator's Storage API cannot read its own tables of results."""

    def change(request, body):
        if "configuration" in body:
            dataset, name = table.split(".")
            destination = {"projectId": "acme", "datasetId": dataset, "tableId": name}
            body["configuration"]["query"]["destinationTable"] = destination

    amend(front, change)


@contextmanager
def stalling_storage(total, rows_a_call):
    """A Storage Read API with the numbers up to `total`, which falls silent after so many in each call."""
    schema = pa.schema({"n": pa.int64()})

    def create(request, call):
        described = {"serialized_schema": schema.serialize().to_pybytes()}
        return types.ReadSession.serialize(types.ReadSession(arrow_schema=described, streams=[{"name": "only"}]))

    def read(request, call):
        start, has_ended = types.ReadRowsRequest.deserialize(request).offset, threading.Event()
        call.add_callback(has_ended.set)
        for n in range(start, min(start + rows_a_call, total)):
            batch = {"serialized_record_batch": pa.record_batch([[n]], schema).serialize().to_pybytes()}
            yield types.ReadRowsResponse.serialize(types.ReadRowsResponse(arrow_record_batch=batch, row_count=1))
        if start + rows_a_call < total:
            has_ended.wait(30)

    methods = {
        "CreateReadSession": grpc.unary_unary_rpc_method_handler(create),
        "ReadRows": grpc.unary_stream_rpc_method_handler(read),
    }
    with ThreadPoolExecutor() as threads:
        service = grpc.method_handlers_generic_handler("google.cloud.bigquery.storage.v1.BigQueryRead", methods)
        server = grpc.server(threads, [service])
        port = server.add_insecure_port("127.0.0.1:0")
        server.start()
        try:
            yield f"http://127.0.0.1:{port}"
        finally:
            server.stop(None).wait()


def test_types_arrive_exactly(flow):
    query = """SELECT 9007199254740993 AS id, NUMERIC '0.10' AS price, CAST(0.1 AS FLOAT64) AS ratio, 'ação' AS word,
        TRUE AS yes, DATE '2024-02-29' AS born, TIME '23:59:59.000001' AS clock, FROM_HEX('00ff') AS raw,
        DATETIME '9999-12-31 01:02:03.000004' AS wall, TIMESTAMP '2024-02-29 01:00:00.000001+02' AS instant,
        [1, 2] AS numbers, STRUCT(1 AS x, 'b' AS y) AS pair, CAST(NULL AS STRING) AS absent;"""

    assert rows(flow(query).run()) == [
        {
            "id": 9007199254740993,
            "price": Decimal("0.10"),
            "ratio": 0.1,
            "word": "ação",
            "yes": True,
            "born": date(2024, 2, 29),
            "clock": time(23, 59, 59, 1),
            "raw": b"\x00\xff",
            "wall": datetime(9999, 12, 31, 1, 2, 3, 4),
            "instant": datetime(2024, 2, 28, 23, 0, 0, 1, UTC),
            "numbers": [1, 2],
            "pair": {"x": 1, "y": "b"},
            "absent": None,
        }
    ]


WIDE = "12345678901234567890123456789012345678.12345678901234567890123456789012345678"


@pytest.mark.parametrize(
    ("field", "cell", "value"),
    [
        ({"type": "BIGNUMERIC"}, WIDE, Decimal(WIDE)),
        ({"type": "BIGNUMERIC", "mode": "REPEATED"}, [{"v": WIDE}], [WIDE]),
        ({"type": "JSON"}, '{"id": 9007199254740993}', {"id": 9007199254740993}),
        ({"type": "RECORD", "fields": [{"name": "j", "type": "JSON"}]}, {"f": [{"v": "[1]"}]}, {"j": "[1]"}),
        ({"type": "GEOGRAPHY"}, "POINT(1 2)", "POINT(1 2)"),
        (
            {"type": "RANGE", "rangeElementType": {"type": "DATE"}},
            "[2024-01-01, UNBOUNDED)",
            {"start": date(2024, 1, 1), "end": None},
        ),
    ],
)
def test_types_that_the_emulator_lacks_arrive_exactly(flow, front, field, cell, value):
    answer_with(front, [{"name": "v"} | field], cell)

    assert rows(flow("SELECT 1").run()) == [{"v": value}]


def test_a_number_of_77_digits_is_refused(flow, front):
    answer_with(front, [{"name": "v", "type": "BIGNUMERIC"}], "5" + WIDE)

    assert "select it as text" in flow("SELECT 1").run().error.message


def test_a_type_that_would_change_is_refused_before_the_query_is_paid_for(flow, front):
    error = flow("SELECT INTERVAL 1 MONTH AS term").run().error

    assert '"term" is of the type INTERVAL' in error.message
    assert not any(map(is_run, front.requests))


def test_an_empty_result_has_its_columns(flow):
    table = flow("SELECT 'a' AS word, 1 AS n LIMIT 0").run().output

    assert (len(table), [column.type for column in table.columns]) == (0, ["VARCHAR", "BIGINT"])


@pytest.mark.parametrize(
    "value",
    [
        "'; DROP TABLE t; -- @p1 \\",
        7,
        True,
        0.1,
        Decimal("-0.000000001"),
        date(1969, 7, 20),
        datetime(2024, 1, 1, tzinfo=UTC),
    ],
    ids=repr,
)
def test_a_template_is_bound_and_keeps_its_type(flow, value):
    assert rows(flow("SELECT {{ trigger.value }} AS v").run({"value": value})) == [{"v": value}]


@pytest.mark.parametrize(
    ("condition", "value", "found"),
    [
        ("n IN {{ trigger.value }}", [1, 3], [1, 3]),
        ("n IN {{ trigger.value }}", [], []),
        ("n IN UNNEST({{ trigger.value }})", [2], [2]),
        ("{{ trigger.value }} IS NULL", None, [1, 2, 3]),
    ],
)
def test_lists_and_null_are_bound(flow, condition, value, found):
    run = flow(f"SELECT n FROM UNNEST([1, 2, 3]) AS n WHERE {condition} ORDER BY n").run({"value": value})

    assert [row["n"] for row in rows(run)] == found


def test_a_list_of_mixed_types_is_refused(flow):
    assert "must be of one type" in flow("SELECT {{ trigger }} AS v").run([1, "a"]).error.message


def test_incremental_neither_loses_nor_repeats_ties(flow, client, table):
    client.query(f"CREATE TABLE {table} (id INT64, changed TIMESTAMP)").result()
    client.query(f"INSERT INTO {table} VALUES (1, TIMESTAMP '2024-01-01'), (2, TIMESTAMP '2024-01-02')").result()
    read = flow(f"SELECT * FROM {table} ORDER BY id", incremental="changed")
    first = rows(read.run())
    client.query(f"INSERT INTO {table} VALUES (3, TIMESTAMP '2024-01-02')").result()

    assert [[row["id"] for row in each] for each in (first, rows(read.run()), rows(read.run()))] == [[1, 2], [3], []]


NUMBERS = "SELECT n FROM UNNEST(GENERATE_ARRAY(1, 20001)) AS n ORDER BY n"


def test_every_page_is_read_in_order(flow):
    assert [row["n"] for row in rows(flow(NUMBERS).run())] == list(range(1, 20002))


def test_fetch_size_stops_the_paging(flow, front):
    assert rows(flow(NUMBERS, fetch_size=2).run()) == [{"n": 1}, {"n": 2}]
    assert not any("pageToken" in request.query for request in front.requests)


def test_a_result_that_comes_short_fails(flow, front):
    amend(front, lambda request, body: body.get("rows") and body.pop("pageToken"))
    error = flow(NUMBERS).run().error

    assert (error.code, error.message) == (
        "upstream_error",
        "the result has 20,001 rows, but 10,000 arrived; try again",
    )


def test_a_large_result_comes_through_the_storage_api(flow, front, client, table, storage):
    client.query(f"CREATE TABLE {table} AS {NUMBERS}").result()
    store_results_in(front, table)

    assert [row["n"] for row in rows(flow(NUMBERS, storage_endpoint_url=storage).run())] == list(range(1, 20002))
    assert not any("pageToken" in request.query for request in front.requests)


@pytest.mark.parametrize(("rows_a_call", "outcome"), [(2, [0, 1, 2]), (0, "timeout")])
def test_a_stream_that_stalls_goes_on_from_where_it_was_if_it_had_moved(flow, monkeypatch, rows_a_call, outcome):
    monkeypatch.setattr(dialect, "STREAMED_ROWS", 1)
    with stalling_storage(3, rows_a_call) as url:
        run = flow("SELECT n FROM UNNEST([0, 1, 2]) AS n", storage_endpoint_url=url, timeout=1).run()

    assert (run.error.code if run.error else [row["n"] for row in rows(run)]) == outcome


def test_pages_are_read_when_the_storage_api_refuses(flow, front, table, storage, monkeypatch):
    monkeypatch.setattr(dialect, "STREAMED_ROWS", 1)
    store_results_in(front, table)

    assert rows(flow("SELECT 1 AS n", storage_endpoint_url=storage).run()) == [{"n": 1}]


@pytest.mark.parametrize("query", ["DELETE FROM {} WHERE TRUE", "SELECT 1; DROP TABLE {}", "DROP TABLE {}"])
def test_only_a_query_is_run(flow, front, client, table, query):
    client.query(f"CREATE TABLE {table} AS SELECT 1 AS n").result()

    assert flow(query.format(table)).run().error.code == "invalid_config"
    assert not any(map(is_run, front.requests))


def test_a_missing_table_is_not_tried_again(flow, front, table):
    error = flow(f"SELECT * FROM {table}", {"retry": {"attempts": 3, "delay": 0}}).run().error

    assert (error.code, front.paths) == ("not_found", [JOBS])


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (refusal(401, "authError"), "auth"),
        (refusal(403, "accessDenied"), "auth"),
        (refusal(403, "quotaExceeded"), "rate_limited"),
        (refusal(403, "rateLimitExceeded"), "rate_limited"),
        (refusal(400, "invalidQuery"), "invalid_config"),
        (refusal(503, "backendError"), "upstream_error"),
        (Reply(raw=b""), "upstream_error"),
    ],
)
def test_a_refused_request_has_a_shared_code(flow, front, reply, code):
    front.script = lambda request: reply

    assert flow("SELECT 1", timeout=0.3).run().error.code == code


def test_a_job_that_would_cost_too_much_fails(flow, front):
    def change(request, body):
        if is_run(request) and request.json["configuration"]["query"]["maximumBytesBilled"] == "1000":
            body["status"]["errorResult"] = {"reason": "bytesBilledLimitExceeded", "message": "Query exceeded limit"}

    amend(front, change)
    error = flow("SELECT 1", maximum_bytes_billed=1000).run().error

    assert (error.code, error.message) == ("limit_exceeded", "BigQuery: Query exceeded limit")


def test_a_dropped_page_is_fetched_again(flow, front):
    drops = [Reply(raw=b"")]
    front.script = lambda request: drops.pop() if drops and "pageToken" in request.query else None

    assert (len(flow(NUMBERS).run().output), drops) == (20001, [])


def test_a_timeout_cancels_the_job(flow, front):
    amend(front, lambda request, body: body.update(status={"state": "RUNNING"}))

    assert flow("SELECT 1", {"timeout": 2}).run().error.code == "timeout"
    assert front.paths[-1].endswith("/cancel")


@pytest.mark.parametrize("is_default", [False, True])
def test_a_key_is_traded_for_a_token(flow, front, key, tmp_path, monkeypatch, is_default):
    front.script = lambda request: (
        Reply({"access_token": "t0", "expires_in": 999}) if request.path == "/token" else None
    )
    if is_default:
        (tmp_path / "key.json").write_text(key)
        monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "key.json"))
    monkeypatch.setenv("LEVADA_SECRET_KEY_FILE", key)
    rows(flow("SELECT 1", token_ref=None, credentials_ref=not is_default and "secret:key_file").run())

    assert front.requests[-1].headers["Authorization"] == "Bearer t0"


def test_data_cannot_give_the_key_which_names_a_server(flow, front, key):
    error = flow("SELECT 1", token_ref=None, credentials_ref="{{ trigger.key }}").run({"key": key}).error

    assert (error.code, front.paths) == ("invalid_config", [])


def test_a_revoked_key_is_refused(flow, front, key, monkeypatch):
    front.script = lambda request: Reply({"error": "invalid_grant", "error_description": "Invalid JWT"}, 400)
    monkeypatch.setenv("LEVADA_SECRET_KEY_FILE", key)
    error = flow("SELECT 1", token_ref=None, credentials_ref="secret:key_file").run().error

    assert (error.code, front.paths) == ("auth", ["/token"])


@pytest.mark.parametrize(("given", "code"), [(None, "auth"), ("key.json", "invalid_config"), ("[1]", "invalid_config")])
def test_nothing_is_sent_without_credentials(flow, front, given, code):
    error = flow("SELECT 1", token_ref=None, credentials_ref=given).run().error

    assert (error.code, front.paths) == (code, [])
