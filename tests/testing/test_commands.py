import json

import jsonschema_rs
import pytest

from levada.data.yaml import Document

FLOW = """
    steps: {}
    output: 1
    tests:
      - {name: right, expect: {output: 1}}
      - {name: wrong, expect: {output: 2}}
    """


def test_a_folder_is_searched_for_flows_only(cli, write_flow, tmp_path):
    (tmp_path / ".cache").mkdir()
    write_flow(FLOW)
    write_flow(FLOW, ".cache/flow.yaml")
    write_flow("steps: [{run: make}]", "pipeline.yml")
    write_flow('{"status": "failed", "steps": {"save": "failed"}}', "result.json")

    done = cli("test", "--json")

    assert done.returncode == 1
    assert [tuple(test.values()) for test in json.loads(done.stdout)["tests"]] == [
        ("flow.yaml", 4, "right", "passed", []),
        ("flow.yaml", 5, "wrong", "failed", ["output: expected 2, got 1"]),
    ]


@pytest.mark.parametrize(("wanted", "code"), [("RIGHT", 0), ("wrong", 1), ("absent", 2)])
def test_k_picks_tests_by_name(wanted, code, cli, write_flow):
    assert cli("test", write_flow(FLOW), "-k", wanted).returncode == code


@pytest.mark.parametrize("text", ["steps:\n  a: {type: [", "step: {}\ntests: [{expect: {}}]"])
def test_a_broken_flow_in_a_folder_is_not_passed_over(text, cli, write_flow):
    write_flow(FLOW)
    write_flow(text, "broken.yaml")

    done = cli("test", "-k", "right")

    assert done.returncode == 2
    assert "broken.yaml:" in done.stderr


def test_finding_no_test_is_not_a_pass(cli, write_flow):
    assert cli("test", write_flow("steps: {}")).returncode == 2


def test_a_new_project_runs_passes_its_test_and_fits_its_schema(cli, tmp_path):
    assert cli("init", "new/shop").returncode == 0
    project = tmp_path / "new/shop"

    assert cli("test", "new").returncode == 0
    assert not (project / "out").exists()
    assert cli("run", project / "flow.yaml").returncode == 0
    assert (project / "out/totals.csv").exists()
    schema = json.loads((project / "levada.schema.json").read_text())
    assert jsonschema_rs.is_valid(schema, Document((project / "flow.yaml").read_text()).value)


def test_init_overwrites_nothing(cli, write_flow):
    mine = write_flow("mine")

    assert "kept" in cli("init").stdout
    assert mine.read_text() == "mine"


def test_of_the_python_files_in_a_folder_only_those_with_flow_tests_are_run(cli, write_flow, tmp_path):
    imports = "from levada import Flow, nodes\n"
    write_flow(imports + "echo = Flow(nodes.noop(), tests=[{'input': 1, 'expect': {'output': 1}}])", "tested.py")
    write_flow(imports + "open('ran', 'w').close()  # no tests\nflow = Flow(nodes.noop())", "script.py")

    done = cli("test", "--json")

    assert [(test["file"], test["status"]) for test in json.loads(done.stdout)["tests"]] == [
        ("tested.py:echo", "passed")
    ]
    assert not (tmp_path / "ran").exists()
