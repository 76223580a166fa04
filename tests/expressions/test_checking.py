import random
import subprocess
import sys
from contextlib import suppress
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pytest

from levada.expressions import Expression, ExpressionError, Names, NoSql, Reference
from levada.expressions.functions import FUNCTIONS
from levada.problems import Failure


@pytest.mark.parametrize(
    ("source", "message", "hint", "at"),
    [
        ("  a && b", "invalid syntax", '"and"', "& b"),
        ("a = 1", "invalid syntax", '"=="', "= 1"),
        ("'é' + lenn(a)", 'no function "lenn"', 'did you mean "len"', "lenn"),
        ("1 +\n a.uper()", 'no method "uper"', 'did you mean "upper"', "uper"),
        ("len(a, b)", "too many arguments", "len(value)", "len"),
        ("1 + a.replace('b')", 'lacks its argument "new"', "replace(text, old, new", "a.replace"),
        ("round(1, places=2)", '"places" of round() does not exist', "ndigits", "2"),
        ("default(a)", "arguments of default()", "fallback", "default"),
        ("sorted(a, key=lambda r: r.n)", "no lambdas", "name a field", "lambda"),
        ("a is 5", '"is" goes with', '"=="', "5"),
        ("a | b", "no bit", '"or"', "a |"),
        ("{{ a }}", "no sets", "leave out {{", "{{"),
        ("__import__('os')", 'no function "__import__"', "", "__import__"),
        ("'{0.__class__}'.format(1)", 'no method "format"', "", "format"),
        ("a[0]()", "only a function", "", "a"),
        ("a\n] + [b", "not one expression", "brackets", "a"),
        ("1e999", "not a value", "", "1e999"),
        (" ", "empty", "", " "),
        ("-" * 200 + "1", "nested", "", "-"),
        ("a" + ".b" * 200, "nested", "", "a"),
        ("1+" * 40_000 + "1", "nested", "", "1"),
        ("1" + " " * 100_000, "longer than", "", "1"),
    ],
    ids=lambda value: value[:30],
)
def test_a_fault_is_found_with_its_place_and_a_fix(source, message, hint, at):
    with pytest.raises(ExpressionError) as caught:
        Expression(source)
    assert message in caught.value.message
    assert hint in (caught.value.hint or "")
    assert source[caught.value.offset :].startswith(at)


def test_references_are_the_free_names_with_their_keys():
    source = "sum(sum['total']) + default(ports.dq.pass[0].n, 0) + len([n for n in n.all.keys() if true])"
    assert Expression(source).references == (
        Reference("sum", ("total",), False, source.index("sum[")),
        Reference("ports", ("dq", "pass"), True, source.index("ports")),
        Reference("n", ("all",), False, source.index("n.all")),
    )


def test_only_the_clock_and_randomness_are_volatile():
    assert [Expression(source).volatile for source in ("today()", "[uuid()]", "now.day")] == [True, True, False]


def test_a_long_sum_is_within_the_limits():
    assert Expression(" + ".join(["a.n"] * 80)).evaluate(Names({"a": {"n": 1}})) == 80


def test_evaluating_loads_no_heavy_library():
    code = "import sys, levada.expressions as e; e.Expression('len([])').evaluate(e.Names({})); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"duckdb", "pyarrow", "re2", "levada.expressions.sql.compiler"} & set(loaded)


VALUES = {
    "nan": float("nan"),
    "inf": float("inf"),
    "price": Decimal("-1.50"),
    "born": date(1, 1, 1),
    "seen": datetime(9999, 12, 31, 23, tzinfo=UTC),
    "clock": time(12),
    "rows": [{"n": 1}, {"n": "a"}, None],
}
ATOMS = [*VALUES, "null", "true", "0", "-1", "3", "2.5", "10**30", "b'\\xff'", "[]", "{}", "[[1, 2]]", "gone"]
ATOMS += map(repr, ("", "a", "n", "%Y%", "(", "days", "UTC", "2024-01-01"))
ATOMS += ["record", "record.n", "record.s", "record.n", "record.s"]
SHAPES = [f"@ {sign} @" for sign in (*"+-*/%<", "//", "**", "==", "in", "and", "or")]
SHAPES += ["@[@]", "@[@:@:@]", "@.n", "-@", "[@, *@]", "{@: @, **@}", "[@ for a, b in @]", "[@ for a in @ if @]"]
SHAPES += ['f"""{@:{@}}"""', "@ if @ else @", "default(@, @)", "exists(@)", "@ < @ < @", "max(@, key=@)", "zip(@, @)"]
NOISE = [*"()[]{}.,:'\"\\\n\r#=!*é\0\ud800", " for ", "lambda", " await ", "yield", ":="]


def invent(chance, depth):
    if not depth:
        return chance.choice(ATOMS)
    function = chance.choice(list(FUNCTIONS.values()))
    arity = (
        chance.randint(1, 3) if function.rest else len(function.parameters) - chance.randint(0, len(function.defaults))
    )
    first, *rest = chance.choice([chance.choice(SHAPES), f"{function.name}({', '.join('@' * arity)})"]).split("@")
    return first + "".join(f"({invent(chance, chance.randrange(depth))}){text}" for text in rest)


def is_value(value):
    if type(value) is dict:
        return all(type(key) is str and is_value(part) for key, part in value.items())
    if type(value) is list:
        return all(map(is_value, value))
    return value is None or type(value) in (bool, int, float, Decimal, str, bytes, date, datetime, time)


def test_any_source_gives_a_value_or_one_of_our_errors(make_table):
    chance, table, values = random.Random(0), make_table({"n": "BIGINT", "s": "VARCHAR"}, []), 0
    for _ in range(4000):
        source = invent(chance, chance.randint(1, 3))
        if chance.random() < 0.2:
            at = chance.randrange(len(source))
            source = source[:at] + chance.choice(NOISE) + source[at + chance.randint(0, 1) :]
        try:
            expression = Expression(source)
        except ExpressionError as error:
            assert 0 <= error.offset <= len(source), source  # noqa: PT017
            continue
        with suppress(Failure, NoSql):
            assert table.compiled(expression.to_sql, VALUES).sql, source
        with suppress(Failure):
            assert is_value(expression.bind(Names(VALUES), "record")({"n": 2, "s": "a"})), source
            values += 1
    assert values > 500
