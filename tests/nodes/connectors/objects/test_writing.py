import gzip
import json
import os
import threading
from datetime import UTC, date, datetime
from decimal import Decimal

import obstore
import pytest
from processes import engine_to_kill, eventually
from services.cutting import relay_to

import levada

LARGE = 32 * 2**20
SALES = [{"country": "PT", "n": 1}, {"country": "ES", "n": 2}, {"country": "PT", "n": 3}]


@pytest.fixture
def large(tmp_path):
    (tmp_path / "large.bin").write_bytes(content := os.urandom(LARGE))
    return content


def upload(place, port, **keys):
    config = place.config | place.by_way_of(port) | {"key": "large.bin"}
    steps = {
        "read": {"type": "file_reader", "config": {"path": "large.bin"}},
        "send": {"type": f"{place.family}_write", "from": "read", "config": config} | keys,
    }
    return place.write_flow(json.dumps({"steps": steps}))


def test_awkward_types_come_back_as_they_went(place):
    row = {"id": 2**63 - 1, "price": Decimal("12345678901234567890.12"), "raw": b"\0\xff", "tags": ["é", None]}
    row |= {"day": date(1, 1, 1), "at": datetime(2026, 3, 29, 1, 30, 0, 1, UTC), "code": "007"}
    rows = [row, dict.fromkeys(row)]

    written = place.write(rows, key="a/b.parquet").output["out"]

    assert list(place.read(key="a/b.parquet").output["out"]) == rows
    assert (written["rows"], written["key"], written["bytes"]) == (2, "a/b.parquet", len(place.get("a/b.parquet")))


@pytest.mark.parametrize("key", ["a b+c&d=é.txt", "100%/a%2Fb.txt", "q?#~'(1).txt"])
def test_a_key_keeps_every_character(place, key):
    place.write({"key": key}, {"from": "{{ 'text' }}"}, key="d/{{ trigger.key }}").raise_for_status()

    assert list(place.read(prefix="d/").output["out"]) == [{"path": f"d/{key}", "content": "text"}]


def test_an_object_says_what_type_it_is(aws):
    aws.write(SALES, key="a.csv")

    assert obstore.get(aws.bucket.store, "a.csv").attributes["Content-Type"] == "text/csv"


def test_each_run_adds_an_object_under_a_prefix(aws):
    keys = [aws.write(SALES, prefix="d/", compression="gzip").output["out"]["key"] for _ in range(2)]

    assert aws.keys() == sorted(keys)
    assert keys[0].endswith(".json.gz")
    assert json.loads(gzip.decompress(aws.get(keys[0]))) == SALES


def test_a_retry_after_a_lost_answer_lands_on_the_same_object(aws):
    lost = iter(range(5))

    with relay_to(aws.bucket.port) as relay:
        relay.cut = lambda way, data: way == "down" and next(lost, None) is not None
        run = aws.write(SALES, {"retry": {"attempts": 3, "delay": 0}}, prefix="d/", **aws.by_way_of(relay.port))

    assert aws.keys() == [run.output["out"]["key"]]


def test_rows_that_cannot_be_written_leave_the_old_object(aws):
    aws.put({"a.parquet": "old"})

    assert aws.write([{"n": 1}, {"n": "one"}], key="a.parquet").error.code == "invalid_data"
    assert aws.get("a.parquet") == b"old"


def test_writing_to_a_missing_bucket_is_not_found(place):
    assert place.write(SALES, key="a.csv", **{next(iter(place.config)): "absent"}).error.code == "not_found"


def test_named_inputs_are_the_sheets_of_a_workbook(aws):
    aws.write({"a": SALES[:1], "b": SALES[1:]}, {"from": {n: f"{{{{ trigger.{n} }}}}" for n in "ab"}}, key="s.xlsx")

    assert list(aws.read(key="s.xlsx", sheet="b").output["out"]) == SALES[1:]


def test_partitions_under_a_key_replace_ours_and_no_others(place):
    place.put({"sales/README": "mine"})
    place.write(SALES, key="sales", file_format="csv", partition_by="country")

    place.write(SALES[:1], key="sales", file_format="csv", partition_by="country")

    assert place.keys() == ["sales/.levada-files", "sales/README", "sales/country=PT/part-0.csv"]
    assert list(place.read(prefix="sales/country").output["out"]) == SALES[:1]


def test_a_folder_with_the_partitions_of_another_is_refused(aws):
    aws.put({"sales/country=FR/theirs.csv": "n\n1\n"})

    error = aws.write(SALES, key="sales", file_format="csv", partition_by="country").error

    assert ("did not write" in error.message, aws.keys()) == (True, ["sales/country=FR/theirs.csv"])


def test_partitions_under_a_prefix_add_to_those_of_earlier_runs(place):
    for _ in range(2):
        assert place.write(SALES, prefix="d/", file_format="csv", partition_by="country").output["out"]["files"] == 2

    assert [row["n"] for row in place.read(prefix="d/").output["out"]] == [2, 2, 1, 3, 1, 3]


def test_when_one_new_partition_fails_the_others_are_taken_back(aws):
    with relay_to(aws.bucket.port) as relay:
        relay.cut = lambda way, data: data.startswith(b"PUT") and b"ES/" in data
        run = aws.write(SALES, prefix="d/", file_format="csv", partition_by="country", **aws.by_way_of(relay.port))

    assert (run.error.code, aws.keys()) == ("upstream_error", [])


def test_a_large_object_survives_a_dropped_connection(place, large):
    with relay_to(place.bucket.port) as relay:
        relay.cut_after(LARGE // 2, "up")
        levada.load(upload(place, relay.port)).run().raise_for_status()

    assert place.get("large.bin") == large


@pytest.mark.parametrize("part", [1, 7])
@pytest.mark.parametrize("provider", ["aws", "google"])
def test_an_upload_that_fails_leaves_no_object_and_no_parts(provider, part, large, request):
    place = request.getfixturevalue(provider)

    with relay_to(place.bucket.port) as relay:
        relay.cut = lambda way, data: b"partNumber=%d&" % part in data
        run = levada.load(upload(place, relay.port)).run()

    assert (run.error.code, place.keys(), place.bucket.unfinished_uploads()) == ("upstream_error", [], 0)


def test_an_upload_that_runs_out_of_time_leaves_no_object_and_no_parts(aws, large):
    ended = threading.Event()

    with relay_to(aws.bucket.port) as relay:
        relay.cut = lambda way, data: b"partNumber=2&" in data and ended.wait(30)
        run = levada.load(upload(aws, relay.port, timeout="1s")).run()
        ended.set()

    assert (run.error.code, aws.keys(), aws.bucket.unfinished_uploads()) == ("timeout", [], 0)


def test_a_resume_after_a_kill_finishes_the_upload_and_drops_the_old_parts(aws, large, cli):
    reached, killed = threading.Event(), threading.Event()

    with relay_to(aws.bucket.port) as relay:
        relay.cut = lambda way, data: b"partNumber=3&" in data and (reached.set() or killed.wait(30))
        with engine_to_kill(upload(aws, relay.port)):
            assert reached.wait(30)
        relay.cut = lambda way, data: False
        killed.set()
        assert (aws.keys(), aws.bucket.unfinished_uploads()) == ([], 1)
        resumed = cli("resume", "--all")

    assert resumed.returncode == 0, resumed.stderr
    assert aws.get("large.bin") == large
    assert eventually(lambda: aws.bucket.unfinished_uploads() == 0, 1)
