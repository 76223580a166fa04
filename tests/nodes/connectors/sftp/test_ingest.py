import os
import random
import threading
import time

import pytest

LONG_AGO = 1_600_000_000


def put(path, text, modified_at=LONG_AGO):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    os.utime(path, (modified_at, modified_at))


def numbers(run):
    run.raise_for_status()
    return [row["n"] for row in run.output["out"]]


@pytest.fixture
def large(remote):
    (remote / "large.bin").write_bytes(random.Random(1).randbytes(9_000_001))
    return remote / "large.bin"


@pytest.mark.parametrize(
    ("path", "expected"),
    [("", [1, 2]), ("/", [1, 2]), ("/b.csv", [2]), ("/*.csv", [1, 2]), ("/*/*.csv", [3]), ("/**/*.csv", [1, 2, 3, 4])],
)
def test_a_path_is_a_file_a_folder_or_a_glob(ingest, remote, path, expected):
    for n, name in enumerate(["a.csv", "b.csv", "old/c.csv", "old/older/d.csv", ".e.csv"], 1):
        put(remote / name, f"n\n{n}\n")

    assert numbers(ingest(f"{remote}{path}")) == expected


def test_metadata_says_what_was_read_from_the_logins_folder(ingest, sshd, remote):
    put(remote / "relatório 1.csv", "n\n1\n")

    (found,) = ingest(remote.name).output["metadata"]

    assert found["url"] == f"sftp://partner@127.0.0.1:{sshd.port}/~/{remote.name}/relatório 1.csv"
    assert (found["name"], found["bytes"], found["modified_at"].timestamp()) == ("relatório 1.csv", 4, LONG_AGO)


def test_a_listing_of_many_replies_is_read_to_its_end(ingest, remote):
    for n in range(250):
        put(remote / f"{n:03}.txt", str(n))

    assert [row["content"] for row in ingest(remote).output["out"]] == list(map(str, range(250)))


def test_a_file_of_many_requests_keeps_every_byte(ingest, large):
    assert ingest(large).output["out"] == large.read_bytes()


def test_an_empty_file_is_read(ingest, remote):
    put(remote / "done.txt", "")

    assert ingest(remote / "done.txt").output["out"] == ""


def test_links_to_files_are_followed_and_circles_are_not(ingest, remote):
    put(remote / "real/a.csv", "n\n1\n")
    (remote / "in").mkdir()
    for name, target in {"latest.csv": "../real/a.csv", "broken.csv": "gone", "again": "."}.items():
        (remote / "in" / name).symlink_to(target)

    assert numbers(ingest(remote / "in/**/*.csv")) == [1]


@pytest.mark.parametrize(("path", "incremental"), [("a.csv", False), ("*.csv", False), ("inbox/*.csv", True)])
def test_a_missing_file_or_folder_is_not_found(ingest, remote, path, incremental):
    error = ingest(remote / path, incremental=incremental).error

    assert (error.code, str(remote) in error.message) == ("not_found", True)


@pytest.mark.parametrize("closed", ["b/b.csv", "b"])
def test_what_cannot_be_read_fails_the_step(ingest, remote, closed):
    put(remote / "a.csv", "n\n1\n")
    put(remote / "b/b.csv", "n\n2\n")
    (remote / closed).chmod(0)

    error = ingest(remote / "**/*.csv").error

    assert (error.code, f"{remote / closed}" in error.message) == ("auth", True)


def test_a_name_that_is_not_utf8_matters_only_if_it_is_asked_for(ingest, remote):
    put(remote / "a.csv", "n\n1\n")
    put(remote / os.fsdecode(b"caf\xe9.txt"), "x")

    assert numbers(ingest(remote / "*.csv")) == [1]
    assert "not UTF-8" in ingest(remote / "*.txt").error.message


def test_data_cannot_leave_the_written_folder(ingest, remote):
    put(remote / "private.csv", "n\n1\n")

    assert "must stay within" in ingest(remote / "in/{{ trigger }}", given="../private.csv").error.message


def test_incremental_reads_new_and_changed_files_once(ingest, remote):
    put(remote / "a.csv", "n\n1\n")
    put(remote / "b.csv", "n\n2\n")
    assert numbers(ingest(remote, incremental=True)) == [1, 2]
    assert numbers(ingest(remote, incremental=True)) == []

    put(remote / "b.csv", "n\n3\n", LONG_AGO + 1)
    put(remote / "c.csv", "n\n4\n", LONG_AGO - 1)
    assert numbers(ingest(remote, incremental=True)) == [3, 4]


def test_incremental_sees_a_change_of_the_same_size_right_after_a_run(ingest, remote):
    put(remote / "a.csv", "n\n1\n", time.time())
    assert numbers(ingest(remote, incremental=True)) == [1]

    put(remote / "a.csv", "n\n2\n", time.time())
    assert numbers(ingest(remote, incremental=True)) == [2]


def test_settle_does_not_take_a_file_that_is_still_arriving(ingest, remote):
    put(remote / "a.csv", "n\n1\n", time.time())
    ended = threading.Event()

    def go_on_uploading():
        while not ended.wait(0.3):
            with (remote / "a.csv").open("a") as file:
                file.write("1\n")

    threading.Thread(target=go_on_uploading).start()
    run = ingest(remote, settle="1s")
    ended.set()

    assert run.error.code == "source_changed"


def test_a_file_that_is_cut_short_while_it_is_read_fails(ingest, large, relay):
    relay.cut = lambda direction, data: len(data) > 10_000 and os.truncate(large, 8_000_000)

    assert ingest(large, port=relay.port).error.code == "source_changed"


def test_a_dropped_connection_fails_and_a_retry_reads_the_whole(ingest, large, relay):
    relay.cut_after(1_000_000)
    assert "the connection was lost" in ingest(large, port=relay.port).error.message

    relay.cut_after(1_000_000)
    run = ingest(large, port=relay.port, keys={"retry": {"attempts": 2, "delay": 0}})
    assert run.output["out"] == large.read_bytes()


def test_a_server_that_falls_silent_times_out(ingest, large, relay):
    ended = threading.Event()
    relay.cut = lambda direction, data: len(data) > 10_000 and ended.wait(30)

    error = ingest(large, port=relay.port, timeout=1).error
    ended.set()

    assert (error.code, "cannot read" in error.message) == ("timeout", True)


def test_a_listing_is_cancelled_while_the_server_is_silent(run_flow, sftp_flow, remote, relay):
    for number in range(100):
        put(remote / f"{number:0100}.csv", "n\n1\n")
    silent, ended = threading.Event(), threading.Event()

    def fall_silent(direction, data):
        if len(data) > 10_000:
            silent.set()
            ended.wait(20)
            ended.set()

    relay.cut = fall_silent
    run = run_flow(sftp_flow("sftp_ingest", {"timeout": "2s"}, remote_path=str(remote), port=relay.port))
    was_still_silent = silent.is_set() and not ended.is_set()
    ended.set()

    assert (run.error.code, was_still_silent) == ("timeout", True)
