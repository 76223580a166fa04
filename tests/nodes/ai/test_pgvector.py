from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import psycopg
import pytest
from processes import eventually
from services.pgvector import pgvector as server  # noqa: F401
from vector_stores import Contract, Store, chunks, record

COLUMNS = "id text PRIMARY KEY, embedding vector(2), metadata jsonb"


@pytest.fixture
def pgvector(server):  # noqa: F811
    return server


@pytest.fixture
def table():
    return f"t{uuid4().hex}"


@pytest.fixture
def store(pgvector, table):
    place = {"connection_ref": pgvector.url()}
    return Store("pgvector_write", place | {"table": table}, place | {"provider": "pgvector", "index": table})


class TestPgvector(Contract):
    pass


def test_a_new_table_is_indexed_for_searches_and_filters(store, pgvector, table):
    store.write([record("a")])
    made = str(pgvector.execute(f"SELECT indexdef FROM pg_indexes WHERE tablename = '{table}'"))

    assert "hnsw (embedding vector_cosine_ops)" in made
    assert "gin (metadata jsonb_path_ops)" in made


def test_vectors_too_long_for_an_index_are_searched_without_one(store):
    store.write([record("a", embedding=[1] * 3072)])

    assert store.search([1] * 3072)[0]["score"] == pytest.approx(1)


@pytest.mark.parametrize(("method", "options"), [("hnsw", "m = 4, ef_construction = 8"), ("ivfflat", "lists = 9")])
def test_an_approximate_index_never_gives_too_few_rows(store, pgvector, table, method, options):
    pgvector.execute(
        f"CREATE TABLE {table} ({COLUMNS}); INSERT INTO {table}"
        " SELECT n, ARRAY[n, 0], jsonb_build_object('n', n) FROM generate_series(1, 1200) n;"
        f"CREATE INDEX ON {table} USING {method} (embedding vector_l2_ops) WITH ({options})"
    )
    eager = f"{pgvector.url()}&options=-cenable_seqscan%3Doff%20-chnsw.max_scan_tuples%3D50"

    assert store.ids(connection_ref=eager, top_k=3, filter={"n": {"$gt": 1197}}) == ["1198", "1199", "1200"]
    assert len(store.ids(connection_ref=eager, top_k=1100)) == 1100


@pytest.mark.parametrize(
    ("kind", "metric", "scores"), [("vector", "l2", [-1, -5]), ("halfvec", "ip", [4, 2]), ("vector", "l1", [-1, -7])]
)
def test_a_table_made_elsewhere_is_scored_by_its_index(store, pgvector, table, kind, metric, scores):
    pgvector.execute(
        f"CREATE TABLE {table} (id text PRIMARY KEY, embedding {kind}(2));"
        f"CREATE INDEX ON {table} USING hnsw (embedding {kind}_{metric}_ops)"
    )
    store.write([record("a", embedding=[2, 0]), record("b", embedding=[4, 4])])

    assert [match["score"] for match in store.search()] == pytest.approx(scores)


def test_names_are_quoted_and_other_columns_are_kept(store, pgvector):
    name = '"Odd; schema"."a.b %s"'
    pgvector.execute(
        f'CREATE SCHEMA "Odd; schema"; CREATE TABLE {name} ("K$1" bigint UNIQUE, "v""" vector, m json, seen int);'
        f"INSERT INTO {name} VALUES (7, '[0,1]', NULL, 3), (8, NULL, NULL, 4), (9, '[0,0]', NULL, 5)"
    )
    columns = {"id_column": "K$1", "vector_column": 'v"', "metadata_column": "m"}
    store.write([record(7, doc="x"), record(6, doc="x")], table=name, **columns)
    store.write([record(7, doc="x")], table=name, replace_by="doc", **columns)

    assert store.search(index=name, **columns) == [{"id": "7", "score": 1, "text": None, "metadata": {"doc": "x"}}]
    assert pgvector.execute(f"SELECT seen FROM {name} ORDER BY 1") == [(3,), (4,), (5,)]


@pytest.mark.parametrize(
    ("columns", "row", "told"),
    [
        (COLUMNS, record("a", text="lost"), 'has no column "text"'),
        ("id text PRIMARY KEY, embedding vector", record("a", n=1), 'has no column "metadata"'),
        ("id text PRIMARY KEY, embeding vector", record("a"), 'did you mean "embeding"?'),
        ("id text PRIMARY KEY, embedding real[]", record("a"), '"vector_column" needs'),
        ("id text, embedding vector", record("a"), "must be unique"),
        ("id int PRIMARY KEY, embedding vector", record("007"), "needs a whole number"),
        ("id uuid PRIMARY KEY, embedding vector", record("A" * 32), "needs a UUID"),
        ("id varchar(2) PRIMARY KEY, embedding vector", record("abc"), "too long"),
        (COLUMNS, record("a", deep={"x": ["\0"]}), "NUL"),
    ],
)
def test_what_a_table_cannot_keep_is_refused(store, pgvector, table, columns, row, told):
    pgvector.execute(f"CREATE TABLE {table} ({columns})")

    assert told in store.writing([row]).error.message


def test_a_write_that_fails_late_leaves_nothing(store, pgvector, table):
    pgvector.execute(f"CREATE TABLE {table} ({COLUMNS}, CHECK (id <> 'b'))")

    assert store.writing([record("a"), record("b")], batch_size=1).error.code == "invalid_data"
    assert store.ids() == []


def test_an_unchanged_record_is_not_written_again(store, pgvector, table):
    store.write([record("a", n=1), record("b", n=1)])
    store.write([record("a", n=1), record("b", n=1, embedding=[1, 1])])

    assert pgvector.execute(f"SELECT count(DISTINCT xmin::text) FROM {table}") == [(2,)]


def test_without_upsert_a_write_may_be_repeated_but_changes_no_record(store):
    store.write([record("a", n=1)], upsert=False)
    store.write([record("a", n=1), record("b")], upsert=False)

    assert 'the id "a"' in store.writing([record("c"), record("a", n=2)], upsert=False).error.message
    assert store.ids() == ["a", "b"]


def test_first_writes_at_once_share_one_table_and_one_extension(store, pgvector, table):
    pgvector.execute(f"CREATE DATABASE {table}")
    with ThreadPoolExecutor() as pool:
        list(
            pool.map(
                lambda path: store.write(chunks(path, 2), replace_by="path", connection_ref=pgvector.url(table)), "abc"
            )
        )

    assert len(store.ids(connection_ref=pgvector.url(table))) == 6


def test_the_extension_need_not_be_on_the_search_path(store, pgvector, table):
    pgvector.execute(f"CREATE SCHEMA {table}")
    apart = f"{pgvector.url()}&options=-csearch_path%3D{table}"
    for _ in range(2):
        store.write([record("a")], connection_ref=apart)

    assert store.ids(connection_ref=apart) == ["a"]


def test_a_wrong_password_fails_and_is_not_shown(store, pgvector):
    error = store.writing([record("a")], connection_ref=pgvector.url(login="levada:not-this-one")).error

    assert error.code == "auth"
    assert "not-this-one" not in error.message


def test_a_missing_table_is_not_found(store):
    assert store.searching().error.code == "not_found"


def test_timeouts_stop_the_servers_work(store, pgvector, table, run_flow):
    store.write([record("a")])
    step = {"type": "pgvector_write", "from": "trigger", "config": store.write_config, "timeout": 0.3}
    with psycopg.connect(pgvector.url()) as holder:
        holder.execute(f"LOCK {table}")

        assert store.searching(timeout=0.1).error.code == "timeout"
        assert run_flow(f"steps: {{save: {step}}}", [record("b")]).error.code == "timeout"
        assert eventually(lambda: not pgvector.execute("SELECT pid FROM pg_locks WHERE NOT granted"))
    assert store.ids() == ["a"]
