"""LEVADA_ARTIFACTS_URL, on a folder and on the emulators of S3 and Azure."""

import asyncio
import gc
import os
import pickle
import shutil
import subprocess
import sys
from itertools import count

import obstore
import pytest
from services.azurite import ACCOUNT, KEY, Container, azurite  # noqa: F401
from services.s3 import s3, s3_server  # noqa: F401

import levada
from levada.data.artifacts import export, fetch
from levada.data.items import Collector
from levada.data.table import Table
from levada.data.work import Work, current_work
from levada.problems import Failure
from levada.sdk.engines import current_engine, current_store
from levada.store import state
from levada.store.listing import newest_runs
from levada.store.pruning import prune

SECRET = "hunter2-correct-horse"
ROWS = """
    steps:
      rows: {type: file_reader, config: {path: rows.csv}}
    output: "{{ rows }}"
"""
PAUSING = """
    steps:
      rows: {type: file_reader, config: {path: rows.csv}}
      kept: {type: sql_transform, from: rows, config: {query: "SELECT n * 2 AS n FROM input"}}
      many: {type: loop, from: "{{ trigger.numbers }}", config: {body_expression: "item + 1"}}
      ask: {type: human_approval, after: [kept, many], config: {approval_message: "Go on?"}}
      last: {type: set, after: ask, config: {values: {row: "{{ kept[2].n }}", item: "{{ many[10500] }}"}}}
    output: {row: "{{ last.row }}", item: "{{ last.item }}", text: "{{ len(trigger.text) }}"}
"""
LARGE_INPUT = {"numbers": list(range(11_000)), "text": "x" * 1_100_000}


@pytest.fixture(autouse=True)
def rows(tmp_path):
    (tmp_path / "rows.csv").write_text("n\n1\n2\n3\n")


@pytest.fixture
def unused_bucket(s3, monkeypatch):  # noqa: F811
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3.endpoint)
    return s3


@pytest.fixture
def bucket(unused_bucket, monkeypatch):
    monkeypatch.setenv("LEVADA_ARTIFACTS_URL", f"s3://{unused_bucket.name}/team/levada")
    return unused_bucket


@pytest.fixture(params=["folder", "s3", "azure"])
def stored(request, tmp_path, monkeypatch):
    """Sets the URL, and gives a function that lists the files there."""
    if request.param == "folder":
        monkeypatch.setenv("LEVADA_ARTIFACTS_URL", str(tmp_path / "shared"))
        return lambda: [str(file) for file in (tmp_path / "shared").rglob("*.*")]
    if request.param == "s3":
        place = request.getfixturevalue("bucket")
    else:
        place = Container(request.getfixturevalue("azurite"))
        connection = f"AccountName={ACCOUNT};AccountKey={KEY};BlobEndpoint={place.endpoint}"
        monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", connection)
        monkeypatch.setenv("LEVADA_ARTIFACTS_URL", f"az://{place.name}")
    return lambda: keys(place)


@pytest.fixture
def another_machine(tmp_path, monkeypatch):
    """Moves to a home that has nothing but the database and its key, and removes the one before."""
    numbers = count()

    def move():
        old, new = current_store().home, tmp_path / f"home{next(numbers)}"
        shutil.copytree(old, new, ignore=shutil.ignore_patterns("artifact-cache", "runs", "state", "postgresql"))
        shutil.rmtree(old)
        monkeypatch.setenv("LEVADA_HOME", str(new))

    return move


def keys(place):
    return [each["path"] for each in obstore.list(place.store).collect()]


def cached():
    return {file.parent.name for file in current_store().home.glob("artifact-cache/*/runs/*/*")}


def test_a_run_resumes_in_an_empty_home_and_is_then_pruned(postgres_store, stored, run_flow, another_machine, tmp_path):
    run = run_flow(PAUSING, LARGE_INPUT)
    assert run.status == "waiting", run.error
    assert {name.rpartition(".")[2] for name in stored()} == {"parquet", "items", "journal"}
    another_machine()
    (tmp_path / "rows.csv").unlink()
    levada.approve(run.id, "ask")
    assert levada.resume(run.id).output == {"row": 6, "item": 10_501, "text": 1_100_000}
    assert prune(current_store(), 0) == 1
    assert stored() == []


def test_a_run_from_before_the_setting_keeps_its_files(unused_bucket, run_flow, write_flow, cli, monkeypatch, home):
    assert cli("run", write_flow(ROWS)).returncode == 0
    monkeypatch.setenv("LEVADA_ARTIFACTS_URL", f"s3://{unused_bucket.name}")
    [(row, _)] = newest_runs(current_store(), 5)
    assert list(levada.get_run(row.id).output) == [{"n": 1}, {"n": 2}, {"n": 3}]
    prune(current_store(), 0)
    assert list(home.glob("runs/*")) == []


def test_pruning_leaves_the_files_of_another_database_and_removes_strays(bucket, run_flow, monkeypatch, tmp_path):
    run_flow(ROWS)
    [own] = keys(bucket)
    root = own.partition("/runs/")[0]
    theirs = f"team/levada/0123456789ab/runs/{'0' * 23}/a.parquet"
    for key in (theirs, f"{root}/runs/{'0' * 23}/stray.parquet"):
        obstore.put(bucket.store, key, b"x")
    prune(current_store(), 3600)
    assert set(keys(bucket)) == {own, theirs}


def test_nothing_is_committed_that_points_to_a_file_which_was_not_uploaded(bucket, run_flow, monkeypatch):
    monkeypatch.setenv("LEVADA_ARTIFACTS_URL", "s3://no-such-bucket")
    run = run_flow(ROWS)
    assert (run.status, run.error.code) == ("failed", "store_error")
    assert "NoSuchBucket" in run.error.message
    assert "LEVADA_ARTIFACTS_URL" in run.error.message
    assert not any(b".parquet" in entries for _, entries in current_store().runs.journal(run.id))
    assert run_flow("steps: {}\noutput: 1").status == "succeeded"


def test_an_encrypted_spool_is_encrypted_in_the_bucket(bucket, run_flow, another_machine):
    current_store().secrets.set("key", SECRET)
    run = run_flow("""
        steps:
          rows: {type: file_reader, config: {path: rows.csv}}
          marked: {type: column_mapper, from: rows, config: {mappings: [{target: key, expression: 'secret("key")'}]}}
        output: "{{ marked }}"
    """)
    assert {bytes(obstore.get(bucket.store, key).bytes())[-4:] for key in keys(bucket)} == {b"PARE"}
    another_machine()
    assert current_store().history(run.id).output[0]["key"] == SECRET


def test_state_follows_to_another_machine_and_sheds_old_files(
    unused_bucket, write_flow, cli, another_machine, monkeypatch
):
    flow = write_flow("""
        steps:
          new: {type: deduplicator, from: trigger, config: {key_columns: id, across_runs: true}}
        output: "{{ new }}"
    """)
    assert cli("run", flow, "--input", '[{"id": 1}]').returncode == 0
    monkeypatch.setenv("LEVADA_ARTIFACTS_URL", f"s3://{unused_bucket.name}")
    monkeypatch.setattr(state, "CLOCK_MARGIN_SECONDS", -60)
    for last in (2, 3, 4, 5):
        assert levada.load(flow).run([{"id": n} for n in range(1, last + 1)]).output == [{"id": last}]
        another_machine()
    obstore.put(
        unused_bucket.store, stale := next(key for key in keys(unused_bucket) if "/state/" in key) + ".old", b"x"
    )
    assert levada.load(flow).run([{"id": 1}, {"id": 6}]).output == [{"id": 6}]
    assert stale not in keys(unused_bucket)


def test_the_cache_drops_what_is_not_in_use_and_fetches_it_again(bucket, run_flow, monkeypatch):
    monkeypatch.setenv("LEVADA_ARTIFACTS_CACHE_MB", "0")
    read = run_flow(ROWS)
    assert read.output.to_arrow().num_rows == 3
    unread = run_flow(ROWS)
    gc.collect()
    latest = run_flow(ROWS)
    assert cached() == {read.id, latest.id}
    assert list(unread.output) == list(read.output)


def test_the_cache_keeps_what_another_process_reads(bucket, run_flow, write_flow, cli, monkeypatch):
    monkeypatch.setenv("LEVADA_ARTIFACTS_CACHE_MB", "0")
    read, unread = run_flow(ROWS), run_flow(ROWS)
    assert read.output.to_arrow().num_rows == 3
    assert cli("run", write_flow(ROWS)).returncode == 0
    assert cached() & {read.id, unread.id} == {read.id}


def test_the_copies_of_tables_for_the_canvas_are_seen_on_another_machine(bucket, write_flow, another_machine):
    async def kept(flow):
        return await current_engine().start(flow, terms={"keep_tables": True}).task

    flow = write_flow("steps: {rows: {type: file_reader, config: {path: rows.csv}}}\noutput: 1")
    run = asyncio.run(kept(levada.load(flow).checked))
    another_machine()
    history = current_store().history(run.id)
    history.show_copies()
    assert history.scopes[""]["rows"].outputs["out"] == [{"n": 1}, {"n": 2}, {"n": 3}]


def test_runs_that_upload_at_once_all_commit(bucket, write_flow):
    async def together(flow):
        return await asyncio.gather(*(flow.arun() for _ in range(12)))

    runs = asyncio.run(together(levada.load(write_flow(ROWS))))
    assert {levada.get_run(run.id).status for run in runs} == {"succeeded"}
    assert {key.split("/")[-2] for key in keys(bucket)} == {run.id for run in runs}


@pytest.mark.parametrize("url", ["ftp://host/x", "relative/folder", "s3://me:hunter2@bucket", "s3://b/../x", "s3://"])
def test_a_malformed_url_is_refused_and_not_shown(url, monkeypatch):
    monkeypatch.setenv("LEVADA_ARTIFACTS_URL", url)
    with pytest.raises(Failure, match="LEVADA_ARTIFACTS_URL must be") as caught:
        current_store()
    assert "hunter2" not in caught.value.message


WORKER = """
import pickle, sys
from levada.data.artifacts import export, fetch
from levada.data.table import Table

def double():
    given = fetch(sent)
    rows = Table.from_records({"n": row["n"] * 2} for row in given["rows"])
    return export({"rows": rows, "text": given["text"].upper(), "last": given["items"][-1]})

sent, place = pickle.load(sys.stdin.buffer)
pickle.dump(place.work().run(double), sys.stdout.buffer)
"""


def sending(value):
    return pickle.dumps((export(value), current_work().artifacts))


def test_tables_and_large_values_go_to_a_worker_and_back_as_encrypted_files(bucket, tmp_path):
    work = Work(folder=current_store().runs.folder("run"), spool_key=lambda: "ab" * 32)
    items = Collector(work, lambda _: False)
    for n in range(20_000):
        items.append(n)
    value = {"rows": Table.from_records([{"n": 1}, {"n": 2}]), "text": SECRET * 100_000, "items": items.finish()}
    sent = work.run(lambda: sending(value))
    environment = os.environ | {"LEVADA_HOME": str(tmp_path / "worker")}
    back = subprocess.run([sys.executable, "-c", WORKER], input=sent, env=environment, stdout=subprocess.PIPE).stdout
    assert max(len(sent), len(back)) < 2000
    result = work.run(lambda: fetch(pickle.loads(back)))
    assert result == {"rows": [{"n": 2}, {"n": 4}], "text": SECRET.upper() * 100_000, "last": 19_999}
    assert not any(b"hunter2" in bytes(obstore.get(bucket.store, key).bytes()).lower() for key in keys(bucket))


def test_a_worker_that_cannot_see_the_folder_names_the_setting(tmp_path):
    work = Work(folder=tmp_path / "run")
    small, table = work.run(lambda: (export([1]), export(Table.from_records([{"n": 1}]))))
    shutil.rmtree(work.folder)
    assert work.artifacts.work().run(lambda: fetch(small)) == [1]
    with pytest.raises(Failure, match="set LEVADA_ARTIFACTS_URL"):
        work.artifacts.work().run(lambda: fetch(table))


def test_a_value_whose_file_was_changed_is_refused(tmp_path):
    sent = Work(folder=tmp_path / "run").run(lambda: export("x" * 2_000_000))
    [file] = (tmp_path / "run").iterdir()
    file.write_bytes(pickle.dumps("other"))
    with pytest.raises(Failure, match="was changed"):
        fetch(sent)
