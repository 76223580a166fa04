import subprocess
import sys

import grpc
import pytest
from services.authorities import authority_file, one_authority  # noqa: F401
from services.weaviate import KEY, weaviate  # noqa: F401
from vector_stores import Contract, Store

import levada
from levada.nodes.ai._vectors import weaviate as backend
from levada.nodes.ai._vectors.weaviate_client import addresses


@pytest.fixture
def server(weaviate):  # noqa: F811
    return weaviate


@pytest.fixture
def place(server):
    return {"url": server.url, "grpc_url": server.grpc_url, "api_key_ref": KEY}


@pytest.fixture
def write(place):
    return lambda rows, **config: levada.run_node("weaviate_insert", place | {"class_name": "Note"} | config, rows)


@pytest.fixture
def search(place):
    config = place | {"provider": "weaviate", "index": "Note"}
    return lambda **more: levada.run_node("vector_search", config | more, [1, 0])


def out(result):
    assert result.success, result.error
    return result.outputs["out"]


def ids(result):
    return [match["id"] for match in out(result)]


def chunks(count, path="a.md"):
    return [{"path": path, "vector": [1, number]} for number in range(count)]


def typed(**kinds):
    return [{"name": name, "dataType": [kind]} for name, kind in kinds.items()]


class TestWeaviate(Contract):
    @pytest.fixture
    def store(self, place):
        return Store(
            "weaviate_insert", place | {"class_name": "Note"}, place | {"provider": "weaviate", "index": "Note"}
        )


def test_plain_objects_become_properties(server, write):
    note = server.create("Note", properties=typed(words="int", author="object", at="date"))
    row = {"title": "Hi", "words": 3, "tags": ["a"], "author": {"name": "A"}, "at": "2026-01-02T03:04:05Z"}

    assert out(write([row, row]))["rows"] == 2
    assert [{field: stored[field] for field in row} for stored in note.objects.values()] == [row, row]


def test_an_object_property_gives_back_lists_of_any_kind(server, write, search):
    server.create("Note", properties=typed(author="object"))
    metadata = {"author": {"scores": [1, 2.5], "mixed": ["a", 1], "none": None}}
    out(write([{"id": "a", "vector": [1, 0], "metadata": metadata}]))

    assert out(search())[0]["metadata"] == metadata


def test_a_retry_does_not_insert_plain_objects_twice(server, place, run_flow):
    def fail_the_second(_):
        server.faults["BatchObjects"] = lambda context: context.abort(grpc.StatusCode.INTERNAL, "disk")

    server.faults["BatchObjects"] = fail_the_second
    config = place | {"class_name": "Note", "batch_size": 1}
    step = f"{{type: weaviate_insert, from: trigger, retry: {{attempts: 2, delay: 0}}, config: {config}}}"

    run = run_flow(f"steps: {{save: {step}}}", [{"n": 1}, {"n": 2}])

    assert (run.status, len(server.calls), len(server.collections["Note"].objects)) == ("succeeded", 4, 2)


def test_metadata_that_no_property_can_hold_comes_back_as_it_was(write, search):
    metadata = {"n": 1, "whole": 2.0, "none": None, "deep": {"a": [1]}, "mixed": [1, "a"], "Page-No": 7, "id": "x"}
    metadata |= {"numbers": [1, 2.5], "empty": [], "text": "y"}
    out(write([{"id": "a", "vector": [1, 0], "text": "Hello", "metadata": metadata}]))

    [match] = out(search(filter={"mixed": 1, "id": "x", "Page-No": {"$gt": 6}}))

    assert repr(sorted(match["metadata"].items())) == repr(sorted(metadata.items()))
    assert (match["id"], match["text"]) == ("a", "Hello")


@pytest.mark.parametrize("is_made", [False, True], ids=["whole text", "words"])
@pytest.mark.parametrize(
    ("filter", "found"),
    [
        ({"path": "a.md"}, "c"),
        ({"path": {"$ne": "a.md"}}, "ab"),
        ({"path": {"$nin": ["a.md", "old/a.md", "A.md"]}}, "de"),
        ({"page": {"$gt": 1.5, "$lte": 3.5}}, "cd"),
        ({"page": {"$in": [0.5, 4, "1"]}}, "e"),
        ({"unknown": 1}, ""),
        ({"unknown": {"$ne": 1}}, "ab"),
    ],
)
def test_filters_are_exact_however_text_is_tokenized(server, write, search, is_made, filter, found):
    if is_made:
        server.create("Note", properties=typed(path="text", page="int"))
    paths = enumerate(["old/a.md", "A.md", "a.md", " a.md", None])
    out(write([{"id": "abcde"[n], "vector": [1, n], "path": path, "page": n} for n, path in paths]))

    assert ids(search(filter=filter, top_k=2)) == list(found)


def test_replace_by_spares_a_document_whose_name_has_the_same_words(server, write, search):
    server.create("Note", properties=typed(path="text"))
    out(write(chunks(3) + chunks(1, "old/a.md"), replace_by="path"))

    assert out(write(chunks(1), replace_by="path"))["deleted"] == 2
    assert ids(search()) == ["a.md#0", "old/a.md#0"]


def test_replace_by_goes_past_the_most_results_of_a_query(server, write, monkeypatch):
    server.most_results = 600
    monkeypatch.setattr(backend, "_MOST_RESULTS", 600)
    out(write(chunks(700) + chunks(1, "b.md"), replace_by="path"))

    assert out(write(chunks(1), replace_by="path"))["deleted"] == 699
    assert len(server.collections["Note"].objects) == 2


def test_a_search_that_cannot_be_exact_fails(server, write, search, monkeypatch):
    monkeypatch.setattr(backend, "_MOST_RESULTS", 8)
    server.create("Note", properties=typed(path="text"))
    out(write(chunks(9), replace_by="path"))

    assert search(filter={"path": {"$ne": "a.md"}}).error_type == "limit_exceeded"


@pytest.mark.parametrize(("metric", "scores"), [("cosine", [1, 0.6]), ("dot", [6, 1]), ("l2-squared", [0, -(89**0.5)])])
def test_a_higher_score_is_closer(server, write, search, metric, scores):
    server.create("Note", vectorIndexConfig={"distance": metric})
    out(write([{"id": "a", "vector": [1, 0]}, {"id": "b", "vector": [6, 8]}]))

    assert [match["score"] for match in out(search())] == pytest.approx(scores)


def test_one_of_several_vectors_must_be_named(server, write, search):
    server.create("Note", vectorConfig={name: {"vectorizer": {"none": {}}} for name in ("title", "body")})
    rows = [{"id": "a", "vector": [1, 0]}]

    assert '"vector_name"' in write(rows).error
    assert 'did you mean "body"' in write(rows, vector_name="bdy").error
    out(write(rows, vector_name="body"))
    assert (ids(search(vector_name="body")), ids(search(vector_name="title"))) == (["a"], [])


def test_tenants_are_kept_apart(write, search):
    for tenant in "ab":
        out(write([{"id": tenant, "vector": [1, 0]}], tenant=tenant))

    assert ids(search(tenant="b")) == ["b"]
    assert "has tenants" in search().error
    assert search(tenant="c").error_type == "not_found"


@pytest.mark.parametrize("value", ["many", 1.5, [1], 2**53 + 1])
def test_a_value_that_its_property_cannot_hold_writes_nothing(server, write, value):
    note = server.create("Note", properties=typed(words="int"))

    result = write([{"words": 1}, {"words": value}], batch_size=1)

    assert (result.error_type, note.objects) == ("invalid_data", {})
    assert "row 2" in result.error
    assert '"words"' in result.error


def test_a_vector_of_the_wrong_size_is_refused(write):
    out(write([{"id": "a", "vector": [1, 0]}]))

    assert "holds vectors of 2" in write([{"id": "b", "vector": [1, 0, 0]}]).error


def test_an_object_refused_within_a_successful_batch_fails_the_step(server, write, capfd):
    note = server.create("Note", properties=typed(n="number"))
    server.faults["BatchObjects"] = lambda _: note.properties["n"].update(dataType=["int"])

    result = write([{"id": "a", "n": 1}, {"id": "b", "n": 1.5}])

    assert result.error_type == "invalid_data"
    assert 'refused the record "b"' in result.error
    assert capfd.readouterr().err == ""


def test_a_property_that_another_run_adds_meanwhile_is_used(server, write):
    note = server.create("Note")
    added = {"name": "path", "dataType": ["text"], "tokenization": "field"}
    server.faults["Search"] = lambda _: note.add(added)

    assert out(write(chunks(1), replace_by="path"))["rows"] == 1
    assert note.properties["levada_id"]["tokenization"] == "field"


@pytest.mark.parametrize(
    ("status", "code"),
    [("UNAUTHENTICATED", "auth"), ("PERMISSION_DENIED", "auth"), ("RESOURCE_EXHAUSTED", "rate_limited")],
)
def test_a_grpc_status_gives_a_shared_code(server, write, status, code):
    server.faults["BatchObjects"] = lambda context: context.abort(grpc.StatusCode[status], "no")

    assert write([{"n": 1}]).error_type == code


def test_the_timeout_ends_the_retries_of_the_client(server, write):
    server.grpc.stop(0).wait()

    assert write([{"n": 1}], timeout=0.5).error_type == "timeout"


@pytest.mark.parametrize("key", ["wrong-key", ""])
def test_a_bad_key_never_falls_back_to_none(server, write, key):
    server.key = None

    assert (write([{"n": 1}], api_key_ref=key).error_type, server.collections) == ("auth", {})
    assert out(write([{"n": 1}], api_key_ref=None))["rows"] == 1


def test_a_missing_collection_names_the_nearest(server, search):
    server.create("Notes")

    result = search()

    assert result.error_type == "not_found"
    assert 'did you mean "Notes"' in result.error


@pytest.mark.parametrize(
    "config", [{"class_name": "../meta"}, {"url": "ftp://127.0.0.1"}, {"url": "http://u:p@127.0.0.1"}]
)
def test_a_bad_name_or_address_sends_nothing(server, write, config):
    assert (write([{"n": 1}], **config).error_type, server.requests) == ("invalid_config", [])


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("http://localhost:8080", ("localhost", 50051, False)),
        ("https://x.c0.gcp.weaviate.cloud", ("grpc-x.c0.gcp.weaviate.cloud", 443, True)),
        ("x.weaviate.network", ("x.grpc.weaviate.network", 443, True)),
    ],
)
def test_the_grpc_address_follows_from_the_url(url, expected):
    found = addresses(url, None, has_key=True).grpc

    assert (found.host, found.port, found.secure) == expected


def test_loading_the_client_turns_on_no_warnings():
    code = f"import warnings, {backend.__name__}; warnings.warn('hidden by default', ResourceWarning)"

    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stderr == ""
