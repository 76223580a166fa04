import gzip
import json

import pytest

import levada

INBOX = """
steps:
  new: {type: file_reader, config: {path: "in/*.csv", incremental: true, max_files: 2}}
  check: {type: stop_and_error, after: new, when: trigger == "fail", config: {error_message: refused}}
output: "{{ [row.n for row in new] }}"
"""


def test_an_incremental_reader_takes_each_version_of_a_file_once(run_flow, make, tmp_path):
    (tmp_path / "in").mkdir()
    assert run_flow(INBOX).output == []
    make({f"in/{n}.csv": f"n\n{n}\n" for n in (1, 2, 3)})
    assert run_flow(INBOX, "fail").status == "failed"
    assert [run_flow(INBOX).output for _ in range(3)] == [[1, 2], [3], []]
    make({"in/2.csv": "n\n22\n"})
    assert run_flow(INBOX).output == [22]


def test_an_incremental_reader_still_minds_a_missing_folder(run_flow):
    assert run_flow(INBOX).error.code == "not_found"


def test_metadata_lists_the_files_that_were_read(read, make, tmp_path):
    make({"a.csv": "n\n1\n", "b.csv": "n\n2\n"})
    (file,) = read(tmp_path / "*.csv", max_files=1).outputs["metadata"]
    assert file.pop("modified_at").timestamp() == pytest.approx((tmp_path / "a.csv").stat().st_mtime, abs=1e-3)
    assert file == {"path": str(tmp_path / "a.csv"), "name": "a.csv", "bytes": 4}


@pytest.mark.parametrize("extension", ["csv", "csv.gz", "jsonl", "json", "yaml", "parquet", "arrow.zst"])
def test_a_column_names_each_rows_file(extension, read, write, tmp_path):
    files = {"a": [{"n": 1}, {"n": None}], "b": [], "c": [{"n": 3}]}
    for name, rows in files.items():
        write(tmp_path / f"{name}.{extension}", rows)
    assert read(tmp_path / "*", file_column="file", as_table=True).outputs["out"] == [
        row | {"file": str(tmp_path / f"{name}.{extension}")} for name, rows in files.items() for row in rows
    ]


def test_the_file_column_takes_no_other_columns_place(read, make, tmp_path):
    make({"a.csv": "n\n1\n"})
    assert 'already have a column "n"' in read(tmp_path / "a.csv", file_column="n").error


def test_text_is_a_value_but_a_glob_of_it_is_rows(read, make, tmp_path):
    make({"a.txt": "\ufeffolá\r\n"})
    assert read(tmp_path / "a.txt").outputs["out"] == "olá\r\n"
    assert read(tmp_path / "*.txt").outputs["out"] == [{"path": str(tmp_path / "a.txt"), "content": "olá\r\n"}]
    assert read(tmp_path / "*", file_format="bytes").outputs["out"][0]["content"] == "\ufeffolá\r\n".encode()


def test_text_in_another_encoding_names_the_line_and_the_setting(read, make, tmp_path):
    make({"a.txt.gz": gzip.compress("a\nolá".encode("cp1252"))})
    assert 'a.txt.gz, line 2: the bytes are not utf-8 text; set "encoding"' in read(tmp_path / "a.txt.gz").error
    assert read(tmp_path / "a.txt.gz", encoding="cp1252").outputs["out"] == "a\nolá"


@pytest.mark.parametrize(
    ("config", "content"),
    [
        ({"file_format": "csv"}, "city\nÉvora\n"),
        ({"file_format": "csv", "encoding": "cp1252"}, "city\nÉvora\n".encode("cp1252")),
        ({"file_format": "jsonl", "compression": "gzip"}, gzip.compress('{"city": "Évora"}'.encode(), mtime=0)),
        ({"file_format": "yaml"}, "- city: Évora"),
    ],
)
def test_without_a_path_the_input_is_parsed(config, content):
    assert levada.run_node("file_reader", config, content).outputs["out"] == [{"city": "Évora"}]


@pytest.mark.parametrize(
    ("config", "content", "message"),
    [
        ({}, "a", 'needs a "path", or a "file_format"'),
        ({"file_format": "csv"}, None, "an input to parse"),
        ({"file_format": "csv"}, 5, "must be text or bytes"),
        ({"file_format": "json"}, "{\n,", "the input, line 2"),
    ],
)
def test_what_cannot_be_parsed_says_why(config, content, message):
    assert message in levada.run_node("file_reader", config, content).error


@pytest.mark.parametrize("config", ["{file_format: csv}", "{path: a.arrow.gz}", '{path: "*.csv", incremental: true}'])
def test_the_table_is_the_same_after_a_resume(config, cli, write, write_flow, make, tmp_path):
    write(tmp_path / "a.arrow.gz", [{"n": 1}])
    make({"a.csv": "n\n1\n", "out": "a file where a folder should be"})
    flow = write_flow(f"""
    steps:
      rows: {{type: file_reader, from: trigger, config: {config}}}
      save: {{type: file_writer, from: rows, config: {{path: out/rows.jsonl}}}}
    """)
    run = json.loads(cli("run", flow, "--input", json.dumps("n\n1\n"), "--json").stdout)
    (tmp_path / "out").unlink()
    make({"b.csv": "n\n2\n"})
    assert (run["status"], cli("resume", run["run_id"]).returncode) == ("failed", 0)
    assert (tmp_path / "out/rows.jsonl").read_text() == '{"n":1}\n'


def test_named_inputs_are_refused_before_the_run_unless_they_are_sheets(write_flow):
    flow = write_flow("steps: {save: {type: file_writer, from: {a: trigger, b: trigger}, config: {path: a.csv}}}")
    with pytest.raises(levada.Invalid, match="only XLSX has sheets"):
        levada.load(flow)


def test_the_rows_of_large_files_stay_on_disk_and_feed_any_step(run_flow, make):
    make({f"{n}.txt": str(n) * 2**20 for n in range(3)})
    run = run_flow("""
    steps:
      texts: {type: file_reader, config: {path: "*.txt"}}
      late: {type: data_filter, from: texts, config: {condition: 'record.content > "1"'}}
    output: "{{ [len(texts)] + [row.content[0] for row in late] }}"
    """)
    assert (run.error, run.output) == (None, [3, "1", "2"])


@pytest.mark.parametrize("config", ['{path: "*.csv"}', '{path: "*.jsonl"}', '{path: "*.csv", max_files: 1}'])
def test_a_resume_leaves_out_the_files_that_have_come_since(config, cli, write_flow, make, tmp_path):
    make({"b.csv": "n\n1\n", "b.jsonl": '{"n": 1}', "out": "a file where a folder should be"})
    flow = write_flow(f"""
    steps:
      rows: {{type: file_reader, config: {config}}}
      first: {{type: file_writer, from: rows, config: {{path: first.json}}}}
      save: {{type: file_writer, from: rows, after: first, config: {{path: out/rows.jsonl}}}}
    """)
    run = json.loads(cli("run", flow, "--json").stdout)
    (tmp_path / "out").unlink()
    make({"a.csv": "n\n2\n", "a.jsonl": '{"n": 2}'})
    assert (run["status"], cli("resume", run["run_id"]).returncode) == ("failed", 0)
    assert (tmp_path / "out/rows.jsonl").read_text() == '{"n":1}\n'


@pytest.mark.parametrize(("extension", "config"), [("xlsx", {}), ("xml", {"record_element": "row"})])
def test_the_file_column_holds_when_a_late_file_widens_a_column(extension, config, read, write, tmp_path):
    write(tmp_path / f"a.{extension}", [{"n": 1}, {"n": 2}])
    write(tmp_path / f"b.{extension}", [{"n": ["x", "y"]}])
    rows = read(tmp_path / "*", file_column="file", **config).outputs["out"]
    assert [row["file"] for row in rows] == [str(tmp_path / f"{name}.{extension}") for name in "aab"]


@pytest.mark.parametrize("extension", ["json", "jsonl"])
def test_small_json_files_share_a_batch_and_keep_their_own_faults(extension, read, make, tmp_path):
    make({f"{n:02}.{extension}": json.dumps({"n": n}) for n in range(30)})
    rows = read(tmp_path / "*", as_table=True, file_column="file").outputs["out"]
    assert rows == [{"n": n, "file": str(tmp_path / f"{n:02}.{extension}")} for n in range(30)]
    make({f"17.{extension}": '{"n": 1, "n": 2}'})
    assert f"17.{extension}, line 1, column 10" in read(tmp_path / "*", as_table=True).error


@pytest.mark.parametrize(
    ("name", "content", "advice"),
    [
        ("a.json", '{"n": 1}\n{"n": 2}\n', '"file_format: jsonl"'),
        ("a.jsonl", '[\n  {"n": 1}\n]\n', '"file_format: json"'),
        ("a.xls", "", "use .xlsx"),
    ],
)
def test_a_file_of_another_kind_is_met_with_advice(name, content, advice, read, make, tmp_path):
    make({name: content})
    assert advice in read(tmp_path / name).error


def test_a_glob_passes_over_the_lock_file_of_an_open_workbook(read, write, make, tmp_path):
    write(tmp_path / "a.xlsx", [{"n": 1}])
    make({"~$a.xlsx": "Ana"})
    assert read(tmp_path / "*.xlsx").outputs["out"] == [{"n": 1}]


@pytest.mark.parametrize(("path", "advice"), [("s3://bucket/a.csv", "s3_write"), ("out/", "the name of a file")])
def test_a_url_or_a_folder_is_not_taken_for_the_name_of_a_file(path, advice, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert advice in write(path, [{"n": 1}], file_format="csv").error
    assert not list(tmp_path.iterdir())


def test_a_resume_gives_no_step_other_rows_than_a_finished_write_saw(cli, write_flow, make, tmp_path):
    make({"a.jsonl": '{"n": 1}', "out": "a file where a folder should be"})
    flow = write_flow("""
    steps:
      rows: {type: file_reader, config: {path: a.jsonl}}
      first: {type: file_writer, from: rows, config: {path: first.json}}
      save: {type: file_writer, from: rows, after: first, config: {path: out/rows.json}}
    """)
    run = json.loads(cli("run", flow, "--json").stdout)
    (tmp_path / "out").unlink()
    make({"a.jsonl": '{"n": 22}'})
    assert json.loads(cli("resume", run["run_id"], "--json").stdout)["error"]["code"] == "source_changed"
