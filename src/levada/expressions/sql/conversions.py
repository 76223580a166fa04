"""Between types in SQL, as Python has it: truth, text, times, and one type for the branches of a choice."""

from levada.data.columns import quote
from levada.expressions.errors import NoSql
from levada.expressions.moments import ISO
from levada.expressions.sql.numbers import alike, cast, decimal_type, digits
from levada.expressions.sql.operands import (
    BIGINT,
    BLOB,
    BOOLEAN,
    DATE,
    DECIMAL,
    DOUBLE,
    LIST,
    MOMENTS,
    NULL,
    NUMERIC,
    TIME,
    TIMESTAMP,
    TIMESTAMPTZ,
    UNWRITTEN,
    VARCHAR,
    Builder,
    Operand,
    constant,
    test,
)

EXACT_IN_DOUBLE = 2**53
_TRUTHS = {
    BOOLEAN: "{}",
    NULL: "{} IS NOT NULL",
    VARCHAR: "{} <> ''",
    BLOB: "octet_length({}) > 0",
    LIST: "len({}) > 0",
    **dict.fromkeys(NUMERIC, "{} <> 0"),
    **dict.fromkeys((*MOMENTS, TIME), "{} IS NOT NULL"),
}


def truth(_: Builder, operand: Operand) -> Operand:
    if operand.known:
        return constant(bool(operand.value))
    return test(_TRUTHS[operand.expect(*_TRUTHS).kind].format(operand))


def text_of(_: Builder, operand: Operand) -> Operand:
    """As `as_text`, but null stays null."""
    if operand.widened:
        raise NoSql("its numbers are of more than one type")
    if operand.kind in (TIMESTAMP, TIMESTAMPTZ):
        zone = "Z" if operand.kind == TIMESTAMPTZ else ""
        return Operand(f"replace(strftime({in_utc(operand)}, '%Y-%m-%dT%H:%M:%S.%f{zone}'), '.000000', '')", VARCHAR)
    if operand.kind == DOUBLE:
        return Operand(f"replace({operand}::VARCHAR, '-nan', 'nan')", VARCHAR)
    if operand.kind == DECIMAL and not digits(operand)[0]:
        operand = cast(operand, decimal_type(1, digits(operand)[1]))
    return Operand(cast(operand.expect(VARCHAR, BIGINT, BOOLEAN, DATE, DECIMAL, NULL), VARCHAR).sql, VARCHAR)


def in_utc(moment: Operand) -> Operand:
    """A date, a time or ISO text as a time without zone; null for other text. It goes round ICU, which is slow."""
    if moment.kind == VARCHAR:
        iso = f"{moment} >= '0001' AND regexp_full_match({moment}, {quote(ISO.pattern)})"
        moment = Operand(f"CASE WHEN {iso} THEN TRY_CAST({moment} AS TIMESTAMPTZ) END", TIMESTAMPTZ)
    if moment.expect(*MOMENTS).kind == TIMESTAMPTZ:
        return Operand(f"make_timestamp(epoch_us({moment}))", TIMESTAMP)
    return cast(moment, TIMESTAMP)


def moment_of(sql: Builder, moment: Operand) -> Operand:
    """As `in_utc`, but other text is a failure."""
    if moment.kind != VARCHAR:
        return in_utc(moment)
    fault = sql.fail('expected a date, a time or their ISO text, not text "{}"', moment)
    return Operand(f"coalesce({in_utc(moment)}, CASE WHEN {moment} IS NOT NULL THEN {fault} END)", TIMESTAMP)


def with_zone(moment: object) -> Operand:
    return Operand(f"make_timestamptz(epoch_us({moment}))", TIMESTAMPTZ)


def unified(a: Operand, b: Operand) -> tuple[Operand, Operand]:
    """Two branches in one type. A whole constant takes the type of the floats or decimals beside it."""
    widened = a.widened or b.widened
    if NULL in (a.type, b.type) and UNWRITTEN not in (a.type, b.type):
        kind = b.type if a.type == NULL else a.type
        a, b = cast(a, kind), cast(b, kind)
    elif a.type != b.type or a.type == UNWRITTEN:
        exact = {a.kind, b.kind} <= {BIGINT, DECIMAL}
        if not (exact or _is_whole(a, beside=b) or _is_whole(b, beside=a)):
            raise NoSql(f"it gives {a.type} for some rows and {b.type} for others")
        widened = widened or not (a.kind == b.kind == DECIMAL and digits(a)[1] == digits(b)[1])
        a, b = alike(a, b)
    return a._replace(widened=widened), b._replace(widened=widened)


def _is_whole(number: Operand, beside: Operand) -> bool:
    small = type(number.value) in (int, float) and abs(number.value) < EXACT_IN_DOUBLE
    return small and number.value % 1 == 0 and beside.kind in (DOUBLE, DECIMAL)


def choice(condition: object, a: Operand, b: Operand) -> Operand:
    a, b = unified(a, b)
    return Operand(f"(CASE WHEN {condition} THEN {a} ELSE {b} END)", a.type, widened=a.widened)
