import json
import random
import threading
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from processes import engine_to_kill, eventually
from services.sftp import running_sftp

LARGE = random.Random(2).randbytes(9_000_001)


def names(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


@pytest.fixture
def old(remote):
    (remote / "a.bin").write_bytes(b"old")
    return remote / "a.bin"


@pytest.fixture
def stall(relay):
    """Holds up the first upload after a megabyte, until the test ends. Gives an event that says so."""
    stalled, ended, passed = threading.Event(), threading.Event(), 0

    def cut(direction, data):
        nonlocal passed
        passed += len(data)
        if direction == "down" or passed < 1_000_000 or stalled.is_set():
            return False
        stalled.set()
        return ended.wait(30)

    relay.cut = cut
    yield stalled
    ended.set()


def test_awkward_types_come_back_as_they_went(upload, ingest, remote):
    moment = datetime(2027, 3, 1, 9, 0, 0, 1, UTC)
    rows = [{"id": 2**63 - 1, "code": "00420", "sum": Decimal("0.10"), "on": date(1, 1, 1), "at": moment, "raw": b"\0"}]

    written = upload(rows, remote / "new/folder/a.parquet").output["out"]

    assert (written["rows"], written["bytes"]) == (1, (remote / "new/folder/a.parquet").stat().st_size)
    assert list(ingest(written["key"]).output["out"]) == rows


def test_a_replaced_file_has_every_byte_and_keeps_its_permissions(upload, old):
    old.chmod(0o660)

    upload(LARGE, old).raise_for_status()

    assert old.read_bytes() == LARGE
    assert (old.stat().st_mode & 0o777, names(old.parent)) == (0o660, ["a.bin"])


def test_partitions_replace_those_of_an_earlier_run(upload, remote):
    for countries in (["ES", "PT"], ["FR", "PT"]):
        rows = [{"country": country, "n": 1} for country in countries]
        upload(rows, remote / "sales", partition_by="country", file_format="csv").raise_for_status()

    assert names(remote / "sales") == [".levada-files", "country=FR/part-0.csv", "country=PT/part-0.csv"]


def test_a_folder_that_cannot_be_listed_takes_files(upload, remote):
    remote.chmod(0o333)
    upload("hello", remote / "a.txt").raise_for_status()
    remote.chmod(0o777)

    assert (remote / "a.txt").read_text() == "hello"


def test_a_read_only_folder_is_a_lack_of_permission(upload, remote):
    remote.chmod(0o555)

    error = upload("hello", remote / "a.txt").error

    assert (error.code, f"{remote}/a.txt" in error.message) == ("auth", True)


def test_a_folder_is_not_replaced_by_a_file(upload, remote):
    (remote / "a.txt").mkdir()

    assert "it is a folder" in upload("hello", remote / "a.txt").error.message


def test_a_file_is_not_replaced_by_a_folder(upload, old):
    assert "cannot make the folder" in upload("hello", old / "a.txt").error.message
    assert old.read_bytes() == b"old"


def test_a_name_that_the_server_cannot_hold_is_explained(upload, remote):
    assert "may be too long" in upload("hello", remote / f"{'a' * 300}.txt").error.message


def test_a_server_without_extensions_has_its_files_replaced(upload):
    with running_sftp(denied=["posix-rename", "fsync", "limits", "fsetstat"]) as plain:
        folder = plain.new_folder()
        for content in (b"first", LARGE[:500_000]):
            upload(content, folder / "a.bin", **plain.settings).raise_for_status()

        assert (names(folder), (folder / "a.bin").read_bytes()) == (["a.bin"], LARGE[:500_000])


def test_a_server_that_runs_out_of_room_keeps_the_old_file(upload):
    with running_sftp(most_bytes=1_000_000) as small:
        folder = small.new_folder()
        (folder / "a.bin").write_bytes(b"old")

        error = upload(LARGE, folder / "a.bin", **small.settings).error

        assert (error.code, "may be full" in error.message) == ("upstream_error", True)
        assert (names(folder), (folder / "a.bin").read_bytes()) == (["a.bin"], b"old")


def test_a_dropped_connection_leaves_the_old_file_and_no_draft(upload, old, relay):
    relay.cut_after(1_000_000, "up")

    assert upload(LARGE, old, port=relay.port).error.code == "upstream_error"
    assert (names(old.parent), old.read_bytes()) == (["a.bin"], b"old")


def test_a_retry_under_a_prefix_lands_one_file(upload, remote, relay):
    relay.cut_after(1_000_000, "up")
    retry = {"retry": {"attempts": 2, "delay": 0}}

    run = upload(LARGE, None, prefix=f"{remote}/", file_format="bytes", port=relay.port, keys=retry)

    assert [(str(path), path.read_bytes()) for path in remote.iterdir()] == [(run.output["out"]["key"], LARGE)]


@pytest.mark.parametrize("limit", [{"timeout": 1}, {"keys": {"timeout": 1.5}}], ids=["silence", "deadline"])
def test_an_upload_that_runs_out_of_time_leaves_the_old_file_and_no_draft(upload, old, relay, stall, limit):
    assert upload(LARGE, old, port=relay.port, **limit).error.code == "timeout"
    assert stall.is_set()
    assert (names(old.parent), old.read_bytes()) == (["a.bin"], b"old")


def test_a_kill_leaves_the_old_file_and_a_resume_only_the_new(sshd, old, relay, stall, write_flow, cli, tmp_path):
    (tmp_path / "new.bin").write_bytes(LARGE)
    config = sshd.settings | {"port": relay.port, "key": str(old)}
    steps = {
        "read": {"type": "file_reader", "config": {"path": "new.bin"}},
        "write": {"type": "sftp_write", "from": "read", "config": config},
    }
    with engine_to_kill(write_flow(json.dumps({"steps": steps}))):
        assert stall.wait(30)
        assert eventually(lambda: len(names(old.parent)) == 2)
    assert old.read_bytes() == b"old"

    assert cli("resume", "--all").returncode == 0
    assert (names(old.parent), old.read_bytes()) == (["a.bin"], LARGE)
