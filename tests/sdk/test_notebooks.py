"""Frames in and out, running loops, and drawings."""

import asyncio
import os
import signal
from xml.etree import ElementTree

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import levada
from levada import Flow, Invalid, nodes
from levada.sdk.engines import current_store
from levada.store.listing import newest_runs

COLUMNS = {"n": [1, 2, None], "word": ["a", "b", "c"]}


@pytest.mark.parametrize("make", [pa.table, pl.DataFrame, lambda columns: pd.DataFrame(columns).convert_dtypes()])
def test_a_frame_goes_in_at_any_depth_and_a_function_sees_its_rows(make):
    keep = nodes.data_filter(condition=lambda record, trigger: record["word"] != trigger["drop"])

    table = Flow("{{ trigger.in_it[0] }}" >> keep).run({"in_it": [make(COLUMNS)], "drop": "b"}).output

    assert table == [{"n": 1, "word": "a"}, {"n": None, "word": "c"}]


def test_a_table_comes_out_as_any_frame():
    table = levada.run_node("noop", {}, pa.table(COLUMNS)).outputs["out"]

    assert pa.table(table).to_pydict() == table.to_arrow().to_pydict() == COLUMNS
    assert pl.DataFrame(table).to_dict(as_series=False) == table.to_polars().to_dict(as_series=False) == COLUMNS
    assert table.to_pandas()["n"].astype(str).tolist()[:2] == ["1", "2"]


def test_a_pandas_index_is_a_column_only_if_it_is_data():
    frame, flow = pd.DataFrame({"n": [5, 6, 7, 8], "word": list("abcd")}), Flow(nodes.noop())

    assert list(flow.run(frame.iloc[[3, 0, 1]]).output[0]) == ["n", "word"]
    assert list(flow.run(frame.set_index("word")).output[0]) == ["word", "n"]


def test_a_frame_of_mixed_types_is_refused():
    with pytest.raises(Invalid, match="column mixed"):
        Flow(nodes.noop()).run(pd.DataFrame({"mixed": [1, "a"]}))


def test_changing_the_input_afterwards_changes_nothing():
    given = {"frame": pd.DataFrame({"n": [1]}), "rows": [{"n": 1}]}
    run = Flow(nodes.noop()).run(given)

    given["frame"].loc[0, "n"] = given["rows"][0]["n"] = 2

    assert run.output == {"frame": [{"n": 1}], "rows": [{"n": 1}]}


def test_an_interrupt_inside_a_running_loop_cancels_the_run():
    flow = Flow(nodes.wait(delay_seconds=lambda: os.kill(os.getpid(), signal.SIGINT) or 30))

    async def cell():
        with pytest.raises(KeyboardInterrupt):
            flow.run()

    loop = asyncio.new_event_loop()
    loop.run_until_complete(cell())
    loop.close()

    assert [row.status for row, _ in newest_runs(current_store(), 5)] == ["cancelled"]


def test_a_flow_and_a_run_draw_themselves_with_text_as_text():
    stop = nodes.stop_and_error("stop", error_message="<img src=x>").options(label="<i>&")
    flow = Flow(nodes.noop("start") >> stop, name="<script>")

    drawn, shown = (ElementTree.fromstring(each._repr_html_().replace("<br>", "")) for each in (flow, flow.run()))

    assert {"<script>", "start", "<i>&"} <= set(drawn.itertext())
    assert {"<script>", "succeeded", "failed", 'step "stop" failed: <img src=x>'} <= set(shown.itertext())
