from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from random import Random
from uuid import UUID
from zoneinfo import ZoneInfo

import pyarrow as pa
import pytest

from levada.data.records import BATCH_ROWS, MAX_COLUMNS
from levada.data.table import Table
from levada.problems import Failure

NOON = datetime(2026, 3, 1, 12)


def column(values, kind=list):
    table = Table.from_records(kind({"x": value} for value in values))
    return table.columns[0].type, [row["x"] for row in table]


@pytest.mark.parametrize("kind", [list, iter])
@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([True, None], "BOOLEAN"),
        ([1, -(2**63)], "BIGINT"),
        ([1, 2.5], "DOUBLE"),
        ([2**53 + 1, 0.5], "DECIMAL(18,1)"),
        ([2**63, 1], "DECIMAL(38,0)"),
        ([10**38, 1], "JSON"),
        ([Decimal("1.25"), 3, 0.5], "DECIMAL(18,2)"),
        (["2026-03-01", ""], "VARCHAR"),
        ([b"\x00\xff"], "BLOB"),
        ([date(1, 1, 1)], "DATE"),
        ([time(23, 59, 59, 1)], "TIME"),
        ([NOON], "TIMESTAMP"),
        ([NOON.replace(tzinfo=UTC), NOON.replace(tzinfo=ZoneInfo("Asia/Tokyo"))], "TIMESTAMPTZ"),
        ([None, None], "NULL"),
        ([[1], [], None, [None]], "BIGINT[]"),
        ([{"order": [0.5, Decimal("0.25")]}, None], 'STRUCT("order" DECIMAL(18,2)[])'),
        ([1, "1", None, [True]], "JSON"),
        ([True, 1], "JSON"),
        ([{"id": 1, "ID": 2}], "JSON"),
        ([{"": 1}], "JSON"),
        ([{}], "JSON"),
        ([{"a": 1}, {"a": "x"}], "JSON"),
    ],
)
def test_a_field_gets_the_type_that_changes_no_value(values, expected, kind):
    assert column(values, kind) == (expected, values)


@pytest.mark.parametrize("kind", [list, iter])
def test_a_late_decimal_counts_the_digits_of_earlier_floats(kind):
    _, values = column([0.125] * BATCH_ROWS + [1] * BATCH_ROWS + [Decimal("0.1")], kind)
    assert (values[0], values[-1]) == (Decimal("0.125"), Decimal("0.1"))


@pytest.mark.parametrize("kind", [list, iter])
def test_a_table_has_every_key_in_the_order_first_seen(kind):
    table = Table.from_records(kind([{"b": 1}] * BATCH_ROWS + [{"a": "late", "B": 2}]))
    assert list(table[0].items()) == [("b", 1), ("a", None), ("B", None)]
    assert table[-1] == {"b": None, "a": "late", "B": 2}


def test_big_integers_come_back_as_integers():
    assert type(column([2**70])[1][0]) is int


@pytest.mark.parametrize("zone", [ZoneInfo("Asia/Tokyo"), timezone(timedelta(hours=-3, minutes=-30))])
def test_a_zone_that_all_times_share_is_kept(zone):
    moment = NOON.replace(tzinfo=zone)
    assert column([moment])[1][0].isoformat() == moment.isoformat()


@pytest.mark.parametrize(
    "value",
    [
        date(1, 2, 3),
        NOON.replace(microsecond=5),
        NOON.replace(tzinfo=ZoneInfo("Asia/Tokyo")),
        datetime(2026, 10, 25, 1, 30, tzinfo=ZoneInfo("Europe/Lisbon"), fold=1),
        Decimal("-0.00000000010"),
        2**70,
        {"days": [date(2026, 3, 1), None], "inner": {"n": 1}},
    ],
)
def test_a_long_column_gives_the_very_values_that_a_short_one_does(value):
    assert repr(column([None, value] * 1500)[1][:2]) == repr(column([None, value])[1]) == repr([None, value])


@pytest.mark.parametrize("length", [1, 1500])
def test_a_date_that_no_value_holds_is_named(length):
    with pytest.raises(Failure, match='field "x" has a value that is out of range'):
        Table.from_arrow(pa.table({"x": pa.array([4_000_000] * length, pa.date32())})).load()


@pytest.mark.parametrize("width", [3000, 60])
def test_objects_with_ever_new_keys_stay_as_they_are(width):
    values = [{f"user{number % width}": {f"day{number // width}": 1}} for number in range(3000)]
    assert column(values) == ("JSON", values)


def test_rows_with_ever_new_keys_are_refused():
    with pytest.raises(Failure, match="different keys") as refusal:
        Table.from_records([{f"{number}a": 1, f"{number}b": 2} for number in range(MAX_COLUMNS)])
    assert refusal.value.code == "limit_exceeded"


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ([{"x": {1, 2}}], 'field "x", a Python set is not a value'),
        ([{"x": "\ud800"}], 'field "x" has a value that is out of range or malformed'),
        ([{1: 2}], "keys must be text"),
        ([{}, 5], "item 1 is a number 5"),
    ],
)
def test_what_no_table_holds_is_named(records, message):
    with pytest.raises(Failure, match=message):
        Table.from_records(records)


@pytest.mark.parametrize(
    ("array", "values"),
    [
        (pa.array([2**64 - 1], pa.uint64()), [2**64 - 1]),
        (pa.array([0.1], pa.float32()), [0.1]),
        (pa.array(["a", None]).dictionary_encode(), ["a", None]),
        (pa.array([UUID(int=1).bytes], pa.uuid()), [str(UUID(int=1))]),
        (pa.array([[(1, 2)], None], pa.map_(pa.int8(), pa.uint64())), [{"1": 2}, None]),
        (pa.array([[1, 2], None], pa.list_(pa.int8(), 2)), [[1, 2], None]),
        (pa.array([{"n": 1}, None], pa.struct([("n", pa.uint64())])), [{"n": 1}, None]),
        (pa.array([1000], pa.timestamp("ns")), [datetime(1970, 1, 1, 0, 0, 0, 1)]),
        (pa.array([-1], pa.timestamp("ns", "UTC")), ["1969-12-31T23:59:59.999999999Z"]),
        (pa.array([1], pa.time64("ns")), ["00:00:00.000000001"]),
        (pa.array([1500], pa.duration("ms")), ["PT1.5S"]),
        (pa.array([(14, 3, 0)], pa.month_day_nano_interval()), ["P14M3D"]),
    ],
)
def test_arrow_types_become_values_without_loss(array, values):
    assert [row["x"] for row in Table.from_arrow(pa.table({"x": array}))] == values


def test_arrow_names_zones_and_metadata_come_out_as_they_went_in():
    schema = pa.schema(
        [pa.field("at", pa.timestamp("us", "Asia/Tokyo")), pa.field("AT", pa.int64(), metadata={"k": "v"})]
    )
    given = pa.table([[NOON], [1]], schema=schema)
    assert Table.from_arrow(given).batches().read_all().equals(given, check_metadata=True)


def test_two_arrow_columns_of_one_name_are_refused():
    with pytest.raises(Failure, match='2 columns are called "a"'):
        Table.from_arrow(pa.table([[1], [2]], ["a", "a"]))


def test_sparse_records_keep_each_value_in_its_row():
    values = [1, "a", [2.5], {"x": None}, None]
    records = [{f"k{at % 40}": values[at % 5], f"mixed{at % 33}": values[at % 2]} for at in range(200)]
    blank = {key: None for record in records for key in record}
    assert Table.from_records(records).load() == [blank | record for record in records]


@pytest.mark.parametrize("spooled", [False, True])
def test_large_rows_come_a_few_to_a_batch(spooled):
    table = Table.from_records({"text": Random(n).randbytes(2**19).hex()} for n in range(64))
    if spooled:
        table.spool()
    sizes = [batch.num_rows for batch in table.batches()]
    assert (sum(sizes), max(sizes) <= 16) == (64, True)
