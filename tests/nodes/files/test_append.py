import gzip
import json
import subprocess
import sys
from functools import partial
from resource import RLIMIT_FSIZE, setrlimit
from signal import SIGKILL

import pytest

import levada
from levada.data.table import Table

FLOW = """
steps:
  save: {type: file_writer, from: trigger, config: {path: log.csv, mode: append}}
"""
ROWS = [{"n": 10}, {"n": 20}]
KILLER = """
import os, signal, sys
import levada
from levada.nodes.files import _append

def die():
    os.kill(os.getpid(), signal.SIGKILL)

def land(claim, path, start, land=_append._land):
    if moment == "landed":
        land(claim, path, start)
    elif moment != "noted":
        with path.open("ab") as file:
            file.write(claim.read_bytes()[: 4 if moment == "partly" else None])
    die()

moment = sys.argv[1]
_append._land = land
if moment == "claimed":
    _append._note = lambda *_: die()
levada.load("flow.yaml").run([{"n": 10}, {"n": 20}])
"""


@pytest.fixture(params=[list, Table.from_records], ids=["list", "table"])
def append(request, write):
    return lambda path, rows, **config: write(path, request.param(rows), mode="append", **config)


@pytest.fixture
def kill(write_flow, tmp_path):
    def kill(moment):
        write_flow(FLOW)
        assert subprocess.run([sys.executable, "-c", KILLER, moment], cwd=tmp_path).returncode == -SIGKILL

    return kill


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.jsonl", "a.csv.gz", "a.csv.zst", "a.jsonl.gz", "a.jsonl.zst"])
def test_appended_rows_follow_one_header(name, append, read, tmp_path):
    for rows in ([], [{"a": 1, "b": "x"}], [], [{"b": "y", "a": 2}], [{"a": 3}]):
        assert append(tmp_path / name, rows).outputs["out"]["rows"] == len(rows)
    assert read(tmp_path / name).outputs["out"] == [{"a": 1, "b": "x"}, {"a": 2, "b": "y"}, {"a": 3, "b": None}]
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize(
    ("before", "added"),
    [
        ("b,a\nx,1", "\nz,2.5\n"),
        ("\ufeff a \tc\tb\r\n1\t\tx\r\n", "2.5\t\tz\r\n"),
        ("a;b\r\n1,5;x", "\r\n2,5;z\r\n"),
        ("a;b\n1;x\n", "2.5;z\n"),
        ("sep=|\na|b\n", "2.5|z\n"),
        ("a,b", "\n2.5,z\n"),
    ],
)
def test_rows_take_the_layout_of_the_file(before, added, append, make, tmp_path):
    make({"a.csv": before})
    assert append(tmp_path / "a.csv", [{"a": 2.5, "b": "z"}]).error is None
    assert (tmp_path / "a.csv").read_bytes().decode() == before + added


def test_a_guarded_header_still_matches(append, tmp_path):
    for number in (1, 2):
        append(tmp_path / "a.csv", [{"@id": number}])
    assert (tmp_path / "a.csv").read_text() == "'@id\n1\n2\n"


def test_another_programs_archive_gets_its_last_newline(append, make, tmp_path):
    make({"a.csv.gz": gzip.compress(b"n\n1", mtime=0)})
    append(tmp_path / "a.csv.gz", [{"n": 2}])
    assert gzip.decompress((tmp_path / "a.csv.gz").read_bytes()) == b"n\n1\n2\n"


def test_text_is_appended_as_lines(write, make, tmp_path):
    make({"a.log": "one"})
    write(tmp_path / "a.log", "two", mode="append")
    write(tmp_path / "a.log", ["three", "four"], mode="append")
    assert (tmp_path / "a.log").read_text() == "one\ntwo\nthree\nfour\n"


@pytest.mark.parametrize(
    ("name", "before", "config", "message"),
    [
        ("a.csv", b"id,count\n1,2\n", {}, 'no column "cuont"; did you mean "count"'),
        ("a.csv", b"1,2\n", {"header": False}, "it has 2 columns, but the rows have 1"),
        ("a.csv", b"cuont\n\xe9\n", {}, "not UTF-8"),
        ("a.csv.gz", gzip.compress(b"cuont\n1\n", mtime=0)[:-3], {}, "cut short"),
        ("a.json", b"[]", {}, "cannot append to a .json file"),
    ],
)
def test_a_refused_append_leaves_the_file(name, before, config, message, append, make, tmp_path):
    make({name: before})
    assert message in append(tmp_path / name, [{"cuont": 3}], **config).error
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {name: before}


def test_a_full_disk_leaves_the_file_and_a_resume_appends_once(cli, write_flow, make, tmp_path):
    before = "n\n" + "1\n" * 499_997
    make({"log.csv": before})
    limit = partial(setrlimit, RLIMIT_FSIZE, (10**6, 10**6))
    run = json.loads(cli("run", write_flow(FLOW), "--input", json.dumps(ROWS), "--json", preexec_fn=limit).stdout)
    assert (run["error"]["code"], (tmp_path / "log.csv").read_text() == before) == ("disk_full", True)
    assert cli("resume", run["run_id"]).returncode == 0
    assert (tmp_path / "log.csv").read_text().removeprefix(before) == "10\n20\n"


@pytest.mark.parametrize("others", [0, 1], ids=["alone", "same rows appended meanwhile"])
@pytest.mark.parametrize("moment", ["claimed", "noted", "partly", "written", "landed"])
def test_a_killed_append_lands_once(moment, others, kill, cli, write, make, tmp_path):
    make({"log.csv": "n\n1\n"})
    kill(moment)
    for _ in range(others):
        write(tmp_path / "log.csv", ROWS, mode="append")
    assert cli("resume", "--all").returncode == 0
    assert (tmp_path / "log.csv").read_text() == "n\n1\n" + "10\n20\n" * (1 + others)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["flow.yaml", "log.csv"]


@pytest.mark.parametrize("moment", ["noted", "landed"])
def test_a_killed_first_append_makes_the_file_once(moment, kill, cli, tmp_path):
    kill(moment)
    assert (tmp_path / "log.csv").exists() is (moment == "landed")
    assert cli("resume", "--all").returncode == 0
    assert (tmp_path / "log.csv").read_text() == "n\n10\n20\n"


def test_torn_rows_under_another_programs_are_for_a_person_to_judge(kill, cli, make, tmp_path):
    make({"log.csv": "n\n"})
    kill("partly")
    with (tmp_path / "log.csv").open("a") as file:
        file.write("\n77\n")
    run_id = json.loads(cli("runs", "list", "--json").stdout)[0]["run_id"]
    for _ in range(2):
        assert cli("resume", run_id).returncode != 0
    assert json.loads(cli("runs", "show", run_id, "--json").stdout)["error"]["code"] == "outcome_unknown"
    assert (tmp_path / "log.csv").read_text() == "n\n10\n2\n77\n"
    assert cli("resume", run_id, "--repeat").returncode == 0
    assert (tmp_path / "log.csv").read_text() == "n\n10\n2\n77\n10\n20\n"


def test_loops_in_two_processes_take_turns(write_flow, tmp_path):
    flow = write_flow("""
    steps:
      each:
        type: loop
        from: trigger
        config: {concurrency: 4}
        steps:
          save: {type: file_writer, from: "{{ [{'n': item}, {'n': item}] }}", config: {path: log.csv, mode: append}}
    """)
    command = [sys.executable, "-m", "levada", "run", flow, "--input", json.dumps(list(range(30)))]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL):
        assert levada.load(flow).run(list(range(30, 60))).error is None
    header, *lines = (tmp_path / "log.csv").read_text().split()
    assert (header, lines[::2], sorted(map(int, lines[::2]))) == ("n", lines[1::2], list(range(60)))
