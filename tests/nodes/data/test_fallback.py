import asyncio
import json

import pytest

import levada
from levada.data.columns import Relation
from levada.data.table import Table
from levada.expressions import Expression
from levada.sdk.engines import current_engine


def mapping(expression):
    return {"mappings": [{"target": "x", "expression": expression}]}


@pytest.mark.parametrize(
    "expression",
    ["hour(record.at)", "str(record.at)", 'f"{record.at}"', "hour(default(record.at, null))", "str(record['at'])"],
)
def test_a_column_keeps_its_zone_in_an_expression(out_of, tagged, expression):
    on_table, on_list = (out_of("column_mapper", mapping(expression), rows) for rows in (tagged, tagged.load()))
    assert on_table[0]["x"] == on_list[0]["x"]


def test_a_comparison_of_a_column_with_a_zone_stays_in_sql(tagged):
    rows = Relation("rows", "rows", tagged.columns)
    assert Expression("record.at < record.at").condition_sql(None, rows.term, str) == "(rows.c1 < rows.c1)"


@pytest.mark.parametrize(
    ("expression", "count", "logged"),
    [
        ("record.n if record.n else 'none'", 10_001, 1),
        ("record.n if record.n else 'none'", 10, 0),
        ("[record.n]", 10_001, 0),
        ("record.n + 1", 10_001, 0),
    ],
)
def test_an_unforeseen_fallback_on_many_rows_is_logged_once(tmp_path, expression, count, logged):
    path = tmp_path / "flow.json"
    path.write_text(
        json.dumps({"steps": {"map": {"type": "column_mapper", "from": "trigger", "config": mapping(expression)}}})
    )
    lines = []

    async def run():
        current_engine().on_log = lambda run, line: lines.append(line)
        return await levada.load(path).arun(Table.from_records([{"n": n} for n in range(count)]))

    asyncio.run(run()).raise_for_status()
    assert sum("row by row" in line.message for line in lines) == logged
