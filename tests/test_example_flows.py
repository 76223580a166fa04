from pathlib import Path

import pytest

from levada.flow.load import load_file
from levada.flow.test_check import Addresses
from levada.node.registry import built_in
from levada.testing import flow_tests

EXAMPLES = Path(__file__).parent.parent / "examples"
FLOWS = sorted(EXAMPLES.glob("*/*.yaml"))


@pytest.mark.parametrize("case", flow_tests(EXAMPLES), ids=str)
def test_an_example_passes_its_own_test(case):
    case.run()


@pytest.mark.parametrize("path", FLOWS, ids=lambda path: path.name)
def test_an_example_has_tests_and_says_what_it_needs(path):
    flow = load_file(path)

    assert flow.keys.tests
    assert flow.text.startswith("# ")
    assert "\n# Needs " in flow.text


def test_every_node_is_used_in_an_example():
    used = {step.keys.type for path in FLOWS for step in Addresses(load_file(path)).steps.values()}

    assert set(built_in()) - used == set()
