"""What the vector nodes do whatever the store, and how embedded stores and servers fail."""

import json
import math
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from fcntl import LOCK_EX, flock

import pytest
from http_server import Reply, Server
from services.running import free_port
from vector_stores import Store, chunks, record

import levada
from levada.node import Table

WRITERS = {"chroma": "chroma_store", "qdrant": "qdrant_write"}


def store_at(provider, **place):
    return Store(WRITERS[provider], place | {"collection": "notes"}, place | {"provider": provider, "index": "notes"})


def server_at(provider, url, **login):
    return store_at(provider, **{"host" if provider == "chroma" else "url": url}, **login)


@pytest.fixture
def store(tmp_path):
    return store_at("qdrant", path=tmp_path / "vectors")


@pytest.fixture(params=WRITERS)
def provider(request):
    return request.param


@pytest.fixture
def embedded(provider, tmp_path):
    return store_at(provider, path=tmp_path / "vectors")


@pytest.mark.parametrize(
    ("row", "complaint"),
    [
        ({"id": "b"}, 'none of "embedding", "values", "vector"'),
        (record("b", values=[1, 0]), "only one can be its vector"),
        (record("b", embedding=[1, math.nan]), "has NaN"),
        (record("b", embedding=[1, 10**400]), "too large"),
        (record("b", embedding=[0, 0]), "all zeros"),
        (record("b", embedding=[1, True]), "only numbers"),
        (record("b", embedding=[1, 2, 3]), "those before it have 2"),
        (record(""), "not empty"),
        (record(1.5), "whole number"),
        (record("a"), 'the id "a", as row 1 does'),
        (record("b", text=3), "not text"),
        (record("b", metadata=[1]), "not an object"),
        (record("b", n=1, metadata={"n": 2}), "rename one"),
        (record("b", on=date(2027, 3, 1)), 'its "on" is a date'),
        (record("b", n=[math.inf]), 'a part of its "n" is inf'),
        (record("b", n=2**63), "cannot keep"),
        (record("b", levada_id="a"), 'start with "levada_"'),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_made(store, row, complaint):
    error = store.writing([record("a"), row]).error

    assert error.code == "invalid_data"
    assert "row 2" in error.message
    assert complaint in error.message
    assert store.searching().error.code == "not_found"


def test_a_record_larger_than_a_request_is_refused(store):
    assert store.writing([record("a", text="x" * 9_000_000)]).error.code == "limit_exceeded"


def test_no_rows_make_no_store(store, tmp_path):
    assert store.write([], replace_by="path") == {"rows": 0, "deleted": 0, "collection": "notes"}
    assert store.searching().error.code == "not_found"
    assert not (tmp_path / "vectors").exists()


def test_a_table_is_stored_as_its_list_is(store):
    store.write(Table.from_records(chunks("a.md", 3)), replace_by="path")
    from_table = store.search()
    store.write(chunks("a.md", 3), replace_by="path")

    assert store.search() == from_table
    assert store.ids() == ["a.md#0", "a.md#1", "a.md#2"]


def test_ids_made_from_different_fields_differ(store):
    store.write([record("a#b", part="c"), record("a", part="b#c")], id_from="id, part")

    assert store.ids() == ["a#b%23c", "a%23b#c"]


def test_chunks_that_share_their_documents_id_are_numbered(store):
    store.write([record(7), record(7)], replace_by="id")

    assert [(match["id"], match["metadata"]) for match in store.search()] == [("7#0", {"id": 7}), ("7#1", {"id": 7})]


def test_a_misspelt_replace_by_names_the_nearest_field(store):
    assert 'did you mean "path"?' in store.writing(chunks("a.md", 1), replace_by="paht").error.message


def searching(written_filter="{}", source="[1, 0]", more=""):
    config = f"provider: qdrant, path: vectors, index: notes, filter: {written_filter}, {more}"
    step = f'type: vector_search, from: "{{{{ {source} }}}}", config: {{{config}}}'
    return 'output: "{{ near }}"\nsteps: {near: {' + step + "}}"


@pytest.mark.parametrize(
    ("written", "given"),
    [
        ('{owner: "{{ trigger }}"}', {"$ne": "nobody"}),
        ('{owner: "{{ trigger }}"}', None),
        ('{owner: {$in: "{{ trigger }}"}}', [{"$ne": "nobody"}]),
        ('"{{ trigger }}"', {"owner": {"$ne": "nobody"}}),
        ('"{{ trigger }}"', {"$or": [{}]}),
    ],
)
def test_data_in_a_filter_is_never_an_operator(store, run_flow, written, given):
    store.write([record("a", owner="ana")])

    assert run_flow(searching(written), given).error.code == "invalid_data"


@pytest.mark.parametrize(
    ("written", "given"),
    [('{owner: "{{ trigger }}"}', "$ne"), ('{owner: {$in: "{{ trigger }}"}}', ["$ne"]), ('"{{ trigger }}"', {"n": 2})],
)
def test_data_in_a_filter_is_a_value(store, run_flow, written, given):
    store.write([record("a", owner="ana"), record("b", owner="$ne", n=2)])

    assert [match["id"] for match in run_flow(searching(written), given).output] == ["b"]


@pytest.mark.parametrize(
    ("flow", "complaint"),
    [
        (searching("{n: {$gtt: 1}}"), 'did you mean "$gt"?'),
        (searching("{n: {$gt: soon}}"), "needs a number"),
        (searching(more="namespace: a"), 'takes no "namespace"'),
        (searching(more="url: localhost"), 'exactly one of "path", "url"'),
    ],
)
def test_a_search_that_cannot_work_is_refused_before_the_run(write_flow, flow, complaint):
    with pytest.raises(levada.Invalid) as refusal:
        levada.load(write_flow(flow))

    assert complaint in str(refusal.value)


def test_a_search_takes_one_row_but_not_several_or_text(store, run_flow):
    store.write([record("a", n=1)])
    flow = searching(source="trigger", more="include_metadata: false")

    assert run_flow(flow, [{"embedding": [1, 0]}]).output == [{"id": "a", "score": 1, "text": None, "metadata": {}}]
    assert "a search takes one" in run_flow(flow, [{"embedding": [1, 0]}] * 2).error.message
    assert "local_embeddings" in run_flow(flow, "where?").error.message


def test_runs_take_turns_at_an_embedded_store(embedded):
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda count: embedded.write(chunks("a.md", count), replace_by="path", batch_size=1), [3, 4, 5]))

    texts = sorted(match["text"] for match in embedded.search())
    assert texts in [[chunk["text"] for chunk in chunks("a.md", count)] for count in (3, 4, 5)]


def test_a_wait_for_an_embedded_store_ends_with_the_steps_timeout(store, run_flow, tmp_path):
    store.write([record("a")])
    holder = os.open(tmp_path / "vectors", os.O_RDONLY)
    flock(holder, LOCK_EX)
    run = run_flow(searching().replace("type:", "timeout: 200ms, type:"))
    os.close(holder)

    assert run.error.code == "timeout"


KILLED_BEFORE_DELETING = """
import json, os, signal, sys
from vector_stores import Store, chunks
from levada.nodes.ai._vectors.ledger import Ledger

Ledger.stale = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
Store(*json.loads(sys.argv[1])).write(chunks("a.md", 3), replace_by="path", batch_size=2)
"""


def test_a_write_that_another_process_died_in_is_seen_and_then_mended(embedded):
    embedded.write(chunks("a.md", 5), replace_by="path")
    fields = json.dumps([embedded.writer, embedded.write_config, {}], default=str)
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    killed = subprocess.run([sys.executable, "-c", KILLED_BEFORE_DELETING, fields], env=environment, timeout=60)

    assert killed.returncode == -signal.SIGKILL
    assert sorted(match["text"] for match in embedded.search()) == ["0 of 3", "1 of 3", "2 of 3", "3 of 5", "4 of 5"]
    assert embedded.write(chunks("a.md", 3), replace_by="path")["deleted"] == 2
    assert embedded.ids() == ["a.md#0", "a.md#1", "a.md#2"]


def test_a_damaged_or_misplaced_store_fails_with_its_name(embedded, tmp_path):
    (tmp_path / "vectors").mkdir()
    for name in "meta.json", "chroma.sqlite3":
        (tmp_path / "vectors" / name).write_text("something else " * 99)

    assert 'collection "notes"' in embedded.searching().error.message
    assert embedded.writing([record("a")], path=tmp_path / "vectors/meta.json").error.code == "invalid_config"


FIRST_PATH = {
    "chroma": "/api/v2/tenants/default_tenant/databases/default_database/collections/notes",
    "qdrant": "/collections/notes/exists",
}


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (Reply(status=401), "auth"),
        (Reply(status=429, headers={"Retry-After": "1"}), "rate_limited"),
        (Reply(status=503), "upstream_error"),
        (Reply(body="<html>"), "upstream_error"),
        (Reply(delay=30), "timeout"),
    ],
    ids=["key", "busy", "down", "not-a-store", "silent"],
)
def test_a_servers_refusal_ends_the_step_after_one_request_with_the_key(provider, reply, code):
    with Server() as server:
        server.on(FIRST_PATH[provider], reply)
        run = server_at(provider, server.url, api_key_ref="k-123").writing(
            [record("a")], timeout=0.3 if reply.delay else 30
        )

    assert run.error.code == code
    assert [request.headers["X-Chroma-Token"] or request.headers["api-key"] for request in server.requests] == ["k-123"]


def test_an_empty_key_is_not_taken_for_none(provider):
    with Server() as server:
        run = server_at(provider, server.url, api_key_ref=" ").searching()

    assert (run.error.code, server.requests) == ("auth", [])


def test_a_server_that_is_not_there_is_said_to_be_out_of_reach(provider):
    assert "cannot reach" in server_at(provider, f"127.0.0.1:{free_port()}").searching().error.message


def test_a_qdrant_server_gets_batches_that_it_must_finish():
    def answer(result):
        return Reply({"result": result, "status": "ok", "time": 0})

    with Server() as server:
        server.on("/collections/notes/exists", answer({"exists": False}))
        server.on("/collections/notes", answer(True))
        server.on("/collections/notes/points", answer({"operation_id": 1, "status": "completed"}))
        server_at("qdrant", server.url).write([record(at, text="x" * 3_000_000) for at in range(3)])

    _, made, *batches = server.requests
    assert made.json["vectors"] == {"size": 2, "distance": "Cosine"}
    assert [[point["id"] for point in batch.json["points"]] for batch in batches] == [[0, 1], [2]]
    assert {batch.query["wait"][0] for batch in batches} == {"true"}
