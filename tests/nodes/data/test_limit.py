import json
from functools import partial

import pyarrow.parquet as pq
import pytest

import levada
from levada.data.plan import Plan
from levada.data.table import Table
from levada.nodes.data.limit import Limit
from levada.nodes.data.sort import Sort


def test_lists_and_tables_agree(draws, assert_kinds_agree):
    for _ in range(8):
        config = {"count": draws.choice([None, 0, 1, 5, 10**30]), "offset": draws.choice([0, 0, 3, 10**30])}
        assert_kinds_agree("limit", config, draws.rows(a=draws.kind()))


@pytest.mark.parametrize(
    ("config", "kept"),
    [({"count": 2}, [0, 1]), ({"count": 0}, []), ({"offset": 3}, [3, 4]), ({"offset": 4, "count": 9}, [4])],
)
def test_keeps_the_stretch_that_is_asked_for(out_of, kind, config, kept):
    assert out_of("limit", config, kind([{"n": n} for n in range(5)])) == [{"n": n} for n in kept]


@pytest.fixture
def late_text(tmp_path):
    """A CSV file whose `n` looks like integers until the last row."""
    path = tmp_path / "rows.csv"
    path.write_text("n,same\n" + "17,a\n" * 300_000 + "007,a\n")
    return {"type": "file_reader", "config": {"path": str(path)}}


def top_row(tmp_path, reader, *middle):
    chain = [reader, *middle, {"type": "limit", "config": {"count": 1}}]
    steps = {f"s{at}": step | ({"from": f"s{at - 1}"} if at else {}) for at, step in enumerate(chain)}
    steps["save"] = {"type": "file_writer", "from": f"s{len(chain) - 1}", "config": {"path": "top.parquet"}}
    (tmp_path / "top.json").write_text(json.dumps({"steps": steps}))
    levada.load(tmp_path / "top.json").run().raise_for_status()
    return pq.read_table(tmp_path / "top.parquet").to_pylist()[0]


@pytest.mark.parametrize("key", ["same", "constant"])
def test_a_limit_after_a_sort_hides_no_late_cell(tmp_path, late_text, key):
    constant = {"type": "column_mapper", "config": {"mappings": [{"target": "constant", "expression": "1"}]}}
    assert top_row(tmp_path, late_text, constant, {"type": "sort", "config": {"by": key}})["n"] == "17"


def test_only_a_limit_before_a_sort_leaves_rows_unread():
    rows, sort, limit = Table.from_records([{"n": 1}]), partial(Sort(by=["n"]).run, context=None), Limit(count=1).run
    assert (Plan(sort(limit(rows))).stops_early, Plan(limit(sort(rows))).stops_early) == (True, False)
