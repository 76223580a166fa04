import json
import os
import pty
import resource
import signal
import subprocess
import sys

import jsonschema_rs
import pytest
import yaml

TOTALS = """
    steps:
      rows: {type: file_reader, config: {path: a.csv}}
      some: {type: data_filter, from: rows, config: {condition: record.n > trigger.least}}
      save: {type: file_writer, from: some, config: {path: b.csv}}
      said: {type: log, config: {message: "saved {{ save.rows }}"}}
    output: {rows: "{{ some }}"}
"""


@pytest.fixture
def totals(write_flow, tmp_path):
    (tmp_path / "a.csv").write_text("n,day\n1,2027-01-01\n2,2027-01-02\n")
    return write_flow(TOTALS).name


def test_run_prints_one_json_object_and_show_prints_it_again(cli, totals):
    done = cli("run", totals, "--json", "--input", '{"least": 1}')
    result = json.loads(done.stdout)
    assert (done.returncode, done.stderr) == (0, "said: saved 1\n")
    assert result == {
        "run_id": result["run_id"],
        "status": "succeeded",
        "output": {"rows": [{"n": 2, "day": "2027-01-02"}]},
        "error": None,
        "steps": dict.fromkeys(["rows", "some", "save", "said"], "succeeded"),
    }
    assert json.loads(cli("runs", "show", result["run_id"], "--json").stdout) == result
    assert "said: saved 1" in cli("runs", "show", result["run_id"]).stdout


def test_runs_are_listed_newest_first(cli, totals):
    cli("run", totals, "--input", '{"least": 1}')
    cli("run", totals, "--input", '{"least": "text"}')
    assert [run["status"] for run in json.loads(cli("runs", "list", "--json").stdout)] == ["failed", "succeeded"]
    assert len(json.loads(cli("runs", "list", "--json", "--status", "failed", "--flow", "flow").stdout)) == 1


def test_numbers_keep_their_digits_from_input_to_output(cli, write_flow, tmp_path):
    text = "[123456789012345678901234567890,0.1234567890123456789012,1.5]"
    (tmp_path / "in.json").write_text(text, encoding="utf-8-sig")
    assert text in cli("run", write_flow("steps: {}\noutput: '{{ trigger }}'"), "--json", "--input", "@in.json").stdout


def test_a_failed_step_is_shown_with_its_line_and_no_traceback(cli, totals, tmp_path):
    (tmp_path / "a.csv").rename(tmp_path / "a.cvs")
    done = cli("run", totals)
    assert done.returncode == 1
    assert done.stderr.startswith('flow.yaml:2: step "rows" failed: no file matches "a.csv"')
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    "arguments",
    [("run", "none.yaml"), ("run", "flow.yaml", "--input", "{a"), ("run", "flow.yaml", "--input", "@none"), ("run",)],
)
def test_bad_usage_exits_2_with_the_problems(cli, totals, arguments):
    done = cli(*arguments, "--json")
    result = json.loads(done.stdout)
    assert (done.returncode, result["status"], len(result["problems"])) == (2, "invalid", 1)


def test_a_store_on_a_full_disk_gives_one_message(cli, write_flow):
    def fill_the_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    done = cli("run", write_flow("steps: {}\noutput: \"{{ 'x' * 900000 }}\""), "--json", preexec_fn=fill_the_disk)
    assert done.returncode == 1
    assert "cannot be used" in json.loads(done.stdout)["error"]["message"]
    assert done.stderr == ""


def test_validate_checks_every_file(cli, totals, write_flow):
    done = cli("validate", write_flow("steps: {a: {type: nop}}", "bad.yaml").name, totals)
    assert (done.returncode, done.stdout) == (2, "flow.yaml: valid\n")
    assert done.stderr.startswith("bad.yaml:1:19:")


def test_explain_says_what_fuses_and_what_cannot(cli, totals, write_flow):
    assert "Query 1 fuses rows, some, save." in cli("explain", totals).stdout
    slow = write_flow(TOTALS.replace("record.n > trigger.least", "'uuid() > record.day'"), "slow.yaml")
    assert "runs row by row" in cli("explain", slow).stdout


def test_the_catalog_has_ports_and_schemas(cli):
    nodes = {node["type"]: node for node in json.loads(cli("nodes", "list", "--format", "json").stdout)}
    assert [port["name"] for port in nodes["data_filter"]["ports"]] == ["out", "unmatched", "error"]
    assert "path" in nodes["file_writer"]["settings"]["required"]
    assert "| `count` |" in cli("nodes", "show", "limit").stdout
    assert 'did you mean "limit"' in cli("nodes", "show", "limt").stderr


def test_the_schema_takes_good_flows_and_refuses_bad_ones(cli):
    validator = jsonschema_rs.validator_for(json.loads(cli("schema").stdout))

    def limit(config):
        return {"steps": {"a": {"type": "limit", "from": "trigger", "config": config}}}

    assert validator.is_valid(yaml.safe_load(TOTALS))
    assert validator.is_valid(limit({"count": "{{ trigger.n }}"}))
    assert not validator.is_valid(limit({"cuont": 1}))
    assert not validator.is_valid(limit({"count": [1]}))


def test_a_terminal_gets_progress_and_a_table(totals, tmp_path):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "levada", "run", totals, "--input", '{"least": 0}']
    with subprocess.Popen(command, cwd=tmp_path, stdout=theirs, stderr=theirs, env=os.environ | {"TERM": "xterm"}):
        os.close(theirs)
        shown = b""
        with open(ours, "rb", buffering=0) as terminal, pytest.raises(OSError, match="Input/output"):  # noqa: PT012
            while True:
                shown += terminal.read(4096)
    assert "✓".encode() in shown
    assert b"2  2027-01-02" in shown


def test_a_file_that_a_users_module_leaves_open_is_flushed(cli, write_flow, tmp_path):
    write_flow("log = open('log.txt', 'w')\ndef run(data):\n    log.write('kept')", "keeping.py")
    ran = cli("run", write_flow("steps: {a: {type: python_function, config: {import_path: 'keeping:run'}}}"))

    assert ran.returncode == 0, ran.stderr
    assert (tmp_path / "log.txt").read_text() == "kept"
