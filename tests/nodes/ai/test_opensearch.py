import ssl
from uuid import uuid4

import pytest
import trustme
from http_server import Reply, Server
from services.opensearch import PASSWORD, USER
from services.opensearch import opensearch as server  # noqa: F401
from services.running import free_port
from vector_stores import Contract, Store, chunks, record

MAPPING = {"notes": {"mappings": {"properties": {"embedding": {"type": "knn_vector", "dimension": 2}}}}}


def store_at(hosts, index="notes"):
    place = {"hosts": hosts, "index": index, "username": USER, "password_ref": PASSWORD}
    return Store("opensearch_write", place, place | {"provider": "opensearch"})


@pytest.fixture
def opensearch(server):  # noqa: F811
    server.most_neighbours = 10_000
    server.script = lambda request: None
    return server


@pytest.fixture
def store(opensearch):
    return store_at(opensearch.url, uuid4().hex)


@pytest.fixture
def provision(opensearch, store):
    def create(metadata=None, **vector):
        fields = {
            "embedding": {"type": "knn_vector", "dimension": 2, **vector},
            "metadata": {"properties": metadata or {}},
        }
        body = {"settings": {"index.knn": True}, "mappings": {"properties": fields}}
        opensearch.call("PUT", f"/{store.write_config['index']}", body)

    return create


@pytest.fixture
def scripted():
    with Server() as scripted:
        scripted.on("/notes/_mapping", Reply(MAPPING))
        yield scripted


class TestOpensearch(Contract):
    pass


def test_a_field_has_no_fixed_type_and_numbers_compare_exactly(store):
    numbers = [-(2**63), -1e300, -2.5, -0.0, 1e-300, 1, 2.5, 2**53, 2**53 + 1, 2**63 - 1, 1e300]
    numbers.sort()
    others = [record("text", v="1"), record("yes", v=True), record("long", v="x" * 40_000), record("map", v={"v": 1})]
    store.write([record(f"{place:02}", v=number) for place, number in enumerate(numbers)] + others)

    assert [len(store.ids(filter={"v": {"$lt": number}})) for number in numbers] == list(range(len(numbers)))
    assert [store.ids(filter={"v": value}) for value in ("1", True, 0, "x" * 40_000)] == [
        ["text"],
        ["yes"],
        ["03"],
        ["long"],
    ]


def test_a_graph_that_gives_up_early_is_followed_by_an_exact_search(store, opensearch):
    store.write(chunks("a.md", 4) + chunks("b.md", 4), replace_by="path")
    opensearch.most_neighbours = 1

    assert store.ids(top_k=3, filter={"path": "b.md"}) == ["b.md#0", "b.md#1", "b.md#2"]


def test_stale_chunks_are_found_past_one_page(store):
    store.write(chunks("a.md", 5100), replace_by="path")

    assert store.write(chunks("a.md", 1), replace_by="path")["deleted"] == 5099


@pytest.mark.parametrize(("vector", "scores"), [({}, [-1, -5]), ({"space_type": "innerproduct"}, [4, 2])])
def test_an_index_made_elsewhere_keeps_its_space(store, provision, vector, scores):
    provision(**vector)
    store.write([record("a", embedding=[2, 0]), record("b", embedding=[4, 4])])

    assert [match["score"] for match in store.search()] == pytest.approx(scores)


def test_an_index_made_elsewhere_is_filtered_by_its_own_mapping(store, provision):
    provision({"year": {"type": "long"}})
    store.write([record("old", path="a b"), record("other", path="a", year=2020)], replace_by="path")
    store.write([record("new", path="a b", year=2024)], replace_by="path")

    assert store.ids(filter={"unknown": {"$ne": 1}}) == ["new", "other"]
    assert store.ids(filter={"year": {"$gt": 2020}}) == ["new"]


@pytest.mark.parametrize("mapped", [{"type": "text"}, {"type": "keyword", "ignore_above": 2}, {"type": "long"}])
def test_a_field_that_cannot_be_matched_exactly_is_refused(store, provision, mapped):
    provision({"path": mapped})

    assert 'cannot match "metadata.path" exactly' in store.searching(filter={"path": "a.md"}).error.message


def test_a_filter_on_a_field_that_is_stored_but_not_mapped_is_refused(scripted):
    scripted.on("/notes/_mapping", Reply({"notes": {"mappings": MAPPING["notes"]["mappings"] | {"dynamic": "false"}}}))

    assert "does not map it" in store_at(scripted.url).searching(filter={"owner": {"$ne": "me"}}).error.message


def test_a_record_that_the_server_refuses_fails_the_step(store, provision):
    provision({"year": {"type": "long"}})
    error = store.writing([record("a", year=1), record("b", year="soon"), record("c", year="late")]).error

    assert error.code == "invalid_data"
    assert 'the record "b" and 1 more' in error.message
    assert "metadata.year" in error.message


def test_what_is_missing_is_named(store, opensearch):
    assert store.searching().error.code == "not_found"
    assert "no k-NN plug-in" in store.writing([record("a")], hosts=opensearch.bare_url).error.message
    store.write([record("a")])
    assert 'did you mean "embedding"?' in store.searching(vector_field="embeding").error.message


def test_a_wrong_password_is_tried_once(store, opensearch):
    before = len(opensearch.requests)
    error = store.writing([record("a")], password_ref="not-this-one").error

    assert (error.code, len(opensearch.requests) - before) == ("auth", 1)


def test_another_host_takes_over_from_one_that_is_down(store, opensearch):
    hosts = f"127.0.0.1:{free_port()}, {opensearch.url}"

    assert store.write([record("a")], hosts=hosts)["rows"] == 1


def test_an_overloaded_server_is_left_to_the_steps_retry(scripted):
    item = {"index": {"_id": "a", "status": 429, "error": {"reason": "queue is full"}}}
    scripted.on("/notes/_bulk", Reply({"errors": True, "items": [item]}), Reply(status=503, body="down"))
    store = store_at(scripted.url)

    assert [store.writing([record("a")]).error.code for _ in range(2)] == ["rate_limited", "upstream_error"]
    assert scripted.paths.count("/notes/_bulk") == 2


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (Reply({"_shards": {"failed": 1}, "hits": {"hits": []}}), "upstream_error"),
        (Reply(body="<html>"), "upstream_error"),
        (Reply({}, delay=30), "timeout"),
    ],
    ids=["partial", "page", "silent"],
)
def test_a_search_without_a_whole_answer_fails(scripted, reply, code):
    scripted.on("/notes/_search", reply)

    assert store_at(scripted.url).searching(timeout=0.5 if reply.delay else 30).error.code == code


def test_the_login_does_not_follow_a_redirect(scripted):
    with Server() as other:
        other.on("/", Reply(status=401, body="Unauthorized"))
        scripted.on("/notes/_mapping", Reply(status=307, headers={"Location": f"{other.url}/"}))

        assert store_at(scripted.url).searching().error.code == "auth"
        assert [request.headers["Authorization"] for request in other.requests] == [None]


def test_a_certificate_is_verified(tmp_path):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with Server(tls) as secure:
        secure.on("/notes/_mapping", Reply({"error": {"type": "index_not_found_exception"}}, status=404))
        store = store_at(secure.url)

        assert '"ca_file"' in store.searching().error.message
        assert store.searching(ca_file=tmp_path / "ca.pem").error.code == "not_found"


@pytest.mark.parametrize(
    "config",
    [
        {"index": "*"},
        {"index": "_all"},
        {"index": "a,b"},
        {"index": ".."},
        {"password_ref": ""},
        {"use_ssl": True},
        {"hosts": "http://me:hidden@127.0.0.1"},
        {"hosts": "127.0.0.1:port"},
    ],
    ids=str,
)
def test_settings_that_could_misdirect_a_write_send_nothing(scripted, config):
    error = store_at(scripted.url).writing([record("a")], **config).error

    assert (error.code, scripted.paths) == ("invalid_config", [])
    assert "hidden" not in error.message
