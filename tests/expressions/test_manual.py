"""The manual's page on expressions is true."""

import re
from pathlib import Path

import pytest

from levada.data.values import from_json, to_json
from levada.expressions import Expression, Names
from levada.expressions.calls import GUARDS
from levada.expressions.functions import FUNCTIONS

PAGE = (Path(__file__).parents[2] / "docs" / "expressions.md").read_text()
ORDER = from_json(re.search(r"take `order` to be `(.*?)`", PAGE)[1])


@pytest.mark.parametrize(("source", "result"), re.findall(r"`([^`]+)` → `([^`]+)`", PAGE))
def test_example_gives_its_result(source, result):
    assert to_json(Expression(source).evaluate(Names({"order": ORDER}))) == result


def test_every_function_is_listed_with_its_signature_and_sql_form():
    section = PAGE[PAGE.index("## Functions") : PAGE.index("## Over tables")]
    rows = [line.split("|") for line in section.splitlines() if line.startswith("| `")]
    listed = {signature: row[3].strip() == "yes" for row in rows for signature in re.findall("`(.*?)`", row[1])}
    declared = {function.signature: function.sql is not None for function in FUNCTIONS.values()}
    assert listed == declared | dict.fromkeys(GUARDS.values(), True)
