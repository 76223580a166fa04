"""What people write by mistake, or without thinking of us, neither loses items nor passes unnoticed."""

import asyncio
import functools
import sqlite3
import threading
from contextlib import closing
from dataclasses import dataclass

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from levada import Extractor, Filter, Flow, Loader, Transformer, nodes, step


class Keep(Loader):
    def start(self):
        self.items = []

    def load(self, item):
        self.items.append(item)


def loaded(chain, input=None):
    keep = Keep()
    Flow(chain >> keep).run(input).raise_for_status()
    return keep.items


def test_the_false_of_numpy_drops_an_item():
    assert loaded(nodes.filter(code=lambda item: np.int64(item) > 1), [1, 2]) == [2]


def test_an_async_method_under_a_plain_decorator_is_awaited():
    def decorated(method):
        return functools.wraps(method)(lambda *given: method(*given))

    class Next(Transformer):
        @decorated
        async def transform(self, item):
            return item + 1

    assert loaded(Next(), [1, 2]) == [2, 3]


def test_a_coroutine_that_a_filter_or_a_loader_returns_is_awaited():
    seen = []

    async def is_odd(item):
        seen.append(item)
        return item % 2 == 1

    Flow(nodes.filter(code=lambda item: is_odd(item)) >> nodes.loader(code=lambda item: is_odd(-item))).run([1, 2])

    assert seen == [1, -1, 2]


@pytest.mark.parametrize("kind", [Filter, Loader])
def test_a_filter_or_a_loader_that_yields_fails(kind):
    def method(self, item):
        yield item

    assert "yields" in Flow(type("Lazy", (kind,), {kind.method_name: method})()).run([1]).error.message


def test_an_extractor_may_be_frozen_and_have_a_field_named_start():
    @dataclass(frozen=True)
    class Range(Extractor):
        start: int = 1

        def extract(self):
            return range(self.start, 3)

    assert loaded(Range()) == [1, 2]


def test_an_extractor_that_needs_the_input_gets_null_too():
    assert loaded(nodes.extractor(code=lambda given: [given])) == [None]


def test_runs_that_share_an_extractor_keep_their_own_checkpoints():
    both_offered, starts = threading.Barrier(2, timeout=10), {}

    class Pages(Extractor):
        def extract(self, name):
            starts[name] = self.last_checkpoint
            if not self.last_checkpoint:
                self.checkpoint(name)
                both_offered.wait()
                yield 1
                raise OSError("dropped")

    flow = Flow(step(Pages()).options(retry={"attempts": 2, "delay": 0}) >> Keep())

    async def both():
        await asyncio.gather(flow.arun("a"), flow.arun("b"))

    asyncio.run(both())

    assert starts == {"a": "a", "b": "b"}


def test_settings_on_a_class_are_not_ignored_in_a_flow_file(stream):
    code = """
    class Apart(Transformer):
        bucket_size, run_in_main_process = 5, False
        def transform(self, item):
            return item
    """

    refused = stream({"a": ("transformer", "trigger", "Apart")}, code, [1])
    config = {"bucket_size": 7, "run_in_main_process": False}

    assert refused.error.message.endswith("bucket_size: 5, run_in_main_process: false")
    assert stream({"a": ("transformer", "trigger", "Apart", config)}, code, [1], output="{{ a }}").output == [1]


def test_what_came_before_a_tree_without_a_loader_is_on_disk_when_it_starts(home):
    def extract(_):
        with closing(sqlite3.connect(next(home.glob("*.db")))) as store:
            yield "\n".join(store.iterdump())

    token = nodes.set(values={"token": "{{ 'Q' * 40 }}"})
    (dump,) = Flow(token >> nodes.extractor(code=extract) >> nodes.noop()).run().raise_for_status().output

    assert "Q" * 40 in dump or "51" * 40 in dump


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_the_items_of_a_frame_are_its_records(frame, place):
    assert loaded(nodes.extractor(code=lambda: frame({"n": [1, 2]}), **place)) == [{"n": 1}, {"n": 2}]


@pytest.mark.parametrize("written", ["secret('KEY')", "encode(secret('KEY'))"])
def test_a_failed_item_shows_no_part_of_a_long_secret(written, monkeypatch):
    monkeypatch.setenv("LEVADA_SECRET_KEY", "private-" * 60)
    keyed = nodes.set(values={"key": f"{{{{ {written} }}}}"})

    message = Flow(keyed >> nodes.loader(code=lambda item: 1 / 0)).run().error.message

    assert "***" in message
    assert "private" not in message


def test_a_row_that_is_filled_anew_leaves_its_loop_as_it_was_given(place):
    def rows():
        row = {}
        for row["n"] in range(5):
            yield row

    run = Flow(nodes.extractor(code=rows, **place) >> nodes.noop()).run()

    assert run.output == [{"n": n} for n in range(5)]


def test_an_extractor_may_return_an_async_cursor():
    class Cursor:
        async def __aiter__(self):
            yield 1

    assert loaded(nodes.extractor(code=lambda: Cursor())) == [1]
