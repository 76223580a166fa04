import math
from datetime import UTC, date, datetime, time
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest

from levada.data.work import Cancelled, Work
from levada.expressions import Expression, Names, Template
from levada.problems import Failure

AWKWARD = [
    *(None, True, False, 0, 1, 1.0, Decimal("1.00"), 0.1, Decimal("0.1"), math.nan, math.inf, Decimal("NaN")),
    *(2**53, 2**53 + 1, 2.0**53, 10**23, 1e23, Decimal("1e23"), 10**400, "", "1", b"1"),
    *("2026-01-02", "2026-01-02T01:00+01:00", date(2026, 1, 2), datetime(2026, 1, 2), "09:00", time(9)),
    *(time(9, tzinfo=UTC), datetime(2026, 10, 25, 1, 30, tzinfo=UTC)),
    datetime(2026, 10, 25, 1, 30, fold=1, tzinfo=ZoneInfo("Europe/Lisbon")),
    *([], [1], [1.0], [True], {}, {"a": "2026-01-02", "b": 1}, {"b": 1.0, "a": date(2026, 1, 2)}),
]


class Counted(list):
    readings = 0

    def __iter__(self):
        self.readings += 1
        return super().__iter__()


def bound(source, **names):
    return Expression(source).bind(Names(names), "record")


@pytest.mark.parametrize(
    "source", ["record > sum([n for n in all]) / len(all)", "record in all", "[n for n in [record] if n > max(all)]"]
)
def test_what_all_rows_share_is_not_read_for_each_row(source):
    numbers = Counted(range(10))
    holds = bound(source, all=numbers)
    holds(0)
    first = numbers.readings
    for row in range(20):
        holds(row)
    assert numbers.readings == first


def test_each_binding_and_each_row_has_its_own_values():
    source = "[n + sum(record) + sum(all) for n in record if n in record]"
    assert [bound(source, all=[100])([1]), *map(bound(source, all=[200]), ([1], [2]))] == [[102], [202], [204]]


def test_a_part_that_reads_an_outer_loop_is_computed_for_each_turn():
    source = "[[n for n in [1, 2] if n in [n for n in row]] for row in [[1], [2]]]"
    assert Expression(source).evaluate(Names({})) == [[1], [2]]


@pytest.mark.parametrize("whole", ["b", "[n for n in b]", "{n: true for n in b}"])
def test_a_comprehension_can_search_a_long_list(whole):
    names = Names({"a": list(range(50_000)), "b": list(range(49_998, 100_000))})
    assert Expression(f"[n for n in a if n in {whole}]").evaluate(names) == [49_998, 49_999]


def test_a_shared_part_fails_only_for_a_row_that_reaches_it():
    value = bound("1 / len(none) if record else 0", none=[])
    assert value(False) == 0
    with pytest.raises(Failure, match=r"in `1 / len\(none\)`: division by zero"):
        value(True)


def test_a_random_part_is_drawn_for_each_row_and_turn():
    draw = bound("[upper(uuid()) for n in range(2)]")
    assert len({*draw(1), *draw(1)}) == 4


def test_a_search_by_hash_finds_just_what_is_equal():
    equal = Expression("a == b").bind(Names({}), "a", "b")
    for items in [*([item] for item in AWKWARD), AWKWARD[::2], AWKWARD[1::2]]:
        holds = bound("record in items", items=items)
        for part in AWKWARD:
            assert holds(part) == any(equal(part, item) for item in items), (part, items)


@pytest.mark.parametrize("source", ["[n for n in range(2000)]", "sum(range(2000))", "[len('a' * n) for n in [10**6]]"])
def test_long_work_stops_when_it_is_cancelled(source):
    work = Work()
    work.cancel()
    with pytest.raises(Cancelled):
        work.run(lambda: Expression(source).evaluate(Names({})))


@pytest.mark.parametrize("source", ["[n for n in record]", "sorted(record)", "1 in record"])
def test_rows_that_may_be_costly_stop_when_cancelled(source):
    work, value = Work(), bound(source)
    work.cancel()
    with pytest.raises(Cancelled):
        work.run(lambda: value([1]))


@pytest.mark.parametrize(
    ("source", "loops"),
    [("any(n for n in a)", True), ("range(a)", True), ("[0] * a", True), ("a * 2", False), ("upper(a) in b", False)],
)
def test_an_expression_tells_whether_it_loops(source, loops):
    assert Expression(source).loops is Template(f"is {{{{ {source} }}}}").loops is loops
