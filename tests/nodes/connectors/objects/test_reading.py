import asyncio
import gzip
import threading

import obstore
import pytest
from services.cutting import relay_to

import levada


def out(run):
    assert run.status == "succeeded", run.error
    return list(run.output["out"])


def keys(run):
    assert run.status == "succeeded", run.error
    return [each["key"] for each in run.output["metadata"]]


def test_the_files_under_a_prefix_are_one_table_in_name_order(place):
    place.put({"in/b/2.csv.gz": gzip.compress(b"id,late\n008,true\n"), "in/a.csv": "id\n007\n", "inner/c.csv": "id\n9"})

    run = place.read(prefix="in/", file_column="from")

    assert out(run) == [
        {"id": "007", "late": None, "from": "in/a.csv"},
        {"id": "008", "late": True, "from": "in/b/2.csv.gz"},
    ]
    first = run.output["metadata"][0]
    assert (first["name"], first["bytes"], first["modified_at"].utcoffset().seconds) == ("a.csv", 7, 0)
    assert first["url"].endswith(f"{place.bucket.name}/in/a.csv")


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({"key": "d/*.txt"}, ["d/a1.txt", "d/b.txt"]),
        ({"key": "d/**/*.txt"}, ["d/a1.txt", "d/a2/x.txt", "d/a2/y/z.txt", "d/b.txt"]),
        ({"key": "d/a?/*.txt"}, ["d/a2/x.txt"]),
        ({"key": "d/_*"}, ["d/_notes.txt"]),
        ({"key": "r[1].txt"}, ["r[1].txt"]),
        ({"prefix": "d/a"}, ["d/a1.txt", "d/a2/x.txt", "d/a2/y/z.txt"]),
        ({"prefix": "d/", "max_files": 1}, ["d/a1.txt"]),
        ({}, ["d/a1.txt", "d/a2/x.txt", "d/a2/y/z.txt", "d/b.txt", "r1.txt", "r[1].txt"]),
    ],
)
def test_a_selection_takes_what_it_names(aws, config, expected):
    names = ["d/a1.txt", "d/a2/x.txt", "d/a2/y/z.txt", "d/b.txt", "d/_notes.txt", "d/.tmp/t.txt", "r1.txt", "r[1].txt"]
    aws.put(dict.fromkeys(names, "text"))

    assert keys(aws.read(**config)) == expected


def test_folder_markers_are_not_files_but_empty_files_are(aws):
    aws.put({"d/empty.txt": "", "d/full/a.txt": "a", "d/_SUCCESS": ""})
    for folder in ("d", "d/full", "d/bare"):
        aws.bucket.put_folder_marker(folder)

    assert keys(aws.read(prefix="d/")) == keys(aws.read(key="d/**")) == ["d/empty.txt", "d/full/a.txt"]
    assert keys(aws.read(key="d/*")) == ["d/empty.txt"]


def test_data_in_a_key_is_no_wildcard(aws):
    aws.put({"d/secret.txt": "s"})

    assert aws.read({"name": "*"}, key="d/{{ trigger.name }}.txt").error.code == "not_found"


@pytest.mark.parametrize("name", ["../x", "a/../../x", "..\\x", "/x"])
def test_data_cannot_leave_the_folder_of_a_key(aws, name):
    assert "must stay within" in aws.read({"name": name}, key="d/{{ trigger.name }}.txt").error.message


def test_a_set_of_documents_is_one_list_however_many_there_are(aws):
    aws.put({"d/1.json": '[{"n": 1}, {"n": 2.5}]', "d/2.json": '{"m": 3}'})

    assert out(aws.read(prefix="d/")) == [{"n": 1}, {"n": 2.5}, {"m": 3}]
    assert out(aws.read(prefix="d/2")) == [{"m": 3}]
    assert aws.read(key="d/2.json").output["out"] == {"m": 3}


def test_a_header_alone_gives_a_table_with_its_columns(aws):
    aws.put({"a.csv": "id,name\n"})

    assert [column.name for column in aws.read(key="a.csv").output["out"].columns] == ["id", "name"]


def test_a_bad_file_fails_the_step_under_its_own_name(aws):
    aws.put({f"d/{n:02}.jsonl": "{" if n == 11 else '{"n": 1}\n' for n in range(12)})

    error = aws.read(prefix="d/").error

    assert (error.code, "d/11.jsonl" in error.message, ".copy" in error.message) == ("invalid_data", True, False)


def test_a_listing_goes_on_past_a_page(aws):
    async def fill():
        for start in range(0, 1000, 20):
            names = (f"d/a{n}.skip" for n in range(start, start + 20))
            await asyncio.gather(*(obstore.put_async(aws.bucket.store, name, b"x") for name in names))

    asyncio.run(fill())
    aws.put({"d/z.txt": "last"})

    assert keys(aws.read(key="d/*.txt")) == keys(aws.read(key="d/**/*.txt")) == ["d/z.txt"]


def test_small_files_are_fetched_at_the_same_time(aws):
    aws.put({f"d/{n}.txt": "x" for n in range(8)})
    together = threading.Barrier(8, timeout=20)

    with relay_to(aws.bucket.port) as relay:
        relay.cut = lambda way, data: way == "up" and b".txt HTTP" in data and together.wait() < 0
        run = aws.read(prefix="d/", **aws.by_way_of(relay.port))

    assert (len(keys(run)), together.broken) == (8, False)


def test_incremental_reads_only_what_is_new_or_changed(place):
    def read(**config):
        return keys(place.read(prefix="d/", incremental=True, **config))

    assert read() == []
    place.put({"d/1.csv": "n\n1\n", "d/2.csv": "n\n2\n", "d/3.csv": "n\n3\n"})
    assert [read(max_files=2), read(), read()] == [["d/1.csv", "d/2.csv"], ["d/3.csv"], []]
    place.put({"d/1.csv": "n\n9\n", "d/0.csv": "n\n0\n"})
    assert read() == ["d/0.csv", "d/1.csv"]


def test_incremental_remembers_other_prefixes_and_forgets_deleted_files(aws):
    def read(day):
        return keys(aws.read({"day": day}, prefix="{{ trigger.day }}/", incremental=True))

    aws.put({"1/a.txt": "a", "2/a.txt": "a"})
    assert [read(1), read(2), read(1)] == [["1/a.txt"], ["2/a.txt"], []]
    obstore.delete(aws.bucket.store, "1/a.txt")
    assert read(1) == []
    aws.put({"1/a.txt": "a"})
    assert read(1) == ["1/a.txt"]


def test_incremental_does_not_move_past_a_run_that_failed(aws):
    aws.put({"d/1.json": "[1]", "d/2.json": "["})
    assert aws.read(prefix="d/", incremental=True).status == "failed"
    aws.put({"d/2.json": "[2]"})

    assert out(aws.read(prefix="d/", incremental=True)) == [1, 2]


@pytest.mark.parametrize("config", [{"key": "none.csv"}, {"key": "*.csv"}, {"prefix": "none/"}])
def test_nothing_to_read_is_not_found(place, config):
    assert place.read(**config).error.code == "not_found"


def test_a_missing_bucket_is_not_found_even_for_incremental(place):
    error = place.read(prefix="d/", incremental=True, **{next(iter(place.config)): "absent"}).error

    assert (error.code, "absent/d/" in error.message) == ("not_found", True)


def test_a_download_goes_on_after_a_dropped_connection(place):
    content = bytes(range(256)) * 12_000
    place.put({"big.bin": content})

    with relay_to(place.bucket.port) as relay:
        relay.cut_after(1_500_000)
        run = place.read(key="big.bin", **place.by_way_of(relay.port))

    assert run.status == "succeeded", run.error
    assert run.output["out"] == content


def test_a_file_replaced_after_it_was_listed_is_not_read_as_the_old_one(place):
    place.put({"d/a.txt": "old"})

    with relay_to(place.bucket.port) as relay:
        relay.cut = lambda way, data: b"txt HTTP" in data and place.put({"d/a.txt": "new"})
        run = place.read(prefix="d/", **place.by_way_of(relay.port))

    assert run.error.code == "source_changed"


@pytest.mark.parametrize(
    ("config", "told"),
    [
        ({"key": "a.csv", "prefix": "d/"}, "only one of"),
        ({"key": "d/"}, 'use "prefix"'),
        ({"key": "/a.csv"}, 'no "/" at its start'),
        ({"key": "s3://shop/a.csv"}, "not a URL"),
        ({"bucket": "s3://shop"}, "name of a bucket alone"),
        ({"aws_region": "example.com/"}, "such as"),
        ({"endpoint_url": "127.0.0.1:9000"}, "needs an address"),
        ({"timeout": 0}, "timeout"),
    ],
)
def test_settings_that_cannot_be_right_are_refused_before_the_run(aws, config, told):
    with pytest.raises(levada.Invalid, match=told):
        levada.load(aws.flow("ingest", config))
