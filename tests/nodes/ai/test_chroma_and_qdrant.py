from uuid import uuid4

import pytest
from services.chroma import chroma_host  # noqa: F401
from vector_stores import Contract, Store, chunks, record


class Own(Contract):
    """Where these two do more than every store must."""

    def test_any_json_is_kept_with_its_types(self, store):
        metadata = {"a.b": [1, 2.5], "big": 2**63 - 1, "deep": {"x": [None, {}]}, "none": None, "whole": 2.0}
        store.write([record("ação\0☂", text="", metadata=metadata)])
        (match,) = store.search(filter={"a.b": 1, "big": 2**63 - 1})

        assert (match["id"], match["text"], repr(match["metadata"])) == ("ação\0☂", "", repr(metadata))
        assert store.ids(filter={"big": 2**63 - 2}) == []

    def test_a_filter_tells_kinds_apart(self, store):
        store.write([record("text", v="1"), record("int", v=1), record("float", v=1.0), record("bool", v=True)])

        assert [store.ids(filter={"v": value}) for value in ("1", 1, True)] == [["text"], ["float", "int"], ["bool"]]
        assert store.ids(filter={"v": {"$in": [True, *range(2, 1001)]}}) == ["bool"]

    def test_a_missing_collection_names_the_nearest(self, store):
        store.write([record("a")])
        name = store.search_config["index"]
        error = store.searching(index=f"{name}s").error

        assert error.code == "not_found"
        assert f'did you mean "{name}"?' in error.message

    def test_a_name_that_is_a_path_is_refused(self, store):
        assert store.writing([record("a")], collection="../other").error.code == "invalid_config"


class TestEmbeddedChroma(Own):
    @pytest.fixture
    def store(self, tmp_path):
        place = {"path": tmp_path / "vectors"}
        return Store("chroma_store", place | {"collection": "notes"}, place | {"provider": "chroma", "index": "notes"})

    def test_stale_chunks_are_found_past_one_page(self, store):
        store.write(chunks("a.md", 650), replace_by="path")

        assert store.write(chunks("a.md", 1), replace_by="path")["deleted"] == 649
        assert store.ids() == ["a.md#0"]

    @pytest.mark.parametrize("field", ["#x", "$x", "chroma:x"])
    def test_a_field_that_it_would_drop_is_refused(self, store, field):
        assert f'"{field}"' in store.writing([record("a", metadata={field: 1})]).error.message

    @pytest.mark.parametrize(("space", "scores"), [("l2", [-1, -5]), ("ip", [4, 2])])
    def test_a_collection_made_elsewhere_keeps_its_metric(self, store, tmp_path, space, scores):
        import chromadb

        with chromadb.PersistentClient(tmp_path / "vectors", chromadb.Settings(anonymized_telemetry=False)) as client:
            made = client.create_collection("notes", configuration={"hnsw": {"space": space}}, embedding_function=None)
            made.add(["a", "b"], [[2, 0], [4, 4]])

        assert [match["score"] for match in store.search()] == pytest.approx(scores)


class TestChromaServer(Own):
    @pytest.fixture
    def store(self, chroma_host):  # noqa: F811
        place, name = {"host": chroma_host}, uuid4().hex
        return Store("chroma_store", place | {"collection": name}, place | {"provider": "chroma", "index": name})


class TestEmbeddedQdrant(Own):
    @pytest.fixture
    def store(self, tmp_path):
        place = {"path": tmp_path / "vectors"}
        return Store("qdrant_write", place | {"collection": "notes"}, place | {"provider": "qdrant", "index": "notes"})

    def test_a_collection_made_elsewhere_keeps_its_metric_names_and_ids(self, store, tmp_path):
        from qdrant_client import QdrantClient, models

        client = QdrantClient(path=str(tmp_path / "vectors"))
        client.create_collection("notes", {"dense": models.VectorParams(size=2, distance="Euclid")})
        client.upsert("notes", [models.PointStruct(id=at, vector={"dense": [2, 0]}) for at in (1, 2)])
        client.close()
        store.write([record(1, embedding=[4, 4])], vector_name="dense")

        assert [(match["id"], match["score"]) for match in store.search(vector_name="dense")] == [("2", -1), ("1", -5)]
        assert 'set "vector_name" to one of "dense"' in store.searching().error.message

    def test_metadata_cannot_take_the_place_of_the_text(self, store):
        assert 'a field "text"' in store.writing([record("a", text="x", metadata={"text": "y"})]).error.message
