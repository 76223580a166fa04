import math
import pickle
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from levada.data.lazy import Lazy
from levada.expressions import Environment, Expression, Missing, Names
from levada.problems import Failure


def evaluate(source, **names):
    return Expression(source).evaluate(Names(names))


def refusal(source, **names):
    with pytest.raises(Failure) as caught:
        evaluate(source, **names)
    return caught.value


class Rows(Lazy):
    def __init__(self, rows):
        self.rows = rows
        self.loads = 0

    def __len__(self):
        return len(self.rows)

    def __getitem__(self, at):
        return self.rows[at]

    def __iter__(self):
        return iter(self.rows)

    def load(self):
        self.loads += 1
        return self.rows


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("[null + 1, -null, 'a' * null, null / 0, len(null), null[1:]]", [None] * 6),
        ("[null < 1, null >= null, null == null, null != 0, 1 in null]", [False, False, True, True, False]),
        ("[true == 1, [0] == [false], 1 in [true], '1' == 1, 1 == 1.0]", [False, False, False, False, True]),
        ("decimal('0.2') + 0.1", Decimal("0.3")),
        ("decimal('0.1') == 0.1", True),
        ("decimal('1' * 40) * 2", Decimal("2" * 40)),
        ("[decimal('-7.5') // 2, decimal('-7.5') % 2]", [Decimal(-4), Decimal("0.5")]),
        ("decimal('1') / 4", 0.25),
        ("2 ** 53 + 1 > 2.0 ** 53", True),
        ("(-1) ** (10 ** 3000 + 1)", -1),
        ("round(decimal('2.665'), 2)", Decimal("2.66")),
        ("sum([0.01] * 1000)", 10.0),
        ("sum(n > 1 for n in [1, 2, 3])", 2),
        ("[0 or '' or [], 1 and 'b', 0 and 1 / 0, 1 if true else 1 / 0]", [[], "b", 0, 1]),
        ("2 < 1 < 1 / 0", False),
        ("[x for x in [1, 2, 3] if 1 < x < 3]", [2]),
        ("[[a, c] for a, (b, c) in [[1, [2, 3]]]]", [[1, 3]]),
        ("[x for x in [[1, 2]] for x in x]", [1, 2]),
        ("sorted([[2, 'a'], [1, 'b'], [1, 'a']])", [[1, "a"], [1, "b"], [2, "a"]]),
        ("unique([1, true, 1.0, {'a': 1, 'b': 2}, {'b': 2, 'a': 1}])", [1, True, {"a": 1, "b": 2}]),
        ("f'{null}|{true}|{[1]}|{null:.2f}|{5:>{1 + 2}}'", "|true|[1]||  5"),
        ("(1, (2,))", [1, [2]]),
        ("  1 +\n  2  # three\n", 3),
        (r"'\d.in' + r'\.for'", r"\d.in\.for"),
        ("date(2024, 1, 2) > '2024-01-01T23:00'", True),
        ("date(2024, 1, 2) == 'soon'", False),
        ("date_add(to_zone('2026-03-28T09:00Z', 'Europe/Lisbon'), 1).hour()", 9),
        ("date_add(to_zone('2026-03-28T09:00Z', 'Europe/Lisbon'), 24, 'hours').hour()", 10),
        ("str(datetime('2026-03-29T01:30', zone='Europe/Lisbon'))", "2026-03-29T02:30:00+01:00"),
        ("str(start_of('2026-07-01T23:30Z', 'day', 'Europe/Lisbon'))", "2026-07-02T00:00:00+01:00"),
        ("date_diff('2024-01-01', '2024-03-31', 'months')", -2),
        ("date_add('2024-02-29', 1, 'year')", date(2025, 2, 28)),
    ],
)
def test_expression_gives(source, expected):
    assert repr(evaluate(source)) == repr(expected)


def test_nan_is_in_no_order_and_equal_to_nothing():
    assert not any(evaluate("[x == x, x < 1, x >= 1, x > decimal(1), x in [x]]", x=math.nan))


def test_a_time_without_zone_compares_as_utc():
    assert evaluate("a == b", a=datetime(2024, 1, 1, 8), b=datetime(2024, 1, 1, 8, tzinfo=UTC))


def test_any_word_after_a_dot_is_a_key():
    value = {"from": 1, "True": 2, "items": 3, "keys": 4, "nº": 5, "__class__": 6}
    source = "[x.from, x.True, x.items, x.keys, x.nº, x.__class__, f'{x.from}', x.keys()[0]]"
    assert evaluate(source, x=value) == [1, 2, 3, 4, 5, 6, "1", "from"]


@pytest.mark.parametrize("source", ["''.__class__", "x.__len__", "x.rows", "f'{x.rows}'", "__builtins__", "env"])
def test_no_attribute_or_name_of_python_is_reached(source):
    assert isinstance(refusal(source, x=Rows([])), Missing)


def test_a_missing_key_lists_those_present_and_the_nearest():
    message = refusal("1 + len(order.nmae.first)", order={"id": 1, "name": "a"}).message
    assert message == 'in `order.nmae`: there is no key "nmae"; the keys are "id", "name"; did you mean "name"?'


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("[1, 'é' > 2]", "in `'é' > 2`: cannot order text \"é\" and a number 2"),
        ("1 +\n 2 % 0", "in `2 % 0`: division by zero"),
        ("decimal(0) // 0", "division by zero"),
        ("[n.upper() for n in [5]]", "in `n.upper()`: expected text, not a number 5"),
        ("true + 1", '"+" does not work on a boolean true and a number 1'),
        ("'%s' % 1", '"%" does not work on text'),
        ("today() - 1", "date_add()"),
        ("today() < 'soon'", "cannot order a date"),
        ("int('2.5')", "is not an integer"),
        ("(-8) ** 0.5", "no fractional power"),
        ("sum(['1'])", 'cannot add up text "1"'),
        ("sorted([1, 'a'])", "cannot order"),
        ("sorted([{'n': 1}], key='m')", 'there is no key "m"'),
        ("zip([1], [])", "differ in length"),
        ("to_zone(now(), '../x')", "there is no time zone"),
        ("from_json('{')", "in `from_json('{')`: not valid JSON"),
        ("default(1 / 0, 2)", "division by zero"),
    ],
)
def test_a_failure_quotes_the_piece_at_fault(source, message):
    failure = refusal(source)
    assert message in failure.message
    assert failure.code == "expression_error"


def test_a_bad_pattern_fails_without_a_word_on_standard_error(capfd):
    assert "not valid RE2" in refusal("regex_search('a', '(?=a)')").message
    assert capfd.readouterr().err == ""


def test_guards_treat_missing_and_null_alike():
    source = "[default(gone.a, x.none, x.list[3], x.none.a, 0), default(gone, lost), exists(x.nope), exists(x.list)]"
    assert evaluate(source, x={"none": None, "list": []}) == [0, None, False, True]


def test_a_record_has_null_for_what_it_lacks_at_its_first_level_only():
    assert Expression("[record.a, record['a'], record[k]]").bind(Names({"k": "a"}), "record")({}) == [None] * 3
    with pytest.raises(Missing):
        Expression("record.a.b").bind(Names({}), "record")({"a": {}})


def test_bound_names_shadow_the_environment():
    assert Expression("a + b + c").bind(Names({"a": 100, "c": 3}), "a", "b")(1, 2) == 6


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("[len(t), t[-1], t[1:], not t, 2 in t, t == [1, 2, 3]]", [3, 3, [2, 3], False, True, True]),
        ("[sum(t), min(t), max(t), avg(t), [n for n in t]]", [6, 1, 3, 2.0, [1, 2, 3]]),
    ],
)
def test_reading_a_table_does_not_load_it(source, expected):
    table = Rows([1, 2, 3])
    assert (evaluate(source, t=table), table.loads) == (expected, 0)


def test_a_table_by_itself_stays_lazy():
    table = Rows([1])
    assert evaluate("default(t, [])", t=table) is table


@pytest.mark.parametrize("source", ["[t][0]", "{'a': t}.a", "[t for n in [1]][0]", "[o][0].t", "o.values()[0]"])
def test_a_table_put_inside_a_value_is_loaded(source):
    table = Rows([1])
    assert type(evaluate(source, t=table, o={"t": table})) is list


def test_the_clock_and_randomness_come_from_the_environment():
    class Fixed(Environment):
        def now(self):
            return datetime(2026, 1, 1, 23, tzinfo=UTC)

        def entropy(self, size):
            return bytes(size)

    expression = Expression("[today('Asia/Tokyo'), uuid(), random(), random_hex(3)]")
    assert expression.evaluate(Fixed()) == [date(2026, 1, 2), "00000000-0000-4000-8000-000000000000", 0.0, "000"]


def test_a_failure_of_the_environment_keeps_its_code():
    assert refusal("default(secret('KEY'), '')").code == "missing_secret"


def test_an_expression_survives_pickling():
    assert pickle.loads(pickle.dumps(Expression("1 + 1"))).evaluate(Names({})) == 2


@pytest.mark.parametrize(
    "source",
    [
        "9 ** 9 ** 9",
        "10 ** 3000 * 10 ** 3000",
        "'a' * 10 ** 10",
        "range(10 ** 30)",
        "[[[0] * 10000] * 10000] * 10000",
        "f'{1:999999999999}'",
        "f'{1.0:.999999999f}'",
        "'a'.zfill(10 ** 10)",
        "round(1, -10 ** 9)",
        "int(from_json('1e999999999'))",
        "('a' * 100000).replace('a', 'a' * 100000)",
        "('a' * 100000).join(range(100000))",
        "regex_replace('a' * 10 ** 6, '.+', r'\\0' * 1000)",
        "[0 for a in range(10 ** 6) for b in 'a' * 9_500_000]",
        "[len('a' * (10 ** 7 - n)) for n in range(10 ** 5)]",
        "[big.find(str(n)) for big in ['a' * 10 ** 7] for n in range(10 ** 5)]",
        "[[a, a] for a in " * 40 + "['a']" + "]" * 40,
        "[" + "'a' * 10 ** 7, " * 1000 + "]",
    ],
    ids=lambda source: source[:40],
)
def test_too_much_work_or_too_large_a_result_is_refused(source):
    assert refusal(source).code == "limit_exceeded"


def test_a_million_rows_are_within_the_limits():
    assert evaluate("sum(row.n for row in t)", t=Rows([{"n": 2}] * 10**6)) == 2 * 10**6
