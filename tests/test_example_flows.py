import shutil
from pathlib import Path

import pytest
from services.compilers import c_compiler
from services.running import INSTALLED, needs

from levada.flow.load import load_file
from levada.flow.test_check import Addresses
from levada.node.registry import built_in
from levada.packages.building import build
from levada.testing import flow_tests

EXAMPLES = Path(__file__).parent.parent / "examples"
COMPILED = {
    manifest.parent.parent for manifest in EXAMPLES.glob("*/*/manifest.json") if any(manifest.parent.glob("*.c"))
}
"""Their flows load only once their packages are built."""
FLOWS = sorted(path for path in EXAMPLES.glob("*/*.yaml") if path.parent not in COMPILED)


def assert_is_a_whole_example(path):
    flow = load_file(path)

    assert flow.keys.tests
    assert flow.text.startswith("# ")
    assert "\n# Needs " in flow.text


@pytest.mark.parametrize("case", flow_tests(*sorted(set(EXAMPLES.glob("*/")) - COMPILED)), ids=str)
def test_an_example_passes_its_own_test(case):
    case.run()


@pytest.mark.parametrize("path", FLOWS, ids=lambda path: path.name)
def test_an_example_has_tests_and_says_what_it_needs(path):
    assert_is_a_whole_example(path)


@pytest.mark.parametrize("example", sorted(COMPILED), ids=lambda path: path.name)
def test_a_compiled_example_builds_and_passes_its_own_tests(example, tmp_path, monkeypatch):
    monkeypatch.setenv("CC", c_compiler())
    needs((INSTALLED / "nanoarrow" / "installed").exists(), "nanoarrow")
    copy = shutil.copytree(example, tmp_path / example.name, ignore=shutil.ignore_patterns("*.wasm", "*.zip"))
    for manifest in copy.glob("*/manifest.json"):
        build(manifest.parent, [INSTALLED / "nanoarrow"])

    flows = sorted(copy.glob("*.yaml"))
    assert flows
    for path in flows:
        assert_is_a_whole_example(path)
        for case in flow_tests(path):
            case.run()


def test_every_node_is_used_in_an_example():
    used = {step.keys.type for path in FLOWS for step in Addresses(load_file(path)).steps.values()}

    assert set(built_in()) - used == set()
