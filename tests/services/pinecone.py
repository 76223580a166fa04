"""A stand-in for Pinecone, written from version 2025-10 of its OpenAPI description and its table of limits.

One loopback server is the control plane, and each index has another. It shows a write at once, unless given a `lag`.
"""

import json
import math
import operator
import re
from array import array
from contextlib import ExitStack

import pytest
from http_server import Reply, Server

KEY = "pcsk_stand_in"
_ORDERS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


class Refused(Exception):
    """The message, and the HTTP status with the gRPC code that the body carries."""

    def __init__(self, message, status=400, code=3):
        self.reply = Reply({"code": code, "message": message, "details": []}, status)


def _demand(holds, message):
    if not holds:
        raise Refused(message)


def _guarded(answer):
    def guarded(request):
        if request.headers["Api-Key"] != KEY:
            return Reply(status=401, body="Invalid API Key")
        assert request.headers["X-Pinecone-Api-Version"] == "2025-10"
        try:
            _demand(len(request.body) <= 2_000_000, "Request size exceeds the maximum supported size of 2MB")
            return answer(request)
        except Refused as refused:
            return refused.reply

    return guarded


def _is_number(value):
    return type(value) in (int, float)


def _stored(name, value):
    is_texts = isinstance(value, list) and all(isinstance(item, str) for item in value)
    _demand(not name.startswith("$"), f"Metadata field '{name}' starts with $")
    _demand(
        is_texts or isinstance(value, str | int | float),
        f"Metadata value must be a string, number, boolean or list of strings, got '{value}' for field '{name}'",
    )
    return float(value) if _is_number(value) else value


def _compares(held, op, wanted):
    if op == "$exists":
        return (held is not None) == wanted
    if op in _ORDERS:
        _demand(_is_number(wanted), f"the {op} operator must be followed by a number")
        return _is_number(held) and _ORDERS[op](held, wanted)
    if op in ("$in", "$nin"):
        _demand(0 < len(wanted) <= 10_000, f"the {op} operator takes 1 to 10000 values")
        _demand(all(type(one) in (str, int, float) for one in wanted), f"{op} takes strings and numbers")
    else:
        _demand(op in ("$eq", "$ne") and isinstance(wanted, str | int | float), f"{op} {wanted} is not valid")
        wanted = [wanted]
    items = held if isinstance(held, list) else [held]
    found = any(item == one and _is_number(item) == _is_number(one) for item in items for one in wanted)
    return found == (op in ("$eq", "$in"))


def _matches(metadata, filter):
    verdicts = []
    for name, test in filter.items():
        if name in ("$and", "$or"):
            _demand(test, f"{name} must be a non-empty list")
            each = [_matches(metadata, part) for part in test]
            verdicts.append(all(each) if name == "$and" else any(each))
        else:
            _demand(not name.startswith("$"), f"{name} is not a valid operator")
            tests = test if isinstance(test, dict) else {"$eq": test}
            verdicts += [_compares(metadata.get(name), op, wanted) for op, wanted in tests.items()]
    return all(verdicts)


class Index(Server):
    def __init__(self, dimension, metric):
        super().__init__()
        self.dimension, self.metric = dimension, metric
        self.namespaces = {}
        self.writes = 0
        self.lag = 0
        """How many queries go by before reads see the writes."""
        self.routes = {
            "/vectors/upsert": self._upsert,
            "/vectors/delete": self._delete,
            "/vectors/fetch_by_metadata": self._fetch_by_metadata,
            "/query": self._query,
            "/describe_index_stats": self._stats,
        }
        for path in self.routes:
            self.first(path)

    def first(self, path, *replies):
        """Give these replies to the next calls of `path`, and then serve it again."""
        self.on(path, *replies, _guarded(self._serve))

    def _serve(self, request):
        body = self.routes[request.path](request.json)
        if request.path == "/query":
            self.lag = max(self.lag - 1, 0)
            return Reply(body, headers={"x-pinecone-max-indexed-lsn": 0 if self.lag else self.writes})
        if request.path == "/vectors/upsert":
            self.writes += 1
            return Reply(body, headers={"x-pinecone-request-lsn": self.writes})
        return Reply(body)

    def _stats(self, _):
        counts = {name: {"vectorCount": len(records)} for name, records in self.namespaces.items()}
        shape = {"dimension": self.dimension, "vectorType": "dense"} if self.dimension else {"vectorType": "sparse"}
        return {"namespaces": counts, "metric": self.metric, **shape}

    def _records(self, body):
        return {} if self.lag else self.namespaces.get(body.get("namespace") or "__default__", {})

    def _vector(self, values):
        _demand(
            len(values) == self.dimension,
            f"Vector dimension {len(values)} does not match the dimension of the index {self.dimension}",
        )
        return array("f", values)

    def _record(self, given):
        metadata = {name: _stored(name, value) for name, value in given.get("metadata", {}).items()}
        size = len(json.dumps(given.get("metadata", {}), ensure_ascii=False, separators=(",", ":")).encode())
        _demand(1 <= len(given["id"]) <= 512, "Vector ID must be 1 to 512 characters long")
        _demand(size <= 40_960, f"Metadata size is {size} bytes, which exceeds the limit of 40960 bytes per vector")
        _demand(any(given["values"]), "Dense vectors must contain at least one non-zero value")
        return {"id": given["id"], "values": self._vector(given["values"]), "metadata": metadata}

    def _upsert(self, body):
        _demand(1 <= len(body["vectors"]) <= 1000, "A batch must have 1 to 1000 vectors")
        records = {given["id"]: self._record(given) for given in body["vectors"]}
        self.namespaces.setdefault(body.get("namespace") or "__default__", {}).update(records)
        return {"upsertedCount": len(body["vectors"])}

    def _delete(self, body):
        if not (records := self._records(body)):
            raise Refused("Namespace not found", 404, 5)
        _demand(len(body.get("ids", ())) <= 1000, "At most 1000 ids can be deleted at once")
        ids = body.get("ids") or [id for id, one in records.items() if _matches(one["metadata"], body["filter"])]
        for id in ids:
            records.pop(id, None)
        return {}

    def _fetch_by_metadata(self, body):
        limit, after = body.get("limit", 100), body.get("paginationToken", "")
        _demand(limit <= 10_000, "limit must be at most 10000")
        records = self._records(body)
        ids = [id for id in sorted(records) if id > after and _matches(records[id]["metadata"], body["filter"])]
        page = ids[: min(limit, 100)]
        vectors = {id: records[id] | {"values": list(records[id]["values"])} for id in page}
        more = {"pagination": {"next": page[-1]}} if len(ids) > len(page) else {}
        return {"vectors": vectors, "namespace": body.get("namespace", ""), "usage": {"readUnits": 1}, **more}

    def _score(self, a, b):
        if self.metric == "euclidean":
            return math.dist(a, b) ** 2
        product = sum(map(operator.mul, a, b))
        return product / (math.hypot(*a) * math.hypot(*b)) if self.metric == "cosine" else product

    def _query(self, body):
        _demand(1 <= body["topK"] <= 10_000, "topK must be between 1 and 10000")
        vector, filter = self._vector(body["vector"]), body.get("filter", {})
        _matches({}, filter)
        matches = [
            {"id": one["id"], "score": self._score(vector, one["values"]), "values": []}
            | ({"metadata": one["metadata"]} if body["includeMetadata"] and one["metadata"] else {})
            for one in self._records(body).values()
            if _matches(one["metadata"], filter)
        ]
        matches.sort(key=lambda match: match["score"], reverse=self.metric != "euclidean")
        return {"matches": matches[: body["topK"]], "namespace": body.get("namespace", ""), "usage": {"readUnits": 1}}


class Pinecone(Server):
    def __init__(self, stack):
        super().__init__()
        self.indexes = {}
        self._stack = stack

    def create(self, name, dimension, metric="cosine"):
        self.indexes[name] = self._stack.enter_context(Index(dimension, metric))
        return self.indexes[name]

    def answer(self, request):
        return _guarded(self._describe)(request)

    def _describe(self, request):
        if request.path == "/indexes":
            return Reply({"indexes": [self._description(name) for name in self.indexes]})
        name = re.fullmatch("/indexes/(.+)", request.path)[1]
        if name in self.indexes:
            return Reply(self._description(name))
        return Reply({"error": {"code": "NOT_FOUND", "message": f"Resource {name} not found"}, "status": 404}, 404)

    def _description(self, name):
        index = self.indexes[name]
        return {
            "name": name,
            "dimension": index.dimension,
            "metric": index.metric,
            "host": index.url,
            "vector_type": "dense" if index.dimension else "sparse",
            "spec": {"serverless": {"cloud": "aws", "region": "us-east-1"}},
            "status": {"ready": True, "state": "Ready"},
        }


@pytest.fixture
def pinecone():
    with ExitStack() as stack:
        yield stack.enter_context(Pinecone(stack))
