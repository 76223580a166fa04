"""The one shape of a record, and how a row becomes one."""

import math
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import msgspec

from levada.data.values import as_text, describe, to_json
from levada.data.work import current_work
from levada.node import Failure, Record
from levada.problems import listing, suggest

VECTOR_FIELDS = ("embedding", "values", "vector")
RESERVED = "levada_"
"""No field of metadata starts so, which leaves such names to the stores' modules."""

_MOST_DEPTH = 16
_LENGTHS = 1e-18, 1e18
"""Stores square a vector's length in 32-bit floats."""

Scalar = str | int | float | bool


class VectorRecord(NamedTuple):
    id: str
    vector: list[float]
    """Empty only for a plain object."""
    text: str | None
    metadata: Record
    """JSON, with finite numbers and 64-bit integers."""


class Reading(NamedTuple):
    """How the rows of one step become records."""

    id_from: Sequence[str]
    replace_by: str | None
    plain_key: str | None
    """If rows may be plain objects, with no vector or id: what the ids made for them start with."""

    def records(self, rows: Iterable[Any]) -> Iterator[VectorRecord]:
        checkpoint = current_work().checkpoint
        counts: dict[str, int] = {}
        size = 0
        for number, row in enumerate(rows, 1):
            checkpoint()
            try:
                record = self._record(row, number, counts)
                size = size or len(record.vector)
                if record.vector and len(record.vector) != size:
                    raise Failure(f"its vector has {len(record.vector)} numbers, but those before it have {size}")
            except Failure as failure:
                raise Failure(f"cannot store row {number}: {failure.message}", failure.code) from None
            yield record

    def _record(self, row: Any, number: int, counts: dict[str, int]) -> VectorRecord:
        if not isinstance(row, dict):
            raise Failure(f"it is {describe(row)}, not an object")
        is_plain = self.plain_key is not None and _one_of(row, VECTOR_FIELDS) is None
        vector = [] if is_plain else vector_in(row)
        # Beside "text", a field "document" is likely the name of the chunk's source.
        text_field = "text" if "text" in row else "document"
        text = row.get(text_field)
        if not isinstance(text, str | None):
            raise Failure(f'its "{text_field}" is {describe(text)}, not text')
        has_own_id = not self.id_from and self.replace_by != "id"
        metadata = _metadata(row, {*VECTOR_FIELDS, text_field, "metadata", *(("id",) if has_own_id else ())})
        document = self.replace_by and _key_part(metadata, self.replace_by, "replace_by")
        if self.id_from:
            name = "#".join(_escaped(_key_part(metadata, field, "id_from")) for field in self.id_from)
        elif has_own_id and row.get("id") is not None:
            name = _key_part(row, "id", "id")
        elif document:
            counts[document] = counts.get(document, -1) + 1
            name = f"{_escaped(document)}#{counts[document]}"
        elif is_plain:
            name = f"{self.plain_key}#{number}"
        else:
            raise Failure('it has no "id"; give each row one, or have ids made, with "replace_by" or "id_from"')
        return VectorRecord(_encodable(name, "its id"), vector, text and _encodable(text, "its text"), metadata)


def vector_in(row: Record) -> list[float]:
    field = _one_of(row, VECTOR_FIELDS)
    if field is None:
        raise Failure(f"it has none of {listing(VECTOR_FIELDS)}; add one with local_embeddings or openai_embeddings")
    return checked_vector(row[field], f'its "{field}"')


def checked_vector(given: Any, what: str) -> list[float]:
    if not isinstance(given, list | tuple):
        raise Failure(f"{what} is {describe(given)}, not a list of numbers")
    if not set(map(type, given)) <= {float, int, Decimal}:
        odd = next(part for part in given if type(part) not in (float, int, Decimal))
        raise Failure(f"{what} must hold only numbers, but it has {describe(odd)}")
    try:
        vector = list(map(float, given))
    except OverflowError:
        vector = [math.inf]
    length = math.hypot(*vector)
    if not length < _LENGTHS[1]:
        raise Failure(f"{what} has NaN, or a number too large for a store")
    if length < _LENGTHS[0]:
        raise Failure(f"{what} is empty or all zeros, so it is close to nothing")
    return vector


def checked_scalar(value: Any, what: str) -> Scalar:
    """A value that JSON gives back as it is."""
    if isinstance(value, str):
        return _encodable(value, what)
    if isinstance(value, Decimal) and value.is_finite() and Decimal(repr(float(value))) == value:
        return float(value)
    if (isinstance(value, int) and -(2**63) <= value < 2**63) or (isinstance(value, float) and math.isfinite(value)):
        return value
    told = value if isinstance(value, float) else describe(value)
    raise Failure(f"{what} is {told}, which a store cannot keep as it is; make it text or an ordinary number first")


def size_of(record: VectorRecord) -> int:
    """The most bytes that it takes as JSON, in which a client may escape all but ASCII."""
    rest = msgspec.json.encode((record.id, record.text, record.metadata))
    return 26 * len(record.vector) + len(rest) * (1 if rest.isascii() else 3) + 200


def _one_of(row: Record, fields: Sequence[str]) -> str | None:
    found = [field for field in fields if row.get(field) is not None]
    if len(found) > 1:
        raise Failure(f"it has {listing(found)}, and only one can be its vector; drop or rename the others")
    return found[0] if found else None


def _metadata(row: Record, taken: set[str]) -> Record:
    given = {} if row.get("metadata") is None else row["metadata"]
    if not isinstance(given, dict):
        raise Failure(f'its "metadata" is {describe(given)}, not an object')
    others = {field: value for field, value in row.items() if field not in taken}
    for field in others.keys() & given.keys():
        if others[field] != given[field]:
            raise Failure(f'it has one "{field}" in its "metadata" and another beside it; rename one')
    metadata: Record = _json(others | given, "", 0)
    for field in metadata:
        if not field or field.startswith(RESERVED):
            raise Failure(f'its field "{field}" needs a name that is not empty and does not start with "{RESERVED}"')
    return metadata


def _json(value: Any, path: str, depth: int) -> Any:
    if depth > _MOST_DEPTH:
        raise Failure(f"its metadata is nested more than {_MOST_DEPTH} levels deep", "limit_exceeded")
    if isinstance(value, dict):
        if not all(isinstance(key, str) for key in value):
            raise Failure("its metadata has a key that is not text")
        return {_encodable(key, "a key"): _json(part, path or key, depth + 1) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_json(part, path, depth + 1) for part in value]
    return None if value is None else checked_scalar(value, f'{"a part of " if depth > 1 else ""}its "{path}"')


def _key_part(fields: Record, field: str, setting: str) -> str:
    if field not in fields:
        raise Failure(f'it has no "{field}", which "{setting}" names; {suggest(field, fields, "fields")}')
    value = fields[field]
    if type(value) not in (str, int) or value == "":
        raise Failure(f'its "{field}" must be text that is not empty, or a whole number, not {describe(value)}')
    return as_text(value)


def _escaped(part: str) -> str:
    """So that no two lists of parts give one id."""
    return part.replace("%", "%25").replace("#", "%23")


def _encodable(text: str, what: str) -> str:
    try:
        text.encode()
    except UnicodeEncodeError:
        raise Failure(f"{what} has half of a surrogate pair, which is not Unicode") from None
    return text


def shown(name: str) -> str:
    """An id, for a message."""
    return to_json(name if len(name) <= 80 else f"{name[:77]}...")
