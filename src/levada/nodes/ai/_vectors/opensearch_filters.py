"""Filters as OpenSearch queries.

OpenSearch fixes a field's type by its first value, and then bends later ones to it. So an index that we make leaves
metadata unparsed, and has one keyword field with a term for each value. Any other index is filtered by its own mapping.
"""

import struct
from collections.abc import Callable
from hashlib import blake2b
from typing import Any

from levada.node import Failure, Record
from levada.nodes.ai._vectors.filters import Among, Bound, Filter, Group
from levada.nodes.ai._vectors.records import RESERVED, Scalar

TERMS = f"{RESERVED}terms"
"""Stored records are found by what this field holds, so the form of a term never changes."""

_NUMERIC = ("long", "integer", "short", "byte", "unsigned_long", "double", "float", "half_float", "scaled_float")


def query_of(where: Filter, fields: Record) -> Record:
    """`fields` is the `properties` of the index's mapping."""
    return _query(where, _by_terms if TERMS in fields else lambda part: _by_mapping(part, fields))


def terms_of(metadata: Record) -> list[str]:
    terms = []
    for field, value in metadata.items():
        parts = value if isinstance(value, list) else [value]
        terms += [_term(field, part) for part in parts if isinstance(part, Scalar)]
        if type(value) in (int, float):
            terms.append(f"{_digest(field)}<{_ordered(value)}")
    return terms


def _query(where: Filter, translate: Callable[[Among | Bound], Record]) -> Record:
    if isinstance(where, Group):
        parts = [_query(part, translate) for part in where.parts]
        return {"bool": {"filter": parts} if where.joiner == "and" else {"should": parts, "minimum_should_match": 1}}
    query = translate(where)
    return {"bool": {"must_not": [query]}} if isinstance(where, Among) and where.negated else query


def _by_terms(where: Among | Bound) -> Record:
    if isinstance(where, Among):
        return {"terms": {TERMS: [_term(where.field, value) for value in where.values]}}
    start = f"{_digest(where.field)}<"
    other_end = {"lt": f"{start}~"} if where.operator.startswith("g") else {"gt": start}
    return {"range": {TERMS: {where.operator: start + _ordered(where.value), **other_end}}}


def _term(field: str, value: Scalar) -> str:
    told = f"text {value}" if isinstance(value, str) else str(value) if isinstance(value, bool) else _ordered(value)
    return _digest(f"{len(field)} {field} {told}")


def _digest(text: str) -> str:
    return blake2b(text.encode(), digest_size=16).hexdigest()


def _ordered(number: float) -> str:
    """Text that sorts as numbers do: the nearest float's bits, then how far from that a 64-bit integer is."""
    nearest = number + 0.0
    (bits,) = struct.unpack(">Q", struct.pack(">d", nearest))
    rest = number - int(nearest) if isinstance(number, int) else 0
    return f"{bits ^ (2**64 - 1 if nearest < 0 else 2**63):016x}{rest + 0x800:03x}"


def _by_mapping(where: Among | Bound, fields: Record) -> Record:
    values = where.values if isinstance(where, Among) else (where.value,)
    metadata, path = fields.get("metadata", {}), f"metadata.{where.field}"
    mapped = metadata.get("properties", {}).get(where.field, {})
    is_dynamic = metadata.get("enabled", True) and str(metadata.get("dynamic")).lower() != "false"
    if not mapped and is_dynamic and metadata.get("type", "object") == "object" and "." not in where.field:
        return {"match_none": {}}
    forms = {path: mapped} | {f"{path}.{name}": form for name, form in mapped.get("fields", {}).items()}
    exact = next((name for name, form in forms.items() if all(_finds(form, value) for value in values)), None)
    if exact is None or metadata.get("type") == "nested":
        found = f"its type there is {mapped['type']}" if "type" in mapped else "the index does not map it"
        advice = (
            "map it as a plain keyword, number or boolean to suit the values, or let opensearch_write make the index"
        )
        raise Failure(f'cannot match "{path}" exactly, as {found}; {advice}', "invalid_config")
    if isinstance(where, Among):
        return {"terms": {exact: list(values)}}
    return {"range": {exact: {where.operator: where.value}}}


def _finds(form: dict[str, Any], value: Scalar) -> bool:
    """Whether a field that is mapped so finds that value, and no other."""
    if isinstance(value, str):
        fits = len(value.encode("utf-16-le")) // 2 <= form.get("ignore_above", 2**31)
        return form.get("type") == "keyword" and "normalizer" not in form and fits
    return form.get("type") in (("boolean",) if isinstance(value, bool) else _NUMERIC)
