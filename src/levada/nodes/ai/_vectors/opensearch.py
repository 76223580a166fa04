"""Vectors in an OpenSearch k-NN index, as documents `{VECTOR_FIELD, text, metadata}`."""

import math
import operator
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import msgspec

from levada.node import Context, Failure, Record
from levada.nodes.ai._vectors.filters import Filter
from levada.nodes.ai._vectors.opensearch_client import Cluster, Step, refusal
from levada.nodes.ai._vectors.opensearch_filters import TERMS, query_of, terms_of
from levada.nodes.ai._vectors.records import VectorRecord, shown
from levada.nodes.ai._vectors.store import Match, Store
from levada.problems import suggest

_INDEX = re.compile(r'(?![-+_]|\.\.?$)[^\sA-Z\\/*?"<>|,#:]+')
"""In a path, some of what this leaves out would name many indexes, or another API."""
_ID_BYTES = 512
_MOST_DIMENSIONS = 16_000
_PAGE = 5000
_WHOLE = {"allow_partial_search_results": "false"}


def _dot(one: list[float], other: list[float]) -> float:
    return math.fsum(map(operator.mul, one, other))


_SCORES: dict[str, Callable[[list[float], list[float]], float]] = {
    "cosinesimil": lambda one, other: _dot(one, other) / (math.hypot(*one) * math.hypot(*other) or 1),
    "innerproduct": _dot,
    "l2": lambda one, other: -math.dist(one, other),
    "l1": lambda one, other: -math.fsum(map(abs, map(operator.sub, one, other))),
    "linf": lambda one, other: -max(map(abs, map(operator.sub, one, other))),
}
"""By space. The server's own scores differ between its engines and versions, so ours come from the vectors."""


@contextmanager
def written(step: Step, context: Context) -> Iterator[Store]:
    store = Opensearch(step, context)
    yield store
    store.refresh()


@contextmanager
def searched(settings: Step, context: Context) -> Iterator[Store]:
    store = Opensearch(settings, context)
    if not store.fields:
        message = f'OpenSearch has no index "{settings.index}"; opensearch_write makes one'
        raise Failure(message, "not_found", retryable=False)
    yield store


class Opensearch(Store):
    def __init__(self, step: Step, context: Context) -> None:
        if not _INDEX.fullmatch(step.index):
            rule = 'lower case, with no space or \\/*?"<>|,#: and no -, + or _ at its start'
            raise Failure(f'"index" must be one name, in {rule}; it is {shown(step.index)}', "invalid_config")
        if step.vector_field in ("text", "metadata", TERMS) or "." in step.vector_field:
            raise Failure('"vector_field" must be a field of its own, beside "text" and "metadata"', "invalid_config")
        self._ask = Cluster(step, context).ask
        self._index, self._field = step.index, step.vector_field
        self._is_fresh = True
        self.name = f'the OpenSearch index "{step.index}"'
        self.fields = self._mapped()
        """Empty if there is no such index."""

    def dimensions(self) -> int | None:
        size: int | None = self.fields.get(self._field, {}).get("dimension")
        return size

    def check(self, record: VectorRecord) -> None:
        if len(record.id.encode()) > _ID_BYTES:
            raise Failure(f"its id is over OpenSearch's {_ID_BYTES} bytes", "limit_exceeded")
        if len(record.vector) > _MOST_DIMENSIONS:
            raise Failure(f"its vector has over {_MOST_DIMENSIONS:,} numbers, OpenSearch's limit", "limit_exceeded")

    def prepare(self, dimensions: int) -> None:
        if self.fields:
            return
        method = {"name": "hnsw", "engine": "lucene", "space_type": "cosinesimil"}
        fields = {
            self._field: {"type": "knn_vector", "dimension": dimensions, "method": method},
            "text": {"type": "text"},
            "metadata": {"type": "object", "enabled": False},
            TERMS: {"type": "keyword", "doc_values": False},
        }
        body = {"settings": {"index.knn": True}, "mappings": {"properties": fields}}
        self._ask(lambda api: api.indices.create(index=self._index, body=body), "resource_already_exists_exception")
        self.fields = self._mapped()

    def upsert(self, records: Sequence[VectorRecord]) -> None:
        self._bulk(line for record in records for line in ({"index": {"_id": record.id}}, self._document(record)))

    def delete(self, ids: Sequence[str]) -> None:
        self._bulk({"delete": {"_id": name}} for name in ids)

    def refresh(self) -> None:
        """Searches see what was written, and filters know the fields that it added."""
        if not self._is_fresh:
            self._whole(self._ask(lambda api: api.indices.refresh(index=self._index)))
            self._is_fresh = True
            if TERMS not in self.fields:
                self.fields = self._mapped()

    def ids(self, where: Filter) -> Iterator[str]:
        self.refresh()
        body = {"query": query_of(where, self.fields), "size": _PAGE, "_source": False, "sort": ["_doc"]}
        page = self._search(body, scroll="2m")
        left, scroll = page["hits"]["total"]["value"], {"scroll_id": page["_scroll_id"]}
        while hits := page["hits"]["hits"]:
            yield from (hit["_id"] for hit in hits)
            if not (left := left - len(hits)):
                break
            page = self._whole(self._ask(lambda api: api.scroll(body=scroll | {"scroll": "2m"})))
            scroll["scroll_id"] = page["_scroll_id"]
        self._ask(lambda api: api.clear_scroll(body=scroll, ignore=404))
        if left:
            raise Failure(f"{self.name} lost a page of ids; run the step again", "upstream_error")

    def search(self, vector: list[float], top_k: int, where: Filter | None) -> list[Match]:
        space = self._space()
        passes = [query_of(where, self.fields)] if where else []
        # Inside the k-NN query a filter applies as the graph is walked. Outside, it would thin the k results.
        nearest = {"vector": vector, "k": top_k} | ({"filter": passes[0]} if passes else {})
        hits = self._closest({"knn": {self._field: nearest}}, top_k)
        if len(hits) < top_k:
            # The graph may have given up early. This search is exact.
            given = {"field": self._field, "query_value": vector, "space_type": space}
            script = {"lang": "knn", "source": "knn_score", "params": given}
            candidates = {"bool": {"filter": [{"exists": {"field": self._field}}, *passes]}}
            hits = self._closest({"script_score": {"query": candidates, "script": script}}, top_k)
        return [self._match(hit, vector, space) for hit in hits]

    def _closest(self, query: Record, top_k: int) -> list[Record]:
        body = {"query": query, "size": top_k, "_source": [self._field, "text", "metadata"]}
        hits: list[Record] = self._search(body)["hits"]["hits"]
        return hits

    def _match(self, hit: Record, vector: list[float], space: str) -> Match:
        source = hit.get("_source", {})
        if self._field not in source:
            message = f'{self.name} leaves "{self._field}" out of "_source", and a score is worked out from it'
            raise Failure(message, "invalid_config")
        score = _SCORES[space](vector, source[self._field])
        return Match(hit["_id"], score, source.get("text"), source.get("metadata") or {})

    def _space(self) -> str:
        mapped = self.fields[self._field]
        space: str = mapped.get("space_type") or mapped.get("method", {}).get("space_type", "l2")
        if space not in _SCORES or "model_id" in mapped:
            message = f'"{self._field}" of {self.name} has a trained model or a space that cannot be scored'
            raise Failure(f"{message}; the spaces are {', '.join(_SCORES)}", "invalid_config")
        return space

    def _mapped(self) -> Record:
        found = self._ask(lambda api: api.indices.get_mapping(index=self._index), "index_not_found_exception")
        if found is None:
            return {}
        if len(found) != 1:
            raise Failure(f'"{self._index}" stands for {len(found)} indexes; name one', "invalid_config")
        (index,) = found.values()
        fields: Record = index["mappings"].get("properties", {})
        # An object that does not say whether it maps new fields does as its index does.
        fields.setdefault("metadata", {}).setdefault("dynamic", index["mappings"].get("dynamic", True))
        vectors = [name for name, field in fields.items() if field.get("type") == "knn_vector"]
        if self._field not in vectors:
            advice = suggest(self._field, vectors, "vector fields") if vectors else "map one, or use a new index"
            raise Failure(f'{self.name} has no knn_vector "{self._field}"; {advice}', "invalid_config")
        return fields

    def _document(self, record: VectorRecord) -> Record:
        terms = terms_of(record.metadata) if TERMS in self.fields else None
        optional = {"text": record.text, "metadata": record.metadata or None, TERMS: terms}
        return {self._field: record.vector} | {name: value for name, value in optional.items() if value is not None}

    def _bulk(self, lines: Iterable[Record]) -> None:
        body = msgspec.json.Encoder().encode_lines(lines)
        self._is_fresh = False
        reply = self._ask(lambda api: api.bulk(index=self._index, body=body))
        if refused := [result for item in reply["items"] for result in item.values() if "error" in result]:
            # One that would be refused again decides whether to retry.
            first = min(refused, key=lambda result: result["status"])
            others = f" and {len(refused) - 1:,} more" if refused[1:] else ""
            raise refusal(first["status"], first["error"], f"the record {shown(first['_id'])}{others}")

    def _search(self, body: Record, **options: str) -> Any:
        return self._whole(self._ask(lambda api: api.search(index=self._index, body=body, params=_WHOLE | options)))

    def _whole(self, reply: Any) -> Any:
        if reply.get("timed_out") or reply["_shards"]["failed"]:
            raise Failure(f"only some shards of {self.name} answered; check the cluster's health", "upstream_error")
        return reply
