"""For stores with flat metadata and 64-bit floats for numbers: what they would not give back as it is."""

from collections.abc import Iterable
from hashlib import blake2s
from typing import Any

import msgspec

from levada.node import Failure, Record
from levada.nodes.ai._vectors.records import RESERVED, Scalar

JSON_FIELD = f"{RESERVED}json"
"""Holds such fields, as the text of a JSON object."""
TERMS_FIELD = f"{RESERVED}terms"
"""Lists their values, so that filters still find them."""

_MOST_EXACT = 2**53


def items(value: Any) -> list[Scalar]:
    """What a filter sees of a field."""
    return [one for one in (value if isinstance(value, list) else [value]) if isinstance(one, Scalar)]


def check_exact(field: str, values: Iterable[Scalar], store: str) -> None:
    """Two such numbers can be one float, and then `replace_by` would take one document for another."""
    for value in values:
        if isinstance(value, int) and abs(value) > _MOST_EXACT:
            raise Failure(f'"{field}" is {value}, which {store} would round; make it text first')


def has_whole_float(value: Any) -> bool:
    """Such a number would come back as an integer."""
    return any(isinstance(one, float) and one.is_integer() for one in items(value))


def term(field: str, value: Scalar | None) -> str:
    """With None, the term of any record that has the field in its JSON."""
    return blake2s(msgspec.json.encode((field, _whole(value))), digest_size=12).hexdigest()


def packed(fields: Record) -> Record:
    if not fields:
        return {}
    terms = {term(field, one) for field, value in fields.items() for one in (None, *items(value))}
    return {JSON_FIELD: msgspec.json.encode(fields).decode(), TERMS_FIELD: sorted(terms)}


def unpacked(stored: Record) -> Record:
    """The metadata that was given."""
    own = {field: _whole(value) for field, value in stored.items() if not field.startswith(RESERVED)}
    rest: Record = msgspec.json.decode(stored.get(JSON_FIELD, "{}"))
    return own | rest


def _whole(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_whole, value))
    return int(value) if isinstance(value, float) and value.is_integer() else value
