"""What makes two rows the same row: a spelling of their keys, which Python and SQL write alike.

Digests of these spellings are kept between runs, so the spellings must never change.
"""

from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from hashlib import sha256
from typing import Any

from levada.data.columns import Relation, Term, quote
from levada.data.values import Record
from levada.expressions import NoSql
from levada.nodes.data._sql import column_term, exact_digits

_DIGEST_BYTES = 16
"""Of SHA-256. Among a million million keys, the odds that any two share a digest are under one in 10^14."""
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def spelling(row: Record, names: Iterable[str]) -> str:
    """Those fields of a row, whatever their order. One that is null is as good as absent."""
    return "".join(
        [_text(str(name)) + _spelt(value) for name in sorted(names, key=str) if (value := row.get(name)) is not None]
    )


def digest(row: Record, names: Iterable[str]) -> bytes:
    return sha256(spelling(row, names).encode(errors="surrogatepass")).digest()[:_DIGEST_BYTES]


def _text(text: str) -> str:
    return f"t{len(text)}:{text}"


def _spelt(value: Any) -> str:
    """Each spelling shows where it ends, so no two different rows of them read alike."""
    match value:
        case str():
            return _text(value)
        case bool() | None:
            return f"b{str(value).lower()};"
        case int() | float() | Decimal():
            return f"n{_on_paper(value)};"
        case datetime():
            instant = value if value.tzinfo else value.replace(tzinfo=UTC)
            return f"{'z' if value.tzinfo else 'm'}{(instant - _EPOCH) // _MICROSECOND};"
        case date() | time():
            return f"d{value.isoformat()};"
        case bytes():
            return f"x{value.hex()};"
        case dict():
            return "{" + spelling(value, value) + "}"
    return "[" + "".join(map(_spelt, value)) + "]"


def _on_paper(number: int | float | Decimal) -> str:
    """Without an exponent or needless zeros, so that 1, 1.0 and 1.00 are one."""
    if number != number:
        return "NaN"
    text = format(Decimal(repr(number) if isinstance(number, float) else number), "f") if number else "0"
    return text.rstrip("0").rstrip(".") if "." in text else text


def digest_sql(relation: Relation, names: Iterable[str]) -> str:
    """As `digest`, or `NoSql`."""
    fields = [f"({quote(_text(name))} || {_spelt_sql(column_term(relation, name))})" for name in sorted(names)]
    return f"unhex(sha256(concat('', {', '.join(fields) or 'NULL'}))[:{2 * _DIGEST_BYTES}])"


def _spelt_sql(term: Term) -> str:
    sql, kind, _ = term
    if kind == "DOUBLE":
        return f"'n' || {_float_sql(sql)} || ';'"
    if (digits := exact_digits(kind)) and digits[0]:
        plain = f"rtrim(rtrim({sql}::VARCHAR, '0'), '.')" if digits[1] else f"{sql}::VARCHAR"
        return f"'n' || {plain} || ';'"
    forms = {
        "NULL": "NULL",
        "VARCHAR": f"'t' || length({sql}) || ':' || {sql}",
        "BOOLEAN": f"'b' || {sql} || ';'",
        "DATE": f"'d' || {sql} || ';'",
        "TIMESTAMP": f"'m' || epoch_us({sql}) || ';'",
        "TIMESTAMPTZ": f"'z' || epoch_us({sql}) || ';'",
    }
    if kind not in forms:
        raise NoSql(f"SQL does not spell {kind}")
    return forms[kind]


def _float_sql(sql: str) -> str:
    """DuckDB writes the shortest digits, as Python does, with an exponent from 1e16 up and below 1e-4."""
    text = f"abs({sql})::VARCHAR"
    digits, exponent = f"replace(split_part({text}, 'e', 1), '.', '')", f"split_part({text}, 'e', 2)::INTEGER"
    return f"""CASE WHEN isnan({sql}) THEN 'NaN' ELSE if({sql} < 0, '-', '') || CASE
        WHEN isinf({sql}) THEN 'Infinity'
        WHEN abs({sql}) >= 1e16 THEN rpad({digits}, {exponent} + 1, '0')
        WHEN abs({sql}) < 1e-4 AND {sql} <> 0 THEN '0.' || repeat('0', -{exponent} - 1) || {digits}
        WHEN {sql} = floor({sql}) THEN abs({sql})::BIGINT::VARCHAR
        ELSE {text} END END"""
