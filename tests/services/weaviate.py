"""A stand-in for Weaviate, written from its OpenAPI description, its gRPC protocol files and its manual.

It keeps what catches clients out: text that is compared word by word, properties that appear by themselves, errors
that come with a successful reply, and a cap on what one call finds or deletes.
"""

import math
import operator
import re
import uuid
from array import array
from concurrent.futures import ThreadPoolExecutor
from copy import copy

import grpc
import pytest
from google.protobuf.json_format import MessageToDict
from http_server import Reply, Server
from weaviate.proto.v1 import batch_delete_pb2, batch_pb2, properties_pb2, search_get_pb2, weaviate_pb2_grpc

KEY = "weaviate-stand-in"
_LARGEST_MESSAGE = 10_485_760
_KINDS = {"text": str, "date": str, "number": float, "int": float, "boolean": bool, "object": dict}
_ORDERS = {"GREATER_THAN": operator.gt, "GREATER_THAN_EQUAL": operator.ge}
_ORDERS |= {"LESS_THAN": operator.lt, "LESS_THAN_EQUAL": operator.le}
_HNSW = "cleanupIntervalSeconds dynamicEfMin dynamicEfMax dynamicEfFactor ef efConstruction flatSearchCutoff"
_HNSW += " maxConnections skip vectorCacheMaxObjects"
_SHARDING = "virtualPerPhysical desiredCount actualCount desiredVirtualCount actualVirtualCount key strategy function"
_DISTANCES = {
    "cosine": lambda a, b: 1 - sum(map(operator.mul, a, b)) / (math.hypot(*a) * math.hypot(*b)),
    "dot": lambda a, b: -sum(map(operator.mul, a, b)),
    "l2-squared": lambda a, b: math.dist(a, b) ** 2,
}


class Refused(Exception):
    pass


def _demand(holds, message):
    if not holds:
        raise Refused(message)


def _indexed(given):
    config = dict.fromkeys(_HNSW.split(), 0) | {"distance": "cosine"} | given.get("vectorIndexConfig", {})
    return given | {"vectorIndexType": "hnsw", "vectorIndexConfig": config}


def _decoded(message):
    values = MessageToDict(message.non_ref_properties) | {name: [] for name in message.empty_list_props}
    values = {name: float(value) if type(value) is int else value for name, value in values.items()}
    for one in [*message.text_array_properties, *message.boolean_array_properties]:
        values[one.prop_name] = list(one.values)
    values |= {one.prop_name: list(map(float, one.values)) for one in message.int_array_properties}
    values |= {one.prop_name: list(array("d", one.values_bytes)) for one in message.number_array_properties}
    values |= {one.prop_name: _decoded(one.value) for one in message.object_properties}
    return values | {one.prop_name: list(map(_decoded, one.values)) for one in message.object_array_properties}


def _kind_of(value):
    if isinstance(value, list):
        return (_kind_of(value[0]) if value else "text") + "[]"
    return {str: "text", float: "number", bool: "boolean", dict: "object"}[type(value)]


def _encoded(value, kind):
    name = kind.removesuffix("[]").replace("boolean", "bool")
    if name == "object":
        each = [{"fields": {key: _encoded(item, _kind_of(item)) for key, item in one.items()}} for one in _items(value)]
    else:
        each = [int(one) if name == "int" else one for one in _items(value)]
    if not kind.endswith("[]"):
        return properties_pb2.Value(**{f"{name}_value": each[0]})
    packed = array("q" if name == "int" else "d", each).tobytes() if name in ("int", "number") else each
    return properties_pb2.Value(list_value={f"{name}_values": {"values": packed}})


def _items(value):
    return value if isinstance(value, list) else [] if value is None else [value]


class Collection:
    def __init__(self, given):
        self.objects, self.vectors, self.properties = {}, {}, {}
        self.tenants = {}
        inverted = {"bm25": {"b": 0.75, "k1": 1.2}, "cleanupIntervalSeconds": 60} | given.get("invertedIndexConfig", {})
        inverted["stopwords"] = {"preset": "en", "additions": None, "removals": None} | inverted.get("stopwords", {})
        self.schema = given | {"invertedIndexConfig": inverted, "replicationConfig": {"factor": 1}}
        self.schema["shardingConfig"] = dict.fromkeys(_SHARDING.split(), 1)
        if "vectorConfig" in given:
            self.schema["vectorConfig"] = {name: _indexed(one) for name, one in given["vectorConfig"].items()}
        else:
            self.schema = _indexed({"vectorizer": "none"} | self.schema)
        for one in given.get("properties", ()):
            self.add(one)

    def describe(self):
        return self.schema | {"properties": list(self.properties.values())}

    def add(self, given):
        name = given["name"][:1].lower() + given["name"][1:]
        _demand(re.fullmatch("[_A-Za-z][_0-9A-Za-z]{0,230}", name), f"'{name}' is not a valid property name")
        _demand(name not in ("id", "_id", "_additional"), f"'{name}' is a reserved property name")
        _demand(name.lower() not in map(str.lower, self.properties), f"property '{name}' already exists")
        is_text = given["dataType"][0].startswith("text")
        usual = {"indexFilterable": True, "indexSearchable": is_text} | ({"tokenization": "word"} if is_text else {})
        self.properties[name] = usual | given | {"name": name}

    def kind(self, name):
        _demand(name in self.properties, f"no such prop with name '{name}' found in class '{self.schema['class']}'")
        return self.properties[name]["dataType"][0]

    def put(self, given):
        values = {name[:1].lower() + name[1:]: value for name, value in _decoded(given.properties).items()}
        values = {name: value for name, value in values.items() if value is not None}
        for name, value in values.items():
            if name not in self.properties:
                self.add({"name": name, "dataType": [_kind_of(value)]})
            kind = self.kind(name)
            fits = all(type(one) is _KINDS[kind.removesuffix("[]")] for one in _items(value))
            fits &= kind.endswith("[]") == isinstance(value, list)
            _demand(fits and (kind != "int" or value.is_integer()), f"invalid {kind} property '{name}': {value}")
        vectors = {one.name: one.vector_bytes for one in given.vectors} or {"": given.vector_bytes}
        vectors = {name: array("f", packed) for name, packed in vectors.items() if packed}
        for name, vector in vectors.items():
            _demand(name in self.schema.get("vectorConfig", [""]), f"collection has no vector named '{name}'")
            self._check_length(name, vector)
        self.objects[given.uuid], self.vectors[given.uuid] = values, vectors

    def _check_length(self, name, vector):
        held = next((len(one[name]) for one in self.vectors.values() if name in one), len(vector))
        _demand(held == len(vector), f"new node has a vector with length {len(vector)}. Existing nodes have {held}")

    def _terms(self, name, value):
        if not isinstance(value, str):
            return {value}
        if self.properties[name].get("tokenization") != "word":
            return {value.strip()}
        return set(re.findall(r"[^\W_]+", value.lower()))

    def select(self, filter):
        op = filter.Operator.Name(filter.operator).removeprefix("OPERATOR_")
        if op == "UNSPECIFIED":
            return set(self.objects)
        if op in ("AND", "OR", "NOT"):
            parts = [self.select(part) for part in filter.filters]
            if op == "NOT":
                return set(self.objects) - parts[0]
            return set.intersection(*parts) if op == "AND" else set.union(*parts)
        wanted = getattr(filter, filter.WhichOneof("test_value"))
        wanted = list(wanted.values) if op.startswith("CONTAINS") else [wanted]
        found = self._select(filter.target.property, op, wanted)
        return set(self.objects) - found if op in ("NOT_EQUAL", "CONTAINS_NONE") else found

    def _select(self, name, op, wanted):
        if name == "_id":
            return set(wanted) & set(self.objects)
        kind = self.kind(name).removesuffix("[]")
        if op == "IS_NULL":
            _demand(self.schema["invertedIndexConfig"].get("indexNullState"), "Nullstate must be indexed")
            return {id for id, values in self.objects.items() if (not _items(values.get(name))) == wanted[0]}
        given = float if type(wanted[0]) is int else type(wanted[0])
        _demand(given is _KINDS[kind], f'data type filter cannot use {given.__name__} on type "{kind}"')
        _demand(kind != "int" or wanted[0] % 1 == 0, "filtering for integer, but received a floating point number")
        if op in _ORDERS:
            return {
                id for id, one in self.objects.items() if any(_ORDERS[op](x, *wanted) for x in _items(one.get(name)))
            }
        sought = [self._terms(name, one) for one in wanted]
        held = {
            id: {t for x in _items(one.get(name)) for t in self._terms(name, x)} for id, one in self.objects.items()
        }
        return {id for id, terms in held.items() if any(one <= terms for one in sought)}

    def distances(self, near, ids):
        named = self.schema.get("vectorConfig", {"": self.schema})
        targets = list(near.targets.target_vectors) or list(named)
        _demand(len(targets) == 1, "class has multiple vectors, but no target vectors were provided")
        name, vector = targets[0], array("f", near.vectors[0].vector_bytes)
        self._check_length(name, vector)
        distance = _DISTANCES[named[name]["vectorIndexConfig"]["distance"]]
        return {id: distance(vector, self.vectors[id][name]) for id in ids if name in self.vectors[id]}

    def result(self, id, request, distance):
        wanted = request.properties
        wants_all = wanted.return_all_nonref_properties or not request.HasField("properties")
        names = self.properties if wants_all else wanted.non_ref_properties
        values = self.objects[id]
        fields = {name: _encoded(values[name], self.kind(name)) for name in names if name in values}
        fields |= {name: properties_pb2.Value(null_value=0) for name in names if self.kind(name) and name not in values}
        metadata = {"id_as_bytes": uuid.UUID(id).bytes, "distance": distance, "distance_present": distance is not None}
        if request.metadata.vector or request.metadata.vectors:
            packed = {name: vector.tobytes() for name, vector in self.vectors[id].items()}
            metadata["vector_bytes"] = packed.pop("", None)
            metadata["vectors"] = [{"name": name, "vector_bytes": one, "type": 1} for name, one in packed.items()]
        return {"properties": {"non_ref_props": {"fields": fields}}, "metadata": metadata}


def _call(method):
    def call(self, request, context):
        if not self.admits(dict(context.invocation_metadata()).get("authorization")):
            context.abort(grpc.StatusCode.UNAUTHENTICATED, "extract auth: unauthorized: invalid api key")
        self.calls.append(request)
        if fault := self.faults.pop(method.__name__, None):
            fault(context)
        try:
            return method(self, request)
        except Refused as refused:
            context.abort(grpc.StatusCode.UNKNOWN, str(refused))

    return call


class Weaviate(Server, weaviate_pb2_grpc.WeaviateServicer):
    key = KEY
    most_results = 10_000

    def __init__(self):
        super().__init__()
        self.collections, self.calls = {}, []
        self.faults = {}
        """By gRPC method: a function of the call's context, which is run once, ahead of the next call."""
        options = [("grpc.max_receive_message_length", _LARGEST_MESSAGE)]
        self.grpc = grpc.server(ThreadPoolExecutor(1), options=options)
        weaviate_pb2_grpc.add_WeaviateServicer_to_server(self, self.grpc)
        self.grpc_url = f"http://127.0.0.1:{self.grpc.add_insecure_port('127.0.0.1:0')}"

    def create(self, name, **schema):
        _demand(re.fullmatch("[A-Z][_0-9A-Za-z]{0,254}", name), f"'{name}' is not a valid class name")
        _demand(name not in self.collections, f"class name {name} already exists")
        self.collections[name] = Collection({"class": name, **schema})
        return self.collections[name]

    def admits(self, authorization):
        return authorization == (f"Bearer {self.key}" if self.key else None)

    def answer(self, request):
        self.requests.append(request)
        if not self.admits(request.headers["Authorization"]):
            return Reply({"code": 401, "message": "unauthorized: invalid api key"}, 401)
        try:
            return self._rest(request)
        except Refused as refused:
            return Reply({"error": [{"message": str(refused)}]}, 422)

    def _rest(self, request):
        match request.method, request.path.split("/")[2:]:
            case "GET", ["meta"]:
                return Reply({"version": "1.36.0", "modules": {}, "grpcMaxMessageSize": _LARGEST_MESSAGE})
            case "GET", ["schema"]:
                return Reply({"classes": [one.describe() for one in self.collections.values()]})
            case "POST", ["schema"]:
                return Reply(self.create(request.json["class"], **request.json).describe())
            case "GET", ["schema", name] if name in self.collections:
                return Reply(self.collections[name].describe())
            case "HEAD", ["schema", name, "tenants", tenant] if tenant in self.collections[name].tenants:
                return Reply(body=b"")
            case "POST", ["schema", name, "properties"]:
                self.collections[name].add(request.json)
                return Reply(request.json)
        return Reply(status=404, body=b"")

    def _collection(self, request, is_write=False):
        _demand(request.collection in self.collections, f"could not find class {request.collection} in schema")
        whole = self.collections[request.collection]
        tenancy = whole.schema.get("multiTenancyConfig", {})
        _demand(tenancy.get("enabled", False) == bool(request.tenant), "multi-tenancy and the request do not agree")
        if not request.tenant:
            return whole
        if is_write and tenancy.get("autoTenantCreation") and request.tenant not in whole.tenants:
            part = whole.tenants[request.tenant] = copy(whole)
            part.objects, part.vectors = {}, {}
        _demand(request.tenant in whole.tenants, f'tenant not found: "{request.tenant}"')
        return whole.tenants[request.tenant]

    @_call
    def BatchObjects(self, request):
        errors = []
        for index, given in enumerate(request.objects):
            try:
                self._collection(given, is_write=True).put(given)
            except Refused as refused:
                errors.append({"index": index, "error": str(refused)})
        return batch_pb2.BatchObjectsReply(errors=errors)

    @_call
    def BatchDelete(self, request):
        collection = self._collection(request)
        ids = sorted(collection.select(request.filters))[: self.most_results]
        for id in ids:
            del collection.objects[id], collection.vectors[id]
        return batch_delete_pb2.BatchDeleteReply(matches=len(ids), successful=len(ids))

    @_call
    def Search(self, request):
        collection = self._collection(request)
        _demand(request.offset + request.limit <= self.most_results, "query maximum results exceeded")
        _demand(not (request.after and request.HasField("filters")), "where cannot be set with after and limit")
        ids, distances = sorted(id for id in collection.select(request.filters) if id > request.after), {}
        if request.HasField("near_vector"):
            distances = collection.distances(request.near_vector, ids)
            ids = sorted(distances, key=distances.get)
        page = ids[request.offset :][: request.limit or 10]
        return search_get_pb2.SearchReply(results=[collection.result(id, request, distances.get(id)) for id in page])


@pytest.fixture
def weaviate():
    with Weaviate() as server:
        server.grpc.start()
        yield server
        server.grpc.stop(0).wait()
