from datetime import UTC
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from levada.data.formats.options import ReadOptions, WriteOptions
from levada.data.formats.registry import FORMATS
from levada.data.table import Table
from levada.data.values import from_json, to_json

seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
TEXT = st.text("aé😀 ,;\t\"'\\\r\n#=+-@.1e%\0", max_size=5)
NAMES = st.sampled_from(["id", "ID", "c0", "c1", "a b", 'say "x"', "é", "order", "=sum", "a,b", "it's"])
DECIMALS = st.integers(-(10**30), 10**30).map(lambda digits: Decimal(f"{digits}e-3"))
FLOATS = st.floats(allow_nan=False, allow_infinity=False)
INTEGERS = st.integers(-(10**30), 10**30)
PLAIN = [st.none(), st.booleans(), st.integers(-99, 99), INTEGERS, FLOATS, DECIMALS, st.dates(), st.datetimes()]
MOMENTS = st.datetimes().filter(lambda moment: 1980 < moment.year < 2100)
UTC_TIMES = MOMENTS.map(lambda moment: moment.replace(tzinfo=UTC))
TOKYO_TIMES = MOMENTS.map(lambda moment: moment.replace(tzinfo=ZoneInfo("Asia/Tokyo")))
FLAT = st.sampled_from([*PLAIN, UTC_TIMES, TEXT, TEXT])
ANY = st.recursive(
    FLAT | st.sampled_from([st.binary(max_size=4), st.times()]),
    lambda kinds: (
        kinds.map(lambda kind: st.lists(st.none() | kind, max_size=3))
        | st.dictionaries(st.sampled_from(["a", "order", "x y"]), kinds, min_size=1).map(st.fixed_dictionaries)
    ),
    max_leaves=3,
) | st.sampled_from([TOKYO_TIMES, st.just({"k": 1, "K": [1, "x"]})])


def tables(kinds, names=NAMES):
    columns = st.dictionaries(names, kinds.map(lambda kind: st.none() | kind), min_size=1, max_size=4)
    return columns.flatmap(lambda fields: st.lists(st.fixed_dictionaries(fields), min_size=1, max_size=6))


def written(name, data, folder, **options):
    path = folder / f"rows.{name}"
    assert FORMATS[name].write(data, path, WriteOptions(**options)) == len(data)
    return path


@pytest.mark.parametrize("name", ["parquet", "arrow"])
@seeded
@given(rows=tables(ANY))
def test_typed_formats_give_back_the_same_rows(name, rows, tmp_path):
    assert FORMATS[name].read([written(name, rows, tmp_path)], ReadOptions()).load() == rows


@pytest.mark.parametrize("name", ["json", "jsonl"])
@seeded
@given(rows=tables(ANY))
def test_json_formats_give_back_the_same_json(name, rows, tmp_path):
    back = FORMATS[name].read([written(name, rows, tmp_path)], ReadOptions(as_table=True))
    assert from_json(to_json(back)) == from_json(to_json(rows))


@seeded
@given(
    rows=tables(
        st.sampled_from(
            [st.integers(-99, 10**15), st.dates(), st.booleans(), st.floats(-9, 9), TEXT.map("x{}x".format)]
        )
    )
)
def test_csv_gives_back_the_same_rows(rows, tmp_path):
    rows = [{"n": number, **row} for number, row in enumerate(rows)]
    back = FORMATS["csv"].read([written("csv", rows, tmp_path, raw=True)], ReadOptions())
    assert from_json(to_json(back)) == from_json(to_json(rows))


@pytest.mark.parametrize(("name", "kinds"), [("csv", FLAT), ("tsv", FLAT), ("csv", ANY), ("json", ANY), ("jsonl", ANY)])
@seeded
@given(data=st.data())
def test_a_list_and_its_table_give_the_same_bytes(name, kinds, data, tmp_path):
    rows = data.draw(tables(kinds))
    options = data.draw(st.fixed_dictionaries({"raw": st.booleans(), "header": st.booleans()} if "sv" in name else {}))
    table = Table.from_records(rows)
    expected = written(name, table.load(), tmp_path, **options).read_bytes()
    assert written(name, table, tmp_path, **options).read_bytes() == expected
