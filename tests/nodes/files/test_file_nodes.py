import json
import os
from functools import partial
from random import Random
from resource import RLIMIT_FSIZE, setrlimit

import pytest

from levada.data.table import Table
from levada.nodes.files.file_reader import FileReader

ROWS = [{"id": 1, "city": "Évora"}, {"id": 2, "city": None}]
not_as_root = pytest.mark.skipif(os.geteuid() == 0, reason="no file is closed to root")


@pytest.mark.parametrize("extension", ["csv", "TSV", "json", "jsonl", "ndjson", "parquet", "arrow", "feather"])
def test_the_extension_picks_the_format_and_folders_are_made(extension, tmp_path, read, write):
    path = tmp_path / "new" / "er" / f"it's [1].{extension}"
    assert write(path, ROWS).outputs["out"] == {"rows": 2, "path": str(path), "bytes": path.stat().st_size}
    assert list(read(path).outputs["out"]) == ROWS


def test_an_unknown_extension_asks_for_the_format(tmp_path, read, write):
    assert 'set "file_format"' in write(tmp_path / "a.dat", ROWS).error
    write(tmp_path / "a.dat", ROWS, file_format="tsv")
    assert (tmp_path / "a.dat").read_text() == "id\tcity\n1\tÉvora\n2\t\n"
    assert 'set "file_format"' in read(tmp_path / "a.dat").error


@pytest.mark.parametrize(
    ("config", "message"), [({"encoding": "hex"}, '"encoding"'), ({"delimiter": '"'}, '"delimiter"')]
)
def test_a_setting_that_no_file_could_suit_is_refused(config, message, tmp_path, read):
    result = read(tmp_path / "a.csv", **config)
    assert (result.error_type, message in result.error) == ("invalid_config", True)


def test_a_glob_joins_files_in_name_order_and_passes_over_hidden_ones(tmp_path, read, make):
    make({"b/2.jsonl": '{"n": 2, "x": true}', "a.jsonl": '{"n": 1}', ".old/3.jsonl": "?", "c.jsonl/note": ""})
    assert list(read(tmp_path / "**/*.jsonl").outputs["out"]) == [{"n": 1, "x": None}, {"n": 2, "x": True}]


def test_a_name_that_looks_like_a_glob_is_that_file_if_it_exists(tmp_path, read, make):
    make({"r[1].csv": "n\n1\n", "r1.csv": "n\n2\n"})
    assert list(read(tmp_path / "r[1].csv").outputs["out"]) == [{"n": 1}]


@pytest.mark.parametrize(
    ("path", "code", "message"),
    [
        ("data/order.csv", "not_found", 'did you mean "orders.csv"?'),
        ("dta/orders.csv", "not_found", 'did you mean "data"?'),
        ("data/*.parquet", "not_found", "no file matches"),
        ("data/orders.csv/a.csv", "not_found", "no file matches"),
        ("data", "invalid_config", "is a folder"),
        ("data/*", "invalid_config", "two formats"),
        ("data/*.json", "invalid_config", "as_table: true"),
    ],
)
def test_a_path_that_gives_nothing_to_read_says_why(path, code, message, tmp_path, read, make):
    make({"data/orders.csv": "n\n1\n", "data/a.json": "{}", "data/b.json": "{}"})
    result = read(tmp_path / path)
    assert result.error_type == code
    assert message in result.error


@pytest.mark.parametrize(("path", "message"), [("d.csv", "it is a folder"), ("d.csv/f/a.csv", "folders is a file")])
def test_a_path_that_cannot_be_a_file_says_why(path, message, tmp_path, write, make):
    make({"d.csv/f": ""})
    assert message in write(tmp_path / path, ROWS).error


def test_a_pipe_is_neither_read_nor_replaced(tmp_path, read, write):
    os.mkfifo(tmp_path / "a.csv")
    assert "not a file" in read(tmp_path / "a.csv").error
    assert "not a file" in write(tmp_path / "a.csv", ROWS).error


@not_as_root
@pytest.mark.parametrize(("closed", "act"), [("a.csv", "read"), ("a.csv", "write"), (".", "write")])
def test_no_permission_is_one_clear_failure(closed, act, tmp_path, make, read, write):
    make({"d/a.csv": "old"})
    (tmp_path / "d" / closed).chmod(0o100)
    result = write(tmp_path / "d/a.csv", ROWS) if act == "write" else read(tmp_path / "d/a.csv")
    (tmp_path / "d" / closed).chmod(0o700)
    assert (result.error_type, (tmp_path / "d/a.csv").read_text()) == ("permission_denied", "old")


def test_what_is_not_rows_is_refused_by_a_format_of_rows(tmp_path, write):
    assert "must be rows" in write(tmp_path / "a.csv", "hello").error
    assert write(tmp_path / "a.json", "hello").success


@pytest.mark.parametrize(
    ("name", "fields"), [("a.csv", "x"), ("a.json", "x"), ("a.parquet", "x"), ("a.parquet", "xX"), ("a.arrow", "x")]
)
def test_a_full_disk_is_named_and_leaves_the_old_file(name, fields, cli, write_flow, tmp_path, write, make):
    write(tmp_path / "big.parquet", [dict.fromkeys(fields, Random(n).randbytes(500).hex()) for n in range(3000)])
    make({f"out/{name}": "old"})
    flow = write_flow(f"""
        steps:
          big: {{type: file_reader, config: {{path: big.parquet}}}}
          save: {{type: file_writer, from: big, config: {{path: out/{name}}}}}
    """)
    done = cli("run", flow, "--json", preexec_fn=partial(setrlimit, RLIMIT_FSIZE, (10**6, 10**6)))
    error = json.loads(done.stdout)["error"]
    assert (error["step"], error["code"]) == ("save", "disk_full")
    assert {path.name: path.read_text() for path in (tmp_path / "out").iterdir()} == {name: "old"}


@pytest.mark.parametrize("extension", ["csv", "parquet", "arrow"])
def test_a_flow_may_replace_the_file_that_it_reads(extension, run_flow, tmp_path, write):
    write(tmp_path / f"a.{extension}", ROWS)
    run = run_flow(f"""
steps:
  before: {{type: file_reader, config: {{path: a.{extension}}}}}
  first: {{type: limit, from: before, config: {{count: 1}}}}
  save: {{type: file_writer, from: first, config: {{path: a.{extension}}}}}
  again: {{type: file_reader, after: save, config: {{path: a.{extension}}}}}
output: ["{{{{ len(before) }}}}", "{{{{ len(again) }}}}"]
""")
    assert (run.error, run.output) == (None, [2, 1])


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("values", [[1, None, 2], [None, "a", None], [None]])
def test_nulls_in_the_only_column_of_a_csv_file_are_read_back(tmp_path, values, header, read, write):
    rows = [{"column_1": value} for value in values]
    write(tmp_path / "one.csv", rows, header=header)
    assert list(read(tmp_path / "one.csv", header=header).outputs["out"]) == rows


@pytest.mark.parametrize(
    ("config", "is_table"),
    [
        ({"path": "in/*.CSV"}, True),
        ({"path": "{{ trigger.name }}.parquet"}, True),
        ({"path": "{{ trigger.name }}", "file_format": "jsonl"}, True),
        ({"path": "a.json", "as_table": "yes"}, True),
        ({"path": "a.json"}, False),
        ({"path": "{{ trigger.name }}"}, False),
        ({"path": "a", "file_format": "{{ trigger.format }}"}, False),
    ],
)
def test_the_settings_tell_whether_a_reader_gives_a_table(config, is_table):
    assert FileReader.gives_table(config) is is_table


@pytest.mark.parametrize("form", [list, Table.from_records])
def test_a_row_of_nulls_in_a_csv_file_is_read_back(form, read, write, tmp_path):
    rows = [*ROWS, {"id": None, "city": None}, *ROWS]
    write(tmp_path / "a.csv", form(rows))
    assert list(read(tmp_path / "a.csv").outputs["out"]) == rows
