"""A real OpenSearch for the tests. It has no k-NN or security plug-in, so a server in front stands in for those."""

import json
import math
import shutil
import tempfile
from base64 import b64encode
from contextlib import contextmanager
from dataclasses import replace
from http.client import HTTPMessage
from os import geteuid
from pathlib import Path

import pytest
from http_server import Reply, Request
from processes import eventually
from services.front import Front
from services.running import INSTALLED, free_port, needs, running

USER, PASSWORD = "indexer", "pä55:word"
KNN_KEYS = {"vector", "k", "min_score", "max_distance", "filter", "boost", "method_parameters", "rescore"}
DISTANCES = {
    "l2": math.dist,
    "innerproduct": lambda one, other: -sum(a * b for a, b in zip(one, other, strict=True)),
    "cosinesimil": lambda one, other: DISTANCES["innerproduct"](one, other) / math.hypot(*one) / math.hypot(*other),
}


class Plugins(Front):
    """Asks for a password, and answers k-NN requests as the API describes them. Filters run on the real server."""

    def __init__(self, port):
        super().__init__(port)
        self.bare_url = f"http://127.0.0.1:{port}"
        self.most_neighbours = 10_000
        """What an approximate search gives before it gives up."""
        self._vectors = {}

    def call(self, method, target, body=None):
        """As another client would."""
        headers = HTTPMessage()
        headers["Authorization"] = _LOGIN
        headers["Content-Type"] = "application/json"
        reply = self.pass_on(Request(method, target, headers, b"" if body is None else json.dumps(body).encode()))
        assert reply.status < 300, reply
        return _json(reply)

    def pass_on(self, request):
        if request.headers["Authorization"] != _LOGIN:
            return Reply(status=401, body="Unauthorized")
        del request.headers["Content-Length"]
        index, _, action = request.path[1:].partition("/")
        if request.method == "PUT" and not action:
            return self._create(index, request)
        if action == "_search" and request.body and request.json["query"].keys() & {"knn", "script_score"}:
            return self._nearest(index, request)
        reply = super().pass_on(request)
        if action == "_mapping" and reply.status == 200:
            reply = Reply(_json(reply))
            for name, found in reply.json.items():
                found["mappings"].setdefault("properties", {}).update(self._vectors.get(name, {}))
        return reply

    def _send(self, request, body):
        return super().pass_on(replace(request, body=json.dumps(body).encode()))

    def _create(self, index, request):
        body = request.json
        fields = body["mappings"]["properties"]
        vectors = {name: field for name, field in fields.items() if field.get("type") == "knn_vector"}
        assert body.get("settings", {}).pop("index.knn", False) == bool(vectors)
        assert all(1 <= field["dimension"] <= 16_000 for field in vectors.values())
        fields.update({name: {"type": "float", "index": False} for name in vectors})
        self._vectors.setdefault(index, vectors)
        return self._send(request, body)

    def _nearest(self, index, request):
        body = request.json
        if knn := body["query"].get("knn"):
            [(field, asked)] = knn.items()
            assert asked.keys() <= KNN_KEYS
            assert 1 <= asked["k"] <= 10_000
            vector, most = asked["vector"], min(asked["k"], self.most_neighbours)
            passes = {"bool": {"filter": [{"exists": {"field": field}}, asked.get("filter", {"match_all": {}})]}}
            mapped = self._vectors[index][field]
            space = mapped.get("space_type") or mapped.get("method", {}).get("space_type", "l2")
        else:
            passes, script = body["query"]["script_score"]["query"], body["query"]["script_score"]["script"]
            assert (script["lang"], script["source"]) == ("knn", "knn_score")
            field, vector, space = (script["params"][name] for name in ("field", "query_value", "space_type"))
            most = body["size"]
        reply = self._send(request, body | {"query": passes, "size": 10_000})
        if reply.status != 200:
            return reply
        found = _json(reply)
        ranked = sorted(found["hits"]["hits"], key=lambda hit: DISTANCES[space](vector, hit["_source"][field]))
        found["hits"]["hits"] = ranked[: min(most, body["size"])]
        return Reply(found)


_LOGIN = f"Basic {b64encode(f'{USER}:{PASSWORD}'.encode()).decode()}"


def _json(reply):
    return reply.json if reply.body is None else json.loads(reply.body)


@contextmanager
def running_opensearch():
    installed = INSTALLED / "opensearch/env/libexec/opensearch"
    needs(installed.exists(), "OpenSearch")
    java, port = needs(shutil.which("java"), "Java"), free_port()
    # It refuses to run as root, and another user may have no way into the checkout. Few modules make a quick start.
    owner = "nobody" if geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="opensearch-") as home:
        for part in ("lib", "config", "modules/transport-netty4"):
            shutil.copytree(installed / part, Path(home, part))
        for part in ("plugins", "bin"):
            Path(home, part).mkdir()
        if owner:
            for path in (home, *Path(home).rglob("*")):
                shutil.chown(path, owner)
        command = [
            *(java, "-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"),
            *("-Djava.security.manager=allow", "-Dlog4j2.disable.jmx=true", "-Dopensearch.distribution.type=tar"),
            *(f"-Dopensearch.path.home={home}", f"-Dopensearch.path.conf={home}/config"),
            *("-cp", "lib/*", "org.opensearch.bootstrap.OpenSearch", "-Ediscovery.type=single-node"),
            *("-Enetwork.host=127.0.0.1", f"-Ehttp.port={port}", "-Etransport.port=0"),
            "-Ecluster.routing.allocation.disk.threshold_enabled=false",
        ]
        with running(command, port, cwd=home, user=owner), Plugins(port) as server:
            assert eventually(lambda: not server.call("GET", "/_cluster/state/blocks")["blocks"], 60)
            yield server


@pytest.fixture(scope="session")
def opensearch():
    with running_opensearch() as server:
        yield server
