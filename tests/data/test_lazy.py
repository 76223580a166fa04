from functools import reduce

import pytest

from levada.data.lazy import holds_lazy, loaded
from levada.data.table import Table
from levada.problems import Failure


@pytest.fixture
def table():
    return Table.from_records([{"n": 1}])


def test_a_value_is_searched_however_deep_and_shared_it_is(table):
    without, within = (reduce(lambda part, _: [part, {"k": part}], range(2000), core) for core in (1, table))
    assert loaded(without) is without
    assert holds_lazy(within)


def test_only_the_parts_that_hold_a_table_are_copied(table):
    value = {"plain": [1], "deep": [{"rows": table}]}
    result = loaded(value)
    assert result["plain"] is value["plain"]
    assert repr(result["deep"]) == "[{'rows': [{'n': 1}]}]"


def test_a_value_that_holds_itself_and_a_table_is_refused(table):
    value = []
    value += [value, table]
    with pytest.raises(Failure, match="holds itself"):
        loaded(value)
