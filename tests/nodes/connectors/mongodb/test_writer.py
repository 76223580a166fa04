import threading
from datetime import UTC, date, datetime, time
from decimal import Decimal
from uuid import UUID

import pytest
from bson import Binary, Code, DatetimeMS, DBRef, Decimal128, Int64, MaxKey, MinKey, ObjectId, Regex, Timestamp
from processes import engine_to_kill, eventually

import levada
from levada.nodes.connectors._mongodb import staging, writing

OID = "677920f3a1b2c3d4e5f60718"
ROWS = [{"n": 1}, {"n": 1}, {"n": 2}]


def stored(things):
    return list(things.find({}, {"_id": 0}))


@pytest.fixture
def piecemeal(monkeypatch):
    """As with more rows than a transaction takes."""
    monkeypatch.setattr(writing, "TRANSACTION_BYTES", 0)
    monkeypatch.setattr(staging, "BATCH_ROWS", 2)


def test_every_bson_type_is_copied_byte_for_byte(things, flow, step):
    ids = {"_id": ObjectId(), "uuid": UUID(int=7), "old_uuid": Binary(bytes(16), 3), "ref": DBRef("a", ObjectId())}
    numbers = {"n": [1, Int64(1), Int64(-(2**63)), 1.0, -0.0, float("nan"), *map(Decimal128, ("1.10", "NaN", "1E+99"))]}
    times = {"at": datetime(1, 1, 1, tzinfo=UTC), "far": DatetimeMS(2**60), "stamp": Timestamp(5, 6)}
    rare = {"r": Regex("^a", "i"), "c": [Code("f"), Code("g", {"x": 1})], "ends": [MinKey(), MaxKey()]}
    things.insert_many([ids | numbers, times | rare, {"raw": [b"\0", Binary(b"x", 128)], "a.b": {"": None}}])
    copy = things.database[f"{things.name}_copy"]
    steps = {
        "found": step("reader", extended_json=True),
        "save": step("writer", {"from": "found"}, collection=copy.name),
    }
    assert levada.load(flow(**steps)).run().output == {"rows": 3, "collection": copy.full_name, "mode": "insert"}
    assert list(copy.find_raw_batches()) == list(things.find_raw_batches())


def test_values_that_bson_lacks_take_the_nearest_exact_type(things, write):
    write({"big": 10**30, "day": date(2027, 1, 4), "naive": datetime(2027, 1, 4, 9), "time": time(9, 30)})
    times = {"day": datetime(2027, 1, 4, tzinfo=UTC), "naive": datetime(2027, 1, 4, 9, tzinfo=UTC)}
    assert stored(things) == [{"big": Decimal128(str(10**30)), **times, "time": "09:30:00"}]


def test_field_types_reach_into_lists(things, write):
    types = {"_id": "objectId", "lines.n": "long", "at": "date", "u": "uuid", "sum": "decimal"}
    row = {"_id": OID, "lines": [{"n": 1}], "at": "2027-01-04T00:00:00.001999Z", "u": str(UUID(int=1)), "sum": 0.1}
    write(row, field_types=types)
    rest = {"at": datetime(2027, 1, 4, 0, 0, 0, 1000, UTC), "u": UUID(int=1), "sum": Decimal128("0.1")}
    assert things.find_one({"lines.n": {"$type": "long"}}) == {"_id": ObjectId(OID), "lines": [{"n": 1}], **rest}


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"a": {"at": datetime(2027, 1, 4, 0, 0, 0, 1)}}, "field_types: {a.at: date}"),
        ({"n": Decimal("1." + "1" * 34)}, "34 digits"),
        ({"_id": OID}, "may stand for an ObjectId"),
        ({"a": {"$oid": "xyz"}}, "as $oid"),
        ({"a\0": 1}, "cannot be a document"),
        ({"text": "x" * 2**24}, "16 MiB"),
    ],
    ids=["microseconds", "digits", "id", "wrapper", "key", "size"],
)
def test_a_row_that_would_change_is_refused_before_any_is_sent(things, write, piecemeal, row, message):
    error = write([*ROWS, row]).error
    assert "row 4" in error.message
    assert message in error.message
    assert stored(things) == []


def test_a_table_is_written_as_a_list_is(things, flow, step, tmp_path):
    (tmp_path / "rows.csv").write_text("n\n1\n1\n2\n")
    rows = {"type": "file_reader", "config": {"path": "rows.csv"}}
    assert levada.load(flow(rows=rows, save=step("writer", {"from": "rows"}))).run().output["rows"] == 3
    assert stored(things) == ROWS


def test_a_list_on_disk_keeps_the_shape_of_each_document(things, flow, step, monkeypatch):
    monkeypatch.setattr("levada.data.items.MOST_ITEMS_IN_MEMORY", 5)
    things.insert_many({"_id": n, "ab"[n % 2]: n} for n in range(20))
    copy = things.database[f"{things.name}_copy"]
    levada.load(flow(found=step("reader"), save=step("writer", {"from": "found"}, collection=copy.name))).run()
    assert list(copy.find()) == list(things.find())


def test_upsert_sets_fields_and_takes_keys_as_values(things, write):
    things.insert_one({"sku": "A", "stock": 1, "name": "bolt"})
    write([{"sku": "A", "stock": 2}, {"sku": "B"}], mode="upsert", key_columns="sku")
    write([{"sku": {"$ne": ""}, "stock": 0}], mode="upsert", key_columns="sku")
    assert stored(things)[:2] == [{"sku": "A", "stock": 2, "name": "bolt"}, {"sku": "B"}]


@pytest.mark.parametrize(("row", "message"), [({"id": 1}, 'key "_id"'), ({"_id": 1, "a.b": 1}, "taken for a path")])
def test_upsert_refuses_a_row_that_it_would_misplace(write, row, message):
    assert message in write(row, mode="upsert").error.message


def test_replace_is_whole_and_keeps_indexes(things, write):
    things.create_index("n", unique=True)
    write([{"n": 8}])
    assert write(ROWS, mode="replace").error.code == "invalid_data"
    assert stored(things) == [{"n": 8}]
    write(ROWS[1:], mode="replace")
    assert stored(things) == ROWS[1:]
    write([], mode="replace")
    assert (stored(things), "n_1" in things.index_information()) == ([], True)
    assert things.database.list_collection_names(filter={"name": {"$regex": "^levada_"}}) == []


def test_a_rejected_row_leaves_nothing_written(things, write):
    things.database.create_collection(things.name, validator={"n": {"$lt": 2}})
    error = write(ROWS).error
    assert (error.code, stored(things)) == ("invalid_data", [])
    assert "rejected row 3" in error.message


def test_without_a_transaction_a_resume_goes_on_from_the_rejected_row(things, write, piecemeal):
    things.database.create_collection(things.name, validator={"n": {"$lt": 2}})
    run = write(ROWS)
    assert "the rows before it are written" in run.error.message
    things.update_many({}, {"$set": {"n": 0}})
    things.database.command("collMod", things.name, validator={})
    assert levada.resume(run).output["rows"] == 3
    assert stored(things) == [{"n": 0}, {"n": 0}, {"n": 2}]


def test_a_resume_with_other_rows_does_not_take_them_for_written(things, flow, step, piecemeal):
    things.database.create_collection(things.name, validator={"n": {"$lt": 2}})
    run = levada.load(flow(save=step("writer", {"from": "{{ [{'n': 1}, {'n': 2}] }}"}))).run()
    flow(save=step("writer", {"from": "{{ [{'n': 0}, {'n': 1}] }}"}))
    assert levada.resume(run, latest=True).error.code == "source_changed"
    assert stored(things) == [{"n": 1}]


def test_an_id_that_another_document_has_is_rejected_by_a_resume_too(things, write):
    things.insert_one({"_id": 1, "n": 0})
    run = write({"_id": 1, "n": 1})
    assert "duplicate key" in run.error.message
    assert "duplicate key" in levada.resume(run).error.message


@pytest.mark.parametrize(
    "options", [{"capped": True, "size": 4096}, {"timeseries": {"timeField": "at"}}], ids=["capped", "time series"]
)
def test_a_collection_that_takes_no_transaction_is_written(things, write, options):
    things.database.create_collection(things.name, **options)
    assert write([{"at": date(2027, 1, 4)}] * 2).error is None
    assert things.count_documents({}) == 2


def answer_to(command, then):
    """For a relay: lose the answer to the first such command, after calling `then`."""
    sent = []

    def cut(direction, data):
        if direction == "up" and command in data and not sent:
            sent.append(True)
        elif direction == "down" and sent == [True] and b"topologyVersion" not in data:
            sent.append(False)
            then()
            return True
        return False

    return cut


@pytest.mark.parametrize("rows", [ROWS, [{"_id": n, **row} for n, row in enumerate(ROWS)]], ids=["no ids", "own ids"])
def test_a_retry_after_a_lost_answer_doubles_nothing(things, mongodb, relay, write, piecemeal, rows):
    lost = threading.Event()
    relay.cut = answer_to(b"insert\0", lost.set)
    uri = mongodb.uri("&retryWrites=false", relay.port)
    run = write(rows, keys={"retry": {"attempts": 2, "delay": 0}}, connection_ref=uri)
    assert (lost.is_set(), run.output["rows"], stored(things)) == (True, 3, ROWS)


@pytest.mark.parametrize(
    ("mode", "command"),
    [("insert", b"insert\0"), ("insert", b"commitTransaction"), ("replace", b"insert\0")],
    ids=["before commit", "after commit", "replace"],
)
def test_a_kill_and_a_resume_leave_every_row_once(things, relay, flow, step, cli, tmp_path, mode, command):
    (tmp_path / "rows.csv").write_text("n\n1\n1\n2\n")
    rows = {"type": "file_reader", "config": {"path": "rows.csv"}}
    reached, killed = threading.Event(), threading.Event()
    relay.cut = answer_to(command, lambda: (reached.set(), killed.wait(30)))
    with engine_to_kill(flow(rows=rows, save=step("writer", {"from": "rows"}, mode=mode))):
        assert reached.wait(30)
    killed.set()
    assert cli("resume", "--all").returncode == 0
    assert stored(things) == ROWS


def test_a_timeout_stops_the_write_on_the_server(things, client, write):
    things.insert_one({"n": 0})
    with client.start_session() as session, session.start_transaction():
        things.update_one({}, {"$set": {"held": True}}, session=session)
        run = write({"n": 0, "late": True}, keys={"timeout": 1}, mode="upsert", key_columns="n")
        assert run.error.code == "timeout"
    # The server marks an operation as killed at once, and ends it when it next looks.
    assert all(each.get("killPending") for each in client.admin.command("currentOp", ns=things.full_name)["inprog"])
    assert eventually(lambda: not client.admin.command("currentOp", ns=things.full_name)["inprog"])
    assert stored(things) == [{"n": 0, "held": True}]


def test_unacknowledged_writes_are_refused(mongodb, write):
    assert "w=0" in write(ROWS, connection_ref=mongodb.uri("&w=0")).error.message
