from textwrap import dedent

import pytest

from levada.testing import flow_tests


@pytest.fixture
def judge(write_flow):
    """The mismatches of one test, written inline, of a flow."""

    def mismatches(flow, test):
        (case,) = flow_tests(write_flow(f"{dedent(flow)}\ntests: [{test}]\n"))
        return case.mismatches()

    return mismatches
