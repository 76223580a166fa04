import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import levada
from levada import Flow, Invalid, nodes, step
from levada.node import Context, Node, PositiveInt, node
from levada.sdk.stub import stub

MODULE = """
from levada.node import node

@node(type="{}", effect="pure")
def shout(text: str, *, marks: int = 1):
    return text.upper() + "!" * marks
"""


class Pad(Node, type="pad_text", effect="pure"):
    width: int = 4

    def run(self, text: str) -> str:
        return text.ljust(self.width, ".")


@node(effect="pure")
async def repeat_text(text: str, context: Context, between: str = "", *, times: PositiveInt = 2) -> str:
    """Say it again."""
    return between.join([text] * times)


def test_a_node_is_a_step_as_an_instance_a_class_or_a_factory():
    flow = Flow(nodes.noop() >> Pad(width=2) >> Pad >> nodes.pad_text(width=5) >> step(Pad, width=lambda: 6))

    assert flow.run("a").output == "a....."


def test_a_decorated_function_has_settings_and_inputs():
    assert levada.run_node("repeat_text", {"times": 3}, "a", inputs={"between": "-"}).outputs == {"out": "a-a-a"}
    with pytest.raises(Invalid, match='"times" to be a whole number above 0'):
        Flow(repeat_text(times=0))


def test_a_flow_file_imports_a_node_from_its_folder_also_to_resume(write_flow, cli):
    write_flow(MODULE.format("shout"), "mine.py")
    write_flow("""
        steps:
          ask: {type: human_approval, from: trigger}
          loud: {type: "mine:shout", from: ask.approved, config: {marks: 2}}
        output: "{{ loud }}"
    """)
    run_id = json.loads(cli("run", "flow.yaml", "--input", '"hi"', "--json").stdout)["run_id"]
    cli("approve", run_id, "ask")

    assert json.loads(cli("resume", run_id, "--json").stdout)["output"] == "HI!!"


@pytest.mark.parametrize(("type", "message"), [("absent:A", 'no module "absent"'), ("json:loads", "is not declared")])
def test_an_import_that_gives_no_node_is_a_problem_of_the_step(run_flow, type, message):
    with pytest.raises(Invalid, match=f"flow.yaml:1.*{message}"):
        run_flow(f"steps: {{a: {{type: '{type}'}}}}")


def test_an_installed_package_offers_nodes_by_entry_point(tmp_path, write_flow, cli):
    (info := tmp_path / "site" / "loud-1.0.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: loud\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[levada.nodes]\nshout = loud_nodes:shout\n")
    write_flow(MODULE.format("shout"), "site/loud_nodes.py")
    write_flow("steps: {a: {type: shout, from: '{{ run.flow }}'}}\noutput: '{{ a }}'")
    env = os.environ | {"PYTHONPATH": str(info.parent)}

    assert json.loads(cli("run", "flow.yaml", "--json", env=env).stdout)["output"] == "FLOW!"
    assert "shout" in cli("nodes", "list", env=env).stdout


def test_an_unknown_factory_names_the_nearest():
    with pytest.raises(AttributeError, match='did you mean "file_reader"'):
        nodes.file_raeder()


def test_code_is_a_factory_before_and_after_its_category_is_imported():
    script = (
        "from levada import nodes\nprint(nodes.code().type)\nimport levada.nodes.code.filter\nprint(nodes.code().type)"
    )

    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["code", "code"]


def test_the_stub_is_what_the_nodes_declare():
    assert Path(nodes.__file__).with_suffix(".pyi").read_text() == stub(), "run `make docs`"
