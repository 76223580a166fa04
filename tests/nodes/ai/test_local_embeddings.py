import json
import math
import sys
from decimal import Decimal
from traceback import walk_stack

import pyarrow as pa
import pytest

import levada
from levada.nodes.ai._embedding.encoder import Encoder
from levada.nodes.ai._embedding.hub import fetch

FILLER = "The committee met on a Tuesday and discussed the usual matters. " * 40


def run(given, **config):
    return levada.run_node("local_embeddings", config, given)


def embedded(given, **config):
    result = run(given, **config)
    assert result.success, result.error
    return result.outputs["out"]


def closeness(a, b):
    return sum(x * y for x, y in zip(a, b, strict=True))


@pytest.fixture
def folder(tmp_path):
    """Makes a folder of the default model, with the given JSON files added or replaced."""
    source = fetch("Xenova/all-MiniLM-L6-v2", "main", "onnx/model.onnx")

    def make(files):
        for name in ("onnx", "tokenizer.json", "tokenizer_config.json", "config.json"):
            if name not in files:
                (tmp_path / name).symlink_to(source / name)
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(json.dumps(content))
        return str(tmp_path)

    return make


def test_vectors_are_those_that_the_makers_of_the_model_publish():
    weather, sun, stadium = embedded(
        ["The weather is lovely today.", "It's so sunny outside!", "He drove to the stadium."]
    )

    assert len(weather) == 384
    assert math.hypot(*weather) == pytest.approx(1)
    assert [closeness(weather, sun), closeness(weather, stadium)] == pytest.approx([0.6660, 0.1046], abs=1e-3)


def test_a_vector_does_not_depend_on_the_rows_beside_it():
    rows = embedded([{"text": "red kite", "n": 1}, {"text": FILLER[:300]}, {"text": "blue whale"}])

    assert [list(row) for row in rows] == [["text", "n", "embedding"], ["text", "embedding"], ["text", "embedding"]]
    assert rows[2]["embedding"] == pytest.approx(embedded("blue whale"), abs=1e-6)


def test_a_table_gives_what_a_list_does():
    rows = [{"embedding": "old", "title": str(n), "price": Decimal("1.50")} for n in range(260)]

    assert list(embedded(pa.Table.from_pylist(rows), text_field="title")) == embedded(rows, text_field="title")


def test_the_end_of_a_text_longer_than_the_window_counts():
    ending = "Penguins dive for krill under the Antarctic ice. " * 8
    question, without, with_it = embedded(["What do penguins eat?", FILLER, FILLER + ending])

    assert closeness(question, with_it) > closeness(question, without) + 0.1


def test_the_default_chunks_of_dense_text_are_all_embedded(run_flow):
    flow = """
        steps:
          chunks: {type: text_chunker, from: trigger}
          vectors: {type: local_embeddings, from: chunks}
        output: "{{ [len(row.embedding) for row in vectors] }}"
    """

    assert run_flow(flow, [{"text": "한글" * 500}, {"text": "1,2;" * 250}]).output == [384, 384]


def test_a_marker_in_a_text_is_only_text():
    marker, spaced = embedded(["a [SEP] b", "a [ SEP ] b"])

    assert marker == pytest.approx(spaced, abs=1e-6)


def test_a_prefix_goes_before_the_text():
    assert embedded("tides", prefix="query: ") == embedded("query: tides")


@pytest.mark.parametrize(
    ("given", "code", "words"),
    [
        ([{"text": "a"}, {"text": "word " * 5000}], "limit_exceeded", "row 2: it has 5,000 tokens"),
        ([{"text": "a"}, {"text": " "}], "invalid_data", "row 2: its text is blank"),
        (pa.table({"text": ["a", None]}), "invalid_data", "row 2: it has null"),
        (["a", 7], "invalid_data", "row 2"),
        ([{"texts": "a"}], "invalid_data", '"texts"'),
        (pa.table({"texts": ["a"]}), "invalid_data", '"texts"'),
        (b"%PDF", "invalid_data", "document_parser"),
    ],
)
def test_what_cannot_be_embedded_is_named(given, code, words):
    result = run(given)

    assert result.error_type == code
    assert words in result.error


@pytest.mark.parametrize("declared", [{"pooling_mode_cls_token": True}, {"pooling_mode": "cls"}])
def test_a_folder_is_pooled_as_its_files_say(folder, declared):
    path = folder({"1_Pooling/config.json": declared})

    assert embedded("tides", path=path) == embedded("tides", pooling="cls") != embedded("tides")


def test_a_folder_is_read_in_the_windows_that_its_files_say(folder):
    path = folder({"sentence_bert_config.json": {"max_seq_length": 5}})
    whole, *halves = embedded(["red fox blue sea", "red fox", "blue sea"], path=path, pooling="mean")

    assert closeness(whole, halves[0]) == pytest.approx(math.sqrt((1 + closeness(*halves)) / 2))


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({}, 'set "pooling"'),
        ({"modules.json": [{"type": "models.Dense", "path": "2_Dense"}]}, 'lacks: "Dense"'),
        ({"1_Pooling/config.json": {"pooling_mode_weightedmean_tokens": True}}, "weightedmean"),
        ({"config.json": []}, "config.json"),
        ({"tokenizer.json": {}}, "cannot be loaded"),
        ({"onnx": None}, 'has no "onnx/model.onnx"'),
    ],
)
def test_a_model_that_would_be_misread_is_refused(folder, files, words):
    assert words in run("tides", path=folder(files)).error


def test_a_folder_given_as_a_name_is_pointed_to_path():
    assert 'set "path"' in run("tides", model="./models/mini/").error


def test_data_cannot_choose_what_is_downloaded(run_flow):
    flow = 'steps: {v: {type: local_embeddings, from: trigger, config: {model: "{{ trigger.text }}"}}}'

    assert "must not come from the run's data" in run_flow(flow, {"text": "a/b"}).error.message


def test_a_timeout_stops_the_model(run_flow):
    flow = "steps: {vectors: {type: local_embeddings, from: trigger, timeout: 1s}}"

    assert run_flow(flow, [FILLER * 7] * 256).error.code == "timeout"
    at_work = {frame.f_code for top in sys._current_frames().values() for frame, _ in walk_stack(top)}
    assert Encoder.embed.__code__ not in at_work


def test_no_rows_need_no_model():
    assert embedded([], path="nowhere") == []
