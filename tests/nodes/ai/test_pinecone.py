import pytest
from http_server import Reply
from services.authorities import authority_file, one_authority  # noqa: F401
from services.pinecone import KEY, pinecone  # noqa: F401
from vector_stores import Contract, Store

import levada


@pytest.fixture
def index(pinecone, monkeypatch):  # noqa: F811
    monkeypatch.setenv("PINECONE_CONTROLLER_HOST", pinecone.url)
    return pinecone.create("notes", 2)


def write(rows, **config):
    return levada.run_node("pinecone_write", {"index": "notes", "api_key_ref": KEY} | config, rows)


def search(vector=(1, 0), **config):
    config = {"provider": "pinecone", "index": "notes", "api_key_ref": KEY} | config
    result = levada.run_node("vector_search", config, list(vector))
    assert result.success, result.error
    return result.outputs["out"]


def chunks(count, path="a.md", **fields):
    return [{"path": path, "values": [1, number], **fields} for number in range(count)]


class TestPinecone(Contract):
    @pytest.fixture
    def store(self, index):
        config = {"index": "notes", "api_key_ref": KEY}
        return Store("pinecone_write", config, config | {"provider": "pinecone"})


def test_namespaces_are_kept_apart(index):
    write([{"id": "a", "values": [1, 0]}], namespace="one")
    write([{"id": "b", "values": [1, 0]}])

    assert [match["id"] for match in search(namespace="one")] == ["a"]
    assert [match["id"] for match in search()] == ["b"]


def test_metadata_that_pinecone_cannot_hold_comes_back_as_it_was(index):
    metadata = {"n": 1, "whole": 2.0, "none": None, "deep": {"a": [1]}, "pages": [1, 2], "$ref": "x", "text": "y"}
    write([{"id": "a", "values": [1, 0], "text": "Hello", "metadata": metadata}])

    [match] = search(filter={"pages": 2, "text": "y", "whole": {"$gt": 1}})

    assert repr(sorted(match["metadata"].items())) == repr(sorted(metadata.items()))
    assert match["text"] == "Hello"
    assert search(filter={"pages": {"$ne": 2}}) == []


def test_text_in_the_metadata_is_where_other_tools_look_for_it(index):
    write([{"id": "a", "values": [1, 0], "metadata": {"text": "Hello", "page": 1}}])

    assert index.namespaces["__default__"]["a"]["metadata"] == {"text": "Hello", "page": 1}
    assert search()[0]["text"] == "Hello"


@pytest.mark.parametrize(
    ("metric", "scores"), [("cosine", [1, 0.6]), ("dotproduct", [6, 1]), ("euclidean", [0, -(89**0.5)])]
)
def test_a_higher_score_is_closer(pinecone, metric, scores):  # noqa: F811
    host = pinecone.create("notes", 2, metric).url
    write([{"id": "a", "values": [1, 0]}, {"id": "b", "values": [6, 8]}], host=host)

    assert [match["score"] for match in search(host=host)] == pytest.approx(scores)


@pytest.mark.parametrize(
    "rows",
    [chunks(1100), chunks(70, text="x" * 35_000), chunks(80, pages=list(range(900)))],
    ids=["count", "bytes", "bytes of terms"],
)
def test_batches_stay_within_the_limits(index, rows):
    result = write(rows, replace_by="path")

    assert result.success, result.error
    assert len(index.namespaces["__default__"]) == len(rows)


def test_replace_by_finds_chunks_over_many_pages_that_reads_do_not_show_yet(index):
    write(chunks(250) + chunks(1, "b.md"), replace_by="path")
    index.lag = 2

    assert write(chunks(1), replace_by="path").outputs["out"]["deleted"] == 249
    assert sorted(index.namespaces["__default__"]) == ["a.md#0", "b.md#0"]


@pytest.mark.parametrize(
    ("fields", "code", "words"),
    [
        ({"id": "é"}, "invalid_data", "ASCII"),
        ({"id": "x" * 513}, "invalid_data", "512"),
        ({"text": "é" * 21_000}, "limit_exceeded", "40,960"),
        ({"order": 2**53 + 1}, "invalid_data", "would round"),
    ],
    ids=["accent", "long id", "large metadata", "large number"],
)
def test_a_row_that_pinecone_would_refuse_or_change_writes_nothing(index, fields, code, words):
    result = write([{"id": "a", "values": [1, 0]}, {"id": "b", "values": [1, 0]} | fields], batch_size=1)

    assert (result.error_type, index.namespaces) == (code, {})
    assert "row 2" in result.error
    assert words in result.error


def test_a_vector_of_the_wrong_size_is_refused(index):
    assert "holds vectors of 2" in write([{"id": "a", "values": [1, 0, 0]}]).error


def test_a_missing_index_names_the_nearest(index):
    result = write(chunks(1, id="a"), index="ntoes")

    assert result.error_type == "not_found"
    assert 'did you mean "notes"' in result.error


def test_a_sparse_index_is_refused(pinecone):  # noqa: F811
    assert "sparse" in write(chunks(1, id="a"), host=pinecone.create("notes", None).url).error


@pytest.mark.parametrize("key", ["wrong-key", "", "wrong-key\nx"])
def test_a_bad_key_never_falls_back_to_the_environment(index, monkeypatch, key):
    monkeypatch.setenv("PINECONE_API_KEY", KEY)

    result = write(chunks(1, id="a"), api_key_ref=key)

    assert (result.error_type, index.namespaces) == ("auth", {})
    assert "wrong-key" not in result.error


@pytest.mark.parametrize(
    ("replies", "code"),
    [
        ([Reply(status=429, headers={"Retry-After": "0"})] * 4, "rate_limited"),
        ([Reply({"upsertedCount": 0})], "upstream_error"),
        ([Reply(body="<html>")], "upstream_error"),
        ([Reply(delay=30)], "timeout"),
    ],
    ids=["429", "short count", "not JSON", "silence"],
)
def test_a_bad_answer_fails_the_step(index, replies, code):
    index.first("/vectors/upsert", *replies)

    assert write(chunks(1, id="a"), timeout=0.5 if code == "timeout" else 30).error_type == code


def test_the_deadline_of_a_step_drops_its_request(index, run_flow):
    index.first("/vectors/upsert", Reply(delay=3600))

    run = run_flow(
        f"""
        steps:
          save:
            type: pinecone_write
            from: trigger
            timeout: 0.5
            config: {{index: notes, api_key_ref: {KEY}, timeout: 1h}}
        """,
        chunks(1, id="a"),
    )

    assert run.error.code == "timeout"
