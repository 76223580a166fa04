"""SQL and Python give the same results, and fail for the same rows."""

import math
import random
import re
from contextlib import suppress
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pytest

from levada.expressions import Expression, Names, NoSql
from levada.problems import Failure

TEXTS = ["", "a", "Abc", " a b\t", "a,b,,c", "it's", "%_\\", "12", " -7\u00a0", "2.5e1", "+5", "a\0b", "\u2003é\x1c"]
TEXTS += [
    "straße",
    "İ",
    "ΟΔΟΣ ΣΑΣ.",
    "ǆﬁŉ",
    "e\u0301😀",
    "2024-02-29",
    "2023-02-29",
    "2024-03-01T00:30+01:00",
    "0000-01-01",
]
TEXTS += ["3/04/2026", " 3/4/0026", "31/04/2026", "3/4/26"]
INTEGERS = [0, 1, -1, 2, 3, -7, 10, 2**31, 2**53 + 1, 2**63 - 1, -(2**63)]
FLOATS = [0.0, -0.0, 1.0, 0.1, -2.5, 2.675, 0.125, 7.5, 1e-7, 2.0**53, 2.0**63, 1e300, math.inf, -math.inf, math.nan]
TIMES = [datetime(2024, 2, 29), datetime(2024, 1, 31, 23, 30, 5, 120000), datetime(1969, 12, 31, 23, 59, 59, 500000)]
COLUMNS = {
    "i": ("BIGINT", INTEGERS),
    "j": ("BIGINT", INTEGERS[:7]),
    "f": ("DOUBLE", FLOATS),
    "g": ("DOUBLE", FLOATS),
    "d": ("DECIMAL(15,2)", [Decimal(text) for text in ("0.00", "0.10", "-2.50", "2.65", "7.00", "9999999999999.99")]),
    "e": ("DECIMAL(38,3)", [Decimal(text) for text in ("0.000", "-0.005", "2.675", "1.000", "9" * 35 + ".999")]),
    "h": ("DECIMAL(2,2)", [Decimal("0.50"), Decimal("-0.99")]),
    "s": ("VARCHAR", TEXTS),
    "t": ("VARCHAR", TEXTS),
    "b": ("BOOLEAN", [True, False]),
    "day": ("DATE", [date(2024, 2, 29), date(2023, 1, 1), date(1, 1, 1), date(9999, 12, 31)]),
    "at": ("TIMESTAMP", TIMES),
    "utc": ("TIMESTAMPTZ", [moment.replace(tzinfo=UTC) for moment in TIMES]),
    "clock": ("TIME", [time(0), time(12, 30)]),
    "raw": ("BLOB", [b"", b"\xff\0"]),
    "tags": ("VARCHAR[]", [[], ["a"], ["a", None, "Abc"]]),
    "o": ('STRUCT(n BIGINT, "a, b" VARCHAR)', [{"n": 1, "a, b": "x"}, {"n": None, "a, b": None}]),
    "none": ("NULL", []),
}
UNITS = ['"milliseconds"', '"second"', '"hours"', '"days"', '"week"', '"months"', '"quarter"', '"years"']
PATTERNS = ['"a"', '"^[a-z]+$"', '"(a)|(b)"', '"x*"', r'r"\b"', '"(?i)É|."', '"("']

# Capital letters are the kinds of expression: Number, Text, Condition, Moment, Anything, Unit, Pattern, Integer.
LEAVES = {
    "N": [*(f"record.{name}" for name in "iijjffgddeh"), "0", "1", "-1", "2", "0.1", "2.5", "1e16", "2**53", "0.0"],
    "T": ["record.s", "record.s", "record.t", '""', '"a"', '"it\'s"', '"2024-02-29"', '"2024-01-31 23:30"', '"12:30"'],
    "C": ["record.b", "record.b", "true", "false", "exists(record.o.n)", "exists(record.nope)"],
    "M": ["record.day", "record.at", "record.utc", "record.s", 'date("2024-02-29")', 'datetime("2024-02-29")'],
    "A": ["null", "record.none", "record.clock", "record.raw", "record.tags", "record.o", "1 / 0", "record.o.n"],
    "U": UNITS,
    "P": PATTERNS,
    "I": ["0", "1", "2", "-1", "-2", "5"],
}
RULES = {
    "N": """
        N + N; N - N; N * N; N / N; N // N; N % N; N ** I; N ** 0.5; -N; +N; abs(N); round(N); round(N, I); int(N);
        int(T); int(C); float(N); float(T); floor(N); ceil(N); sqrt(N); min(N, N); max(N, N, N); len(T); len(A);
        T.find(T); default(N, N); N if A else N; N or N; N and N; year(M); quarter(M); month(M); week(M); day(M);
        weekday(M); hour(M); minute(M); second(M); epoch(M, U); date_diff(M, M, U); number(N); decimal(N); pow(N, 2);
        A + N; default(A, N); {"a": 1, "": 2.0}.get(T, N)
    """,
    "T": """
        T + T; T.upper(); T.lower(); T.strip(); T.lstrip(); T.rstrip("a "); T.replace(T, T); T[I]; T[I:I]; T[I:];
        T[:I]; str(A); str(N); str(M); f'''{A}-{N}'''; f'''{N:.2f}'''; f'''{N:04d}'''; T or T; default(T, T);
        T if C else T; T.split(",")[I]; default(record.tags[I], T); record.o["a, b"]; T.removeprefix(T);
        T.removesuffix(T); T.zfill(5); regex_extract(T, P, I); regex_replace(T, P, r"<\\0>"); md5(T); sha1(A);
        sha256(T); base64_encode(A); hex(T); url_encode(T); M.strftime("%Y-%m-%d %j %y %a %B %I%p %H:%M:%S.%f %%");
        isoformat(M); max(T, T); {"a": "x", "2": null}.get(A, T)
    """,
    "C": """
        N < N; N <= N; N > N; N >= N; N == N; N != N; A == A; A != A; A < A; T < T; T == T; M < M; M >= T; M == M;
        N < N <= N; not A; C and C; C or C; C and C or C; T in T; A in [1, "a", null, 2.5];
        N not in [0, 1, 2, 3, 7, 10]; M in ["2024-02-29"]; T in record.tags; T in {"a": 1}; A is null; A is not true;
        T.startswith(T); bool(A); is_nan(N); T.endswith(["a", "c"]); regex_search(T, P); regex_match(T, P);
        exists(A); C if C else C; record.clock > T
    """,
    "M": """
        date(M); datetime(M); date_add(M, I, U); date_add(M, N, U); start_of(M, U); from_epoch(N, U); default(M, M);
        min(M, M); M if C else null; parse_date(T, "%Y-%m-%d"); parse_date(T, "%d/%m/%Y")
    """,
    "A": """
        N; T; C; M; A and A; A or A; record.tags[I:I]; T.split(T)
    """,
}
NEEDS_PYTHON_3_12 = re.compile(r"f'''.*(f'''|\\)")


def invent(chance, kind, depth):
    if kind not in RULES or depth == 0 or chance.random() < 0.15:
        return chance.choice(LEAVES[kind])
    rule = chance.choice(RULES[kind].split(";")).strip()
    deeper = depth - (len(rule) > 1)
    return re.sub(r"(?<![\w%])[NTCMAUPI](?!\w)", lambda hole: f"({invent(chance, hole[0], deeper)})", rule)


@pytest.fixture(scope="module")
def rows():
    chance = random.Random(1)
    return [{name: chance.choice([None, *values, *values]) for name, (_, values) in COLUMNS.items()} for _ in range(60)]


@pytest.fixture(scope="module")
def table(make_table, rows):
    return make_table({name: kind for name, (kind, _) in COLUMNS.items()}, rows)


def outcome(function, *arguments):
    try:
        return function(*arguments)
    except Failure as failure:
        return failure


def same(python, sql):
    """A column has one type, so a whole number among floats or decimals comes out as one of those."""
    if type(python) is float and type(sql) is float:
        return repr(python) == repr(sql) or python == sql == 0
    widened = type(python) in (int, float) and type(sql) in (float, Decimal) and python % 1 == 0
    return python == sql and (type(python) is type(sql) or widened)


def results(run, expression, ids):
    """By row. A table may refuse numbers that are too long for it, and those rows are left out."""
    values = outcome(run, expression, ids)
    if not isinstance(values, Failure):
        return dict(zip(ids, values, strict=True))
    if not re.search("64 bits|38 digits", values.message):
        return {ids[0] if ids else 0: values}
    return {at: value for at in ids[:6] * (len(ids) > 1) for value in results(run, expression, [at]).values()}


def disagreement(source, table, rows):
    expression = Expression(source)
    expected = [outcome(expression.bind(Names({}), "record"), row) for row in rows]
    good = [at for at, value in enumerate(expected) if not isinstance(value, Failure)]
    bad = [at for at in range(len(rows)) if at not in good]
    for run, view in ((table.values, lambda value: value), (table.matches, bool)):
        with suppress(NoSql):
            wrong = [
                (at, sql) for at, sql in results(run, expression, good).items() if not same(view(expected[at]), sql)
            ]
            wrong += [(at, sql) for at in bad[:3] if not isinstance(sql := outcome(run, expression, [at]), Failure)]
            for at, sql in wrong:
                used = {name: rows[at][name] for name in re.findall(r"record\.(\w+)", source) if name in COLUMNS}
                return f"{expected[at]!r} in Python, {sql!r} in SQL, for {used}"
    return None


@pytest.mark.parametrize("depth", [1, 2, 3])
def test_sql_agrees_with_python(table, rows, depth):
    chance, before = random.Random(depth), table.queries
    sources = sorted({invent(chance, chance.choice("NNTTCCM"), depth) for _ in range(300)})
    found = [(source, disagreement(source, table, rows)) for source in sources if not NEEDS_PYTHON_3_12.search(source)]
    assert [(source, problem) for source, problem in found if problem] == []
    assert table.queries - before > len(sources), "too few of the expressions compiled"
