import math
from datetime import datetime
from zoneinfo import ZoneInfo

import pyarrow as pa
import pytest

from levada.data.table import Table


def test_lists_and_tables_agree(draws, assert_kinds_agree):
    for _ in range(15):
        rows = [row | {"id": at} for at, row in enumerate(draws.rows(a=draws.kind(), b=draws.kind()))]
        by = [draws.choice(["", "-"]) + name for name in draws.sample("ab", draws.randint(1, 2))]
        assert_kinds_agree("sort", {"by": by}, rows)


@pytest.mark.parametrize(("by", "ids"), [("k", [3, 1, 4, 0, 2]), ("-k", [1, 4, 3, 0, 2])])
def test_ties_keep_their_order_and_null_is_last(out_of, kind, by, ids):
    rows = [{"id": at, "k": k} for at, k in enumerate([None, 5, None, 2, 5])]
    assert [row["id"] for row in out_of("sort", {"by": by}, kind(rows))] == ids


def test_text_is_ordered_by_code_point(out_of, kind):
    rows = [{"k": text} for text in ["😀", "a", "\uff5e", "Z", "é"]]
    assert "".join(row["k"] for row in out_of("sort", {"by": "k"}, kind(rows))) == "Zaé\uff5e😀"


def test_nan_is_the_greatest_number(out_of, kind):
    rows = [{"id": at, "k": k} for at, k in enumerate([math.nan, None, math.inf, -1.0])]
    assert [row["id"] for row in out_of("sort", {"by": "k"}, kind(rows))] == [3, 2, 0, 1]


def test_times_in_the_repeated_hour_are_ordered_by_instant(out_of, kind):
    lisbon = ZoneInfo("Europe/Lisbon")
    later, earlier = datetime(2026, 10, 25, 1, 10, fold=1, tzinfo=lisbon), datetime(2026, 10, 25, 1, 50, tzinfo=lisbon)
    assert [row["at"].minute for row in out_of("sort", {"by": "at"}, kind([{"at": later}, {"at": earlier}]))] == [
        50,
        10,
    ]


def test_mixed_types_name_the_field_and_the_row(error_of, kind):
    error = error_of("sort", {"by": "size"}, kind([{"size": 1}, {"size": None}, {"size": "XL"}]))
    assert '"size": row 3 has text "XL", but row 1 has a number 1' in error


def test_a_misspelt_field_suggests_the_nearest(error_of, kind):
    assert 'did you mean "amount"?' in error_of("sort", {"by": "-amuont"}, kind([{"amount": 1}]))


def test_columns_keep_their_types_and_metadata(out_of, tagged):
    assert out_of("sort", {"by": "n"}, tagged).columns == tagged.columns


def test_order_and_ties_survive_later_steps_on_many_threads(run_flow):
    rows = Table.from_arrow(pa.table({"id": range(300_000), "k": [n * 7 % 5 for n in range(300_000)]}))
    run = run_flow(
        """
        steps:
          ordered: {type: sort, from: "{{ trigger.rows }}", config: {by: -k}}
          some: {type: data_filter, from: ordered, config: {condition: record.id % 1000 < 7}}
          ids: {type: column_mapper, from: some, config: {mappings: [{source: id}], drop_unmapped: true}}
          part: {type: limit, from: ids, config: {offset: 250, count: 900}}
        output: "{{ [row.id for row in part] }}"
        """,
        {"rows": rows},
    )
    assert run.output == sorted((n for n in range(300_000) if n % 1000 < 7), key=lambda n: -(n * 7 % 5))[250:1150]
