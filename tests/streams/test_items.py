"""What becomes of items on their way through a tree."""

import os

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

PLACES = st.sampled_from([{}, {"run_in_main_process": False}, {"workers": 2, "bucket_size": 3}])
KINDS = {
    "transformer": ("def transform(n): return n * 3 + 1", lambda items: [n * 3 + 1 for n in items]),
    "filter": ("def filter(n): return n % 4 != 0", lambda items: [n for n in items if n % 4]),
    "debulker": ("def debulk(n): return range(n % 3)", lambda items: [m for n in items for m in range(n % 3)]),
}


@settings(derandomize=True, max_examples=25, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.integers(0, 60), st.lists(st.tuples(st.sampled_from(list(KINDS)), PLACES), max_size=3), st.integers(1, 7))
def test_results_and_order_are_the_same_wherever_steps_run(stream, count, chain, size):
    steps, last, items = {"s": ("extractor", "trigger", "numbers", {"bucket_size": 8})}, "s", list(range(count))
    for kind, place in chain:
        code, model = KINDS[kind]
        steps[f"{last}s"] = (kind, last, None, {"code": code, **place})
        last, items = f"{last}s", model(items)
    steps["bulks"] = ("bulker", last, None, {"size": size})

    run = stream(steps, input=count, output="{{ bulks }}")

    assert run.output == [items[start : start + size] for start in range(0, len(items), size)]


def test_a_filter_drops_only_for_none_and_false(stream):
    steps = {"kept": ("filter", "trigger", None, {"code": "def filter(item): return item"})}

    assert stream(steps, input=[0, None, "", False, [], 1], output="{{ kept }}").output == [0, "", [], 1]


def test_input_key_gives_a_part_which_only_a_transformer_passes_on(stream):
    code = """
    from types import SimpleNamespace
    def wrap(item): return SimpleNamespace(inner=item)
    def positive(n): return n > 0
    def same(part): return part
    """
    steps = {
        "kept": ("filter", "trigger", "positive", {"input_key": "n"}),
        "objects": ("transformer", "kept", "wrap"),
        "parts": ("transformer", "objects", "same", {"input_key": "inner"}),
    }

    assert stream(steps, code, [{"n": 0}, {"n": 2}], output="{{ parts }}").output == [{"n": 2}]


def test_a_branch_cannot_see_the_changes_of_another(stream, place):
    code = """
    def spoil(item):
        item["tags"].append("seen")
        return len(item["tags"])
    """
    steps = {
        "source": ("filter", "trigger", None, {"code": "def filter(item): return True"}),
        "a": ("transformer", "source", "spoil", place),
        "b": ("transformer", "source", "spoil"),
        "c": ("transformer", "source", "spoil"),
    }

    run = stream(steps, code, [{"tags": []}], output="{{ [a, b, c, source, trigger] }}")

    assert run.output == [[1], [1], [1], [{"tags": []}], [{"tags": []}]]


def test_workers_are_other_processes_and_share_the_items(stream):
    steps = {"pids": ("transformer", "trigger", "pid", {"workers": 2})}

    pids = set(stream(steps, "def pid(item): return os.getpid()", list(range(20)), output="{{ pids }}").output)

    assert len(pids - {os.getpid()}) == 2


def test_async_methods_share_one_event_loop(stream, place, recorded):
    code = """
    async def slowly():
        for n in range(3):
            await asyncio.sleep(0)
            yield n
    class Save(Loader):
        def __init__(self): self.seen = []
        async def start(self): self.loop = asyncio.get_running_loop()
        async def load(self, item): self.seen.append((item, asyncio.get_running_loop() is self.loop))
        async def finalize(self): record("saved", self.seen)
    """
    steps = {"n": ("extractor", None, "slowly", place), "save": ("loader", "n", "Save", place)}

    assert stream(steps, code, output="{{ save }}").output == {"rows": 3}
    assert recorded() == ["[(0, True), (1, True), (2, True)]"]


def test_a_slow_loader_holds_back_an_endless_extractor(stream, recorded):
    code = """
    class Endless(Extractor):
        def extract(self):
            for self.count in itertools.count(): yield self.count
        def finalize(self): record("extracted", self.count)
    def slow(item):
        time.sleep(0.001)
        assert item < 200
    """
    steps = {
        "n": ("extractor", None, "Endless", {"bucket_size": 10}),
        "save": ("loader", "n", "slow", {"run_in_main_process": False}),
    }

    assert stream(steps, code).error.step == "save"
    assert int(recorded("extracted")[0]) < 230


def test_tables_and_streams_feed_each_other(stream, tmp_path):
    (tmp_path / "in.csv").write_text("n\n" + "".join(f"{n}\n" for n in range(12_000)))
    steps = {
        "rows": ("file_reader", None, None, {"path": "in.csv"}),
        "twice": ("transformer", "rows", None, {"code": "def transform(row): return {'m': row['n'] * 2}"}),
        "out": ("file_writer", "twice", None, {"path": "out.csv"}),
    }

    assert stream(steps, output="{{ len(twice) }}").output == 12_000
    assert (tmp_path / "out.csv").read_text().split() == ["m", *(str(n * 2) for n in range(12_000))]


def test_a_chain_too_deep_for_one_loop_still_runs(stream):
    steps = {"s0": ("extractor", None, "numbers")}
    for at in range(40):
        steps[f"s{at + 1}"] = ("debulker", f"s{at}", None, {"code": "def debulk(n): return [n + 1]"})

    assert stream(steps, output="{{ s40 }}").output == list(range(40, 50))


@pytest.mark.parametrize(
    "code",
    [
        "def run(n): return -n",
        "def flip(n): return -n",
        "def sign(): return -1\ndef transform(n): return n * sign()",
        "from levada.streams import Transformer\nclass Flip(Transformer):\n  def transform(self, n): return -n",
    ],
)
def test_inline_code_is_a_function_or_a_class(stream, code):
    assert stream({"t": ("transformer", "trigger", None, {"code": code})}, input=[1], output="{{ t }}").output == [-1]
