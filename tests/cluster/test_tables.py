import csv
import json
import os
import random
from datetime import date
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from services.dask_cluster import running_cluster
from services.s3 import s3, s3_server  # noqa: F401
from steps import logged

import levada
from levada.data import spreading
from levada.data.artifacts import fetch
from levada.flow.load import load_file
from levada.flow.scans import scan_followers

VALUES = {
    "integer": [-3, 0, 1, 2, 7, 2**53 + 1],
    "float": [-0.3, 0.1, 0.2, 1.5, 1 / 3, 1e-7, 1e22, 123456789012.25],
    "decimal": [Decimal("-0.30"), Decimal("0.10"), Decimal("7.25")],
    "text": ["a", "B", "é", "it's", "x, y"],
    "date": [date(1999, 12, 31), date(2026, 1, 2)],
    "boolean": [True, False],
}
FUNCTIONS = ["count", "count_distinct", "min", "max", "first", "last", "collect", "concat"]
LONG = 8000
"""Rows enough that a file's types are guessed from a sample."""


@pytest.fixture(autouse=True)
def small_files_count(monkeypatch):
    monkeypatch.setattr(spreading, "MIN_BYTES", 0)
    monkeypatch.setattr(spreading, "PART_BYTES", 1)


def write_files(folder, files, extension="csv"):
    for number, rows in enumerate(files):
        path = folder / f"in-{number:02}.{extension}"
        if extension == "csv":
            with path.open("w", newline="") as file:
                writer = csv.DictWriter(file, list(rows[0]))
                writer.writeheader()
                writer.writerows(rows)
        elif extension == "parquet":
            pq.write_table(pa.Table.from_pylist(rows), path)
        else:
            table = pa.Table.from_pylist(rows)
            with pa.ipc.new_file(str(path), table.schema) as writer:
                writer.write_table(table)


def numbers(count=4, rows=3):
    return [[{"n": file * rows + row, "x": row} for row in range(rows)] for file in range(count)]


def figures(*functions, field="x", **config):
    return "aggregator", {"aggregations": [{"field": field, "function": name} for name in functions], **config}


def flow_of(*steps, path="in-*.csv", reading=None, keys=None):
    """A file reader, then each of these nodes with its settings."""
    chain = {"read": {"type": "file_reader", "config": {"path": path, **(reading or {})}, **(keys or {})}}
    for node, config in steps:
        chain[f"{node}_{len(chain)}"] = {"type": node, "from": list(chain)[-1], "config": config}
    return {"name": "tables", "steps": chain, "output": "{{ " + list(chain)[-1] + " }}"}


@pytest.fixture
def on_both(write_flow, cluster):
    """Run a flow here and on the cluster, which must agree. Gives the cluster's rows or error, and its log."""

    def run(flow):
        loaded = levada.load(write_flow(json.dumps(flow)))
        here, there = loaded.run(), loaded.run(cluster=cluster.address)
        assert repr(_outcome(there)) == repr(_outcome(here)), flow
        return _outcome(there), "\n".join(logged(there))

    return run


def _outcome(run):
    if run.status != "succeeded":
        return run.error
    return run.output if isinstance(run.output, dict) else list(run.output)


def on_each_part(monkeypatch, action):
    """Call `action` with the table of each part, as it comes back."""

    def fetching(exported):
        table = fetch(exported)
        action(table)
        return table

    monkeypatch.setattr(spreading, "fetch", fetching)


def drawn_files(draws, kind):
    files = []
    for number in range(draws.randint(4, 5)):
        choices = {"n": range(9), "key": ["p", "q", None], "x": [*VALUES[kind], None]}
        # Later files may have their columns in another order, and lack one.
        names = ["n", *draws.sample(["key", "x"], draws.choice([1, 2, 2]) if number else 2)]
        files.append([{name: draws.choice(choices[name]) for name in names} for _ in range(draws.choice([2, 9]))])
    files[0][0]["x"] = VALUES[kind][0]
    return files


@pytest.mark.parametrize("seed", range(int(os.environ.get("TABLE_SEEDS", "12"))))
def test_drawn_files_and_steps_give_the_local_result(seed, tmp_path, on_both):
    draws = random.Random(seed)
    kind, extension = list(VALUES)[seed % len(VALUES)], draws.choice(["csv", "parquet", "arrow"])
    write_files(tmp_path, drawn_files(draws, kind), extension)
    steps = [("data_filter", {"condition": f"record.n > {draws.choice([-1, 2, 6, 9])}"})]
    if seed % 4 != 3:
        adding = ["sum", "avg"] if kind in ("integer", "float", "decimal") else []
        functions = [name for name in FUNCTIONS if name != "concat" or kind != "decimal"]
        steps.append(figures(*functions, *adding, group_by=draws.sample(["key", "n"], draws.randint(0, 2))))
        steps[-1][1]["aggregations"] += [{"function": name} for name in ("count", "last")]

    result, log = on_both(flow_of(*steps, path=f"in-*.{extension}"))

    assert isinstance(result, list | dict)
    assert "files on the cluster" in log


@pytest.mark.parametrize(("late", "greatest"), [("0.5", LONG - 1.0), ("word", "word")])
def test_a_type_that_widens_late_in_one_file_holds_for_all(late, greatest, tmp_path, on_both):
    files = numbers(rows=LONG)
    files[2][-1]["x"] = late
    write_files(tmp_path, files)

    result, log = on_both(flow_of(figures("max", "first")))

    assert repr(result["max_x"]) == repr(greatest)
    assert type(result["first_x"]) is type(greatest)
    assert "read 4 files on the cluster, in 4 parts" in log


def test_a_type_widens_even_where_a_filter_lets_no_row_be_read(tmp_path, on_both):
    files = numbers(rows=LONG)
    files[3][-1]["x"] = "word"
    write_files(tmp_path, files)

    on_both(flow_of(("data_filter", {"condition": "false"}), ("file_writer", {"path": "out.parquet"})))

    assert pq.read_schema(tmp_path / "out.parquet").field("x").type == pa.string()


def test_steps_that_need_all_rows_see_them_in_order(tmp_path, on_both):
    write_files(tmp_path, numbers(count=6))

    rows, log = on_both(flow_of(("data_filter", {"condition": "record.x != 1"}), ("generate_id", {"column": "id"})))

    assert [row["n"] for row in rows] == [n for n in range(18) if n % 3 != 1]
    assert [row["id"] for row in rows] == list(range(12))
    assert "on the cluster" in log


def test_lists_are_split_and_values_converted_there(tmp_path, on_both):
    files = [[{"n": n, "prices": [f" {n}.5", " 2"]}, {"n": -n, "prices": []}] for n in range(4)]
    write_files(tmp_path, files, "parquet")
    rules = [{"field": "price", "action": action} for action in ("trim", "to_number")]
    steps = [("split_out", {"field": "prices", "item_key": "price"}), ("data_normalizer", {"rules": rules})]

    rows, log = on_both(flow_of(*steps, path="in-*.parquet"))

    assert [row["price"] for row in rows] == [0.5, 2, 1.5, 2, 2.5, 2, 3.5, 2]
    assert "on the cluster" in log


def test_parts_that_hold_a_secret_are_encrypted(tmp_path, on_both, monkeypatch):
    monkeypatch.setenv("LEVADA_SECRET_TOKEN", "a-long-secret-value")
    write_files(tmp_path, numbers())
    endings = []
    on_each_part(monkeypatch, lambda table: endings.append(table.spooled.path.read_bytes()[-4:]))
    mapped = {"mappings": [{"target": "token", "expression": 'secret("TOKEN")'}]}

    on_both(flow_of(("column_mapper", mapped), ("file_writer", {"path": "out.csv"})))

    assert endings == [b"PARE"] * 4
    assert (tmp_path / "out.csv").read_text().splitlines()[1:] == [
        f"{n},{n % 3},a-long-secret-value" for n in range(12)
    ]


def test_a_column_that_no_step_uses_is_not_computed(tmp_path, on_both):
    write_files(tmp_path, numbers())
    mapped = {"mappings": [{"target": "inverse", "expression": "1 / record.x"}]}
    steps = [("column_mapper", mapped), ("generate_id", {"column": "id"}), figures("sum", field="n")]

    result, log = on_both(flow_of(*steps))

    assert result == {"sum_n": 66}
    assert "on the cluster" in log


def test_a_failing_expression_is_its_own_steps_failure(tmp_path, on_both):
    write_files(tmp_path, numbers())

    error, _ = on_both(flow_of(("data_filter", {"condition": "1 / (record.n - 7) > 0"}), figures("sum")))

    assert (error.step, error.code) == ("data_filter_1", "expression_error")


def test_a_wrong_cell_is_named_by_file_and_line(tmp_path, on_both):
    files = numbers(rows=LONG)
    files[3][5000]["x"] = "many"
    write_files(tmp_path, files)

    error, _ = on_both(flow_of(figures("sum"), reading={"types": {"x": "integer"}}))

    assert error.step == "read"
    assert "in-03.csv, line 5002" in error.message


@pytest.mark.parametrize(
    ("count", "least_bytes", "flow"),
    [
        (3, 0, flow_of(figures("sum"))),
        (4, spreading.MIN_BYTES, flow_of(figures("sum"))),
        (4, 0, flow_of(("limit", {"count": 2}))),
        (4, 0, flow_of(figures("sum"), keys={"local": True})),
    ],
    ids=["few", "small", "limited", "local"],
)
def test_files_that_are_not_worth_the_trip_stay_here(count, least_bytes, flow, tmp_path, on_both, monkeypatch):
    monkeypatch.setattr(spreading, "MIN_BYTES", least_bytes)
    write_files(tmp_path, numbers(count))

    result, log = on_both(flow)

    assert isinstance(result, list | dict)
    assert "cluster" not in log


@pytest.mark.skipif(not os.path.exists("/proc/self/cwd"), reason="needs a path that differs between processes")
def test_files_that_workers_do_not_see_are_read_here_and_the_log_says_why(tmp_path, on_both, monkeypatch):
    write_files(tmp_path, numbers(5))
    monkeypatch.chdir(tmp_path)

    result, log = on_both(flow_of(figures("count"), path="/proc/self/cwd/in-*.csv"))

    assert result == {"count_x": 15}
    assert "a worker does not see /proc/self/cwd/in-00.csv" in log


def test_parts_do_not_outlast_their_query(tmp_path, on_both, home):
    write_files(tmp_path, numbers())

    _, log = on_both(flow_of(("file_writer", {"path": "out.csv"})))

    assert "on the cluster" in log
    assert not list(home.rglob("*.parquet"))


def test_a_worker_that_dies_loses_and_repeats_no_rows(tmp_path, write_flow, own_cluster, monkeypatch):
    write_files(tmp_path, numbers(count=40))
    on_each_part(monkeypatch, lambda _: len(own_cluster.workers) == 2 and own_cluster.kill_worker())

    run = levada.load(write_flow(json.dumps(flow_of(figures("collect", field="n"))))).run(cluster=own_cluster.address)

    assert len(own_cluster.workers) == 1
    assert run.output == {"collect_n": list(range(120))}


def test_parts_come_back_through_an_object_store(tmp_path, write_flow, s3, monkeypatch):  # noqa: F811
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3.endpoint)
    monkeypatch.setenv("LEVADA_ARTIFACTS_URL", f"s3://{s3.name}/runs")
    write_files(tmp_path, numbers())
    flow = levada.load(write_flow(json.dumps(flow_of(figures("collect", field="n")))))

    with running_cluster(workers=1, env={"LEVADA_HOME": str(tmp_path / "elsewhere")}) as cluster:
        run = flow.run(cluster=cluster.address)

    assert run.output == {"collect_n": list(range(12))}, run.error
    assert logged(run) == ["read 4 files on the cluster, in 4 parts"]


@pytest.mark.parametrize(("path", "going"), [("in-*.csv", ["data_filter_1", "aggregator_2"]), ("in.csv", [])])
def test_the_steps_that_follow_a_scan_are_known_before_a_run(path, going, write_flow):
    kept = ("data_filter", {"condition": "record.n > 1"})
    flow = flow_of(kept, figures("sum", group_by="n"), kept, path=path)

    assert list(scan_followers(load_file(write_flow(json.dumps(flow))).graph)) == going
