import asyncio
import json

import pytest

import levada
from levada.data.table import Table
from levada.sdk.engines import current_engine

ROWS = [{"id": 1, "zip": None}, {"id": 2, "zip": "1000", "amount": 5, "day": "2026-01-02"}]


@pytest.fixture
def logged(tmp_path):
    def run(node, config, rows=None, file=None):
        steps = {"read": {"type": "file_reader", "config": {"path": str(file)}}} if file else {}
        steps["step"] = {"type": node, "from": "read" if file else "trigger", "config": config}
        path = tmp_path / "flow.json"
        path.write_text(json.dumps({"steps": steps}))
        lines = []

        async def start():
            current_engine().on_log = lambda run, line: lines.append(line)
            return await levada.load(path).arun(rows)

        asyncio.run(start()).raise_for_status()
        return [line.message for line in lines]

    return run


@pytest.fixture(params=["data_filter", "column_mapper"])
def warnings_of(request, logged):
    def run(source, rows=None, file=None):
        mappings = {"mappings": [{"target": "x", "expression": source}]}
        return logged(request.param, {"condition": source} if request.param == "data_filter" else mappings, rows, file)

    return run


def test_a_field_that_no_record_has_is_warned_of_once(warnings_of):
    assert warnings_of("1 < record.amout and record.amout < 9", ROWS) == [
        'no record has the field "amout", so it is null in all; did you mean "amount"?'
    ]


@pytest.mark.parametrize(
    ("source", "rows"), [("record.amount > 1", ROWS), ("exists(record.x) and record.x > 1", ROWS), ("record.x", [])]
)
def test_a_field_that_may_be_meant_is_not_warned_of(warnings_of, source, rows):
    assert warnings_of(source, rows) == []


@pytest.mark.parametrize(
    ("field", "operator", "count"),
    [("amout", "BOOLEAN_IS_TRUE", 1), ("amout", "EXISTS", 0), ("record.amount", "BOOLEAN_IS_TRUE", 0)],
)
def test_the_fields_of_conditions_are_checked_too(logged, field, operator, count):
    assert len(logged("data_filter", {"conditions": [{"field": field, "operator": operator}]}, ROWS)) == count


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("record.zip in [1, 2]", '"zip" holds text, which never equals a number'),
        ("'1' == record.id", '"id" holds a number, which never equals text'),
        ("record.id != true and [record.id]", '"id" holds a number, which never equals a boolean'),
    ],
)
def test_a_comparison_across_kinds_is_warned_of_once(warnings_of, kind, source, said):
    assert [said in line for line in warnings_of(source, kind(ROWS))] == [True]


@pytest.mark.parametrize(
    "source", ["record.id in ['1', 2.0]", "record.zip == null", "record.day == date(2026, 1, 2)", "record.id in []"]
)
def test_a_comparison_that_can_hold_is_not_warned_of(warnings_of, kind, source):
    assert warnings_of(source, kind(ROWS)) == []


@pytest.mark.parametrize(("source", "count"), [("record.id == 1", 1), ("record.id == 'X9'", 0)])
def test_a_column_that_widens_late_is_judged_by_its_final_type(warnings_of, tmp_path, source, count):
    file = tmp_path / "late.csv"
    file.write_text("id\n" + "1234567\n" * 300_000 + "X9\n")
    assert len(warnings_of(source, file=file)) == count


def test_a_filter_logs_an_unforeseen_fallback(logged):
    rows = Table.from_records([{"n": n} for n in range(10_001)])
    assert logged("data_filter", {"condition": "record.n in range(20000)"}, rows) == [
        "runs row by row: in `record.n in range(20000)`: the list has more than 2,000 items"
    ]
