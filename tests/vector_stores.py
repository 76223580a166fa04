"""What every vector store must do. A store joins with a subclass of `Contract` that has a fixture `store`."""

from dataclasses import dataclass
from pathlib import Path

import pytest

import levada


@dataclass
class Store:
    """An empty collection, for vectors of two numbers."""

    writer: str
    write_config: dict
    search_config: dict

    def writing(self, rows, **config):
        return run_step(self.writer, self.write_config | config, rows)

    def searching(self, vector=(1, 0), **config):
        return run_step("vector_search", self.search_config | {"top_k": 1000} | config, list(vector))

    def write(self, rows, **config):
        return output_of(self.writing(rows, **config))

    def search(self, vector=(1, 0), **config):
        return output_of(self.searching(vector, **config))

    def ids(self, **config):
        return sorted(match["id"] for match in self.search(**config))


def run_step(kind, config, given):
    config = {name: str(value) if isinstance(value, Path) else value for name, value in config.items()}
    return levada.Flow(getattr(levada.nodes, kind)(**config)).run(given)


def output_of(run):
    assert run.status == "succeeded", run.error
    return run.output


def record(name, **fields):
    return {"id": name, "embedding": [1, 0]} | fields


def chunks(path, count):
    return [{"path": path, "text": f"{at} of {count}", "embedding": [1, at / count]} for at in range(count)]


_FILTERED = [
    record("a", lang="en", year=2019, price=1.5, open=True, tags=["oak", "pine"]),
    record("b", lang="pt", year=2021, price=1, open=False, tags=["pine"]),
    record("c", lang='x\' OR "1"=1 --', year=2024, price=2.0),
    record("d"),
]
_FILTERS = [
    ({"lang": "en"}, "a"),
    ({"lang": 'x\' OR "1"=1 --'}, "c"),
    ({"lang": {"$ne": "en"}}, "bcd"),
    ({"lang": {"$in": ["en", "pt"]}}, "ab"),
    ({"lang": {"$nin": ["en", "pt"]}}, "cd"),
    ({"lang": {"$in": []}}, ""),
    ({"lang": {"$nin": []}}, "abcd"),
    ({"year": {"$gt": 2019, "$lte": 2021}}, "b"),
    ({"price": 1.5}, "a"),
    ({"price": 2}, "c"),
    ({"price": {"$ne": 1.5}}, "bcd"),
    ({"price": {"$gte": 1.5}}, "ac"),
    ({"price": {"$lt": 1.5}}, "b"),
    ({"open": False}, "b"),
    ({"tags": "pine"}, "ab"),
    ({"tags": {"$ne": "oak"}}, "bcd"),
    ({"$or": [{"lang": "en"}, {"year": {"$gt": 2020}, "open": False}]}, "ab"),
]


class Contract:
    def test_matches_come_closest_first_scored_by_cosine(self, store):
        store.write(
            [
                {"id": "east", "embedding": [2, 0], "text": "E", "metadata": {"n": 1}},
                {"id": "west", "values": [-1, 0], "document": "W"},
                {"id": "between", "vector": [3, 4], "n": 2},
            ]
        )

        assert store.search([5, 0]) == [
            {"id": "east", "score": pytest.approx(1, abs=1e-3), "text": "E", "metadata": {"n": 1}},
            {"id": "between", "score": pytest.approx(0.6, abs=1e-3), "text": None, "metadata": {"n": 2}},
            {"id": "west", "score": pytest.approx(-1, abs=1e-3), "text": "W", "metadata": {}},
        ]
        assert store.ids(top_k=1) == ["east"]

    def test_an_upsert_leaves_nothing_of_the_old_record(self, store):
        store.write([record("a", text="old", colour="red", size=1.5, tags=["x"])])
        store.write([record("a", size=2.5)])

        assert [(match["text"], match["metadata"]) for match in store.search()] == [(None, {"size": 2.5})]

    def test_an_id_comes_back_as_it_was_written(self, store):
        uuid = "0b9cf8a2-3c1e-4e0f-8d55-6a7b8c9d0e1f"
        ids = ["docs/a b.md#3", "007", "7", "-1", uuid, uuid.upper(), uuid.replace("-", ""), 'it\'s "so"']
        store.write([record(name) for name in [*ids, 12]])

        assert store.ids() == sorted([*ids, "12"])

    @pytest.mark.parametrize(
        "metadata",
        [
            {"name": "água ☂", "blank": "", "count": 3, "share": 0.9999999999999999, "open": True, "tags": ["a"]},
            {"none": None, "empty": [], "mixed": [1, "a", None], "nested": {"a": {"b": [1.5]}}},
            {"large": 2**63 - 1, "whole": 2.0, "numbers": [1, 2.5]},
            {"a.b": 1, "with space": 2, "Upper": 3},
        ],
        ids=["plain", "structures", "numbers", "names"],
    )
    def test_metadata_comes_back_as_it_went_in_or_is_refused(self, store, metadata):
        run = store.writing([record("a", metadata=metadata)])

        if run.error:
            assert run.error.code == "invalid_data"
            assert "row 1" in run.error.message
        else:
            assert store.search()[0]["metadata"] == metadata

    def test_filters_mean_the_same(self, store):
        store.write(_FILTERED)

        assert [(where, "".join(store.ids(filter=where))) for where, _ in _FILTERS] == _FILTERS

    def test_a_shorter_document_leaves_only_its_new_chunks(self, store):
        store.write(chunks("a.md", 7) + chunks("a.md copy", 2), replace_by="path", batch_size=2)
        outcome = store.write(chunks("a.md", 3), replace_by="path", batch_size=2)

        assert (outcome["rows"], outcome["deleted"]) == (3, 4)
        assert sorted(match["text"] for match in store.search()) == ["0 of 2", "0 of 3", "1 of 2", "1 of 3", "2 of 3"]

    def test_chunks_are_replaced_whatever_their_ids(self, store):
        store.write([record("old", doc=1), record(5, doc=1), record("other", doc=2)])
        store.write([record("new", doc=1)], replace_by="doc")

        assert store.ids() == ["new", "other"]

    def test_a_bad_row_changes_nothing(self, store):
        store.write([record("a")])
        run = store.writing([record("b"), record("c"), {"embedding": [1, 0]}], batch_size=1)

        assert 'row 3: it has no "id"' in run.error.message
        assert store.ids() == ["a"]

    def test_a_vector_of_another_size_is_refused(self, store):
        store.write([record("a")])

        for run in store.writing([record("b", embedding=[1, 2, 3])]), store.searching([1, 2, 3]):
            assert run.error.code == "invalid_data"
            assert "has 3 numbers" in run.error.message
