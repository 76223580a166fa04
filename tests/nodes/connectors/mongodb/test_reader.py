import subprocess
import sys
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from uuid import UUID

import pytest
from bson import Decimal128, Int64, ObjectId, Timestamp
from processes import eventually

import levada
from levada.problems import Invalid

NOON = datetime(2027, 1, 4, 12, 0, 0, 5000, UTC)
OID = "677920f3a1b2c3d4e5f60718"
SLOW = {"$where": "sleep(200) || true"}


def ids(run):
    assert run.error is None
    return [row["_id"] for row in run.output]


@pytest.fixture
def people(things):
    things.insert_many([{"_id": 1, "name": "a.c", "pin": "7"}, {"_id": 2, "name": "abc", "pin": "8"}])


def test_values_are_exact_and_each_document_keeps_its_shape(things, read):
    exact = {"at": NOON, "raw": b"\0\xff", "mixed": [1, 2.5, "x", None, {}]}
    things.insert_one({"_id": ObjectId(OID), "n": Int64(2**62 + 1), "sum": Decimal128("1.10"), "u": UUID(int=1)})
    things.insert_one({"_id": 2, **exact})
    first = {"_id": OID, "n": 2**62 + 1, "sum": Decimal("1.10"), "u": str(UUID(int=1))}
    assert repr(read().output) == repr([first, {"_id": 2, **exact}])


def test_filter_projection_sort_and_limit(things, read):
    things.insert_many({"_id": n, "odd": n % 2} for n in range(9))
    run = read(filter={"odd": 1}, projection={"odd": 0}, sort={"_id": -1}, limit=2)
    assert run.output == [{"_id": 7}, {"_id": 5}]


def test_all_batches_are_read_after_a_dropped_connection(things, relay, flow, step, monkeypatch):
    monkeypatch.setattr("levada.nodes.connectors._mongodb.reading.BATCH_DOCUMENTS", 100)
    things.insert_many({"_id": n} for n in range(1050))
    relay.cut = lambda direction, data, cuts=[1]: b"getMore" in data and cuts and cuts.pop()
    found = step("reader", {"retry": {"attempts": 2, "delay": 0}})
    total = {"type": "aggregator", "from": "found", "config": {"aggregations": [{"field": "_id", "function": "sum"}]}}
    row = levada.load(flow(found=found, total=total)).run().output
    assert list(row.values()) == [sum(range(1050))]


def test_no_match_is_an_empty_list_but_no_collection_is_an_error(people, things, read):
    assert read(filter={"name": "z"}).output == []
    error = read(collection=things.name[:-1]).error
    assert error.code == "not_found"
    assert f'did you mean "{things.name}"' in error.message


def test_types_are_named_in_a_filter(things, read):
    things.insert_one({"_id": ObjectId(OID), "at": NOON})
    wanted = {"_id": {"$oid": "{{ trigger.id }}"}, "at": {"$date": "2027-01-04T13:00:00.005+01:00"}}
    assert ids(read({"id": OID}, filter=wanted)) == [OID]
    assert '"filter._id" has null as $oid' in read({"id": None}, filter=wanted).error.message


@pytest.mark.parametrize(("operator", "expected"), [("$gte", []), ("$gt", []), ("$lt", [1]), ("$lte", [1])])
def test_a_bound_finer_than_milliseconds_is_exact(things, read, operator, expected):
    things.insert_one({"_id": 1, "at": NOON})
    just_after = {"at": NOON + timedelta(microseconds=1)}
    assert ids(read(just_after, filter={"at": {operator: "{{ trigger.at }}"}})) == expected


@pytest.mark.parametrize(
    ("config", "active"),
    [
        ({"filter": {"pin": "{{ trigger.x }}"}}, {"$ne": None}),
        ({"filter": {"$or": [{"pin": "{{ trigger.x }}"}]}}, {"$regularExpression": {"pattern": ".", "options": ""}}),
        ({"filter": {"$expr": {"$eq": ["$pin", "{{ trigger.x }}"]}}}, "$pin"),
        ({"filter": {"pin": {"$regex": "^{{ trigger.x }}"}}}, ".*"),
        ({"pipeline": [{"$match": {"pin": "{{ trigger.x }}"}}]}, {"$gt": ""}),
        ({"pipeline": [{"$set": {"x": "{{ trigger.x }}"}}, {"$match": {"x": "7", "_id": 1}}]}, {"$concat": ["$pin"]}),
    ],
)
def test_data_stays_a_value(people, read, config, active):
    assert ids(read({"x": "7"}, **config)) == [1]
    assert ids(read({"x": active}, **config)) == []


def test_data_may_give_a_whole_filter_of_values(people, read):
    assert ids(read({"x": {"pin": "8"}}, filter="{{ trigger.x }}")) == [2]
    assert ids(read({"x": ["8"]}, filter={"pin": {"$in": "{{ trigger.x }}"}})) == [2]
    assert "only from the flow" in read({"x": {"pin": {"$ne": 1}}}, filter="{{ trigger.x }}").error.message
    assert "to be a mapping" in read({"x": None}, filter="{{ trigger.x }}").error.message


def test_code_takes_no_data(people, read):
    assert "is code" in read({"x": 1}, filter={"$where": "this.pin == {{ trigger.x }}"}).error.message


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"pipeline": [{"$out": "copy"}]}, "only reads"),
        ({"pipeline": [{"$merge": "copy"}]}, "only reads"),
        ({"pipeline": ["{{ trigger.stage }}"]}, "written out"),
        ({"pipeline": "{{ trigger.stages }}"}, "written out"),
        ({"pipeline": [], "filter": {"a": 1}}, "only without"),
        ({"filter": "a = 1"}, "to be a mapping"),
        ({"incremental": "at", "limit": 5}, "only one of"),
    ],
)
def test_bad_settings_are_found_before_the_run(read, config, message):
    with pytest.raises(Invalid, match=message):
        read(**config)


def test_an_unknown_operator_is_the_flow_s_fault(people, read):
    error = read(filter={"pin": {"$equals": 1}}).error
    assert (error.code, "$equals" in error.message) == ("invalid_config", True)


@pytest.mark.parametrize(
    ("values", "config"),
    [
        ([NOON, NOON + timedelta(milliseconds=1)], {}),
        ([ObjectId(OID), ObjectId("f" * 24)], {}),
        ([Int64(9), Int64(10)], {"extended_json": True}),
        ([Timestamp(5, 9), Timestamp(6, 1)], {}),
        ([Decimal128("9.5"), Decimal128("10")], {"pipeline": [{"$set": {"seen": True}}]}),
    ],
    ids=["date", "objectId", "long", "timestamp", "decimal"],
)
def test_incremental_gives_each_document_once(things, read, values, config):
    early, late = ({"meta": {"at": value}} for value in values)
    things.insert_one({"_id": 1, **early})
    assert ids(read(incremental="meta.at", **config)) == [1]
    things.insert_many([{"_id": 2, **early}, {"_id": 3, **late}])
    assert ids(read(incremental="meta.at", **config)) == [2, 3]
    assert ids(read(incremental="meta.at", **config)) == []


@pytest.mark.parametrize(("stray", "message"), [({}, "has null"), ({"at": "soon"}, "no order")])
def test_incremental_refuses_a_later_document_that_it_would_lose(things, read, stray, message):
    things.insert_one({"at": NOON})
    read(incremental="at")
    things.insert_one(stray)
    assert message in read(incremental="at").error.message


@pytest.mark.parametrize("limit", [{"keys": {"timeout": 1}}, {"timeout": 1}], ids=["step", "answer"])
def test_a_timeout_stops_the_query_on_the_server(things, client, read, limit):
    things.insert_many({} for _ in range(1000))
    assert read(filter=SLOW, **limit).error.code == "timeout"
    assert eventually(lambda: not client.admin.command("currentOp", ns=things.full_name)["inprog"])


def test_a_flow_is_checked_without_the_client(flow, step):
    check = "import sys, levada; levada.load(sys.argv[1]); sys.exit('pymongo' in sys.modules or 'bson' in sys.modules)"
    path = flow(found=step("reader"), save=step("writer", {"from": "found"}))
    assert subprocess.run([sys.executable, "-c", check, path]).returncode == 0
