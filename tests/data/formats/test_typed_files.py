from datetime import datetime
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from levada.data.formats.options import ReadOptions, WriteOptions
from levada.data.formats.registry import FORMATS
from levada.data.table import Table
from levada.problems import Failure

LONG = Decimal("1234567890123456789012345678901234567890.25")


@pytest.fixture(params=["parquet", "arrow"])
def name(request):
    return request.param


@pytest.fixture
def read(name, tmp_path):
    """Save each table with pyarrow, and read them all as one."""

    def read(*tables):
        paths = [tmp_path / f"year=1999/r[{number}]*.{name}" for number in range(len(tables))]
        paths[0].parent.mkdir(exist_ok=True)
        for path, table in zip(paths, map(pa.table, tables), strict=True):
            with (pq.ParquetWriter if name == "parquet" else pa.ipc.new_stream)(str(path), table.schema) as writer:
                writer.write_table(table)
        return FORMATS[name].read(paths, ReadOptions())

    return read


def test_a_path_is_neither_a_glob_nor_a_partition(read):
    assert read({"year": [2026]}, {"year": [2027]}).load() == [{"year": 2026}, {"year": 2027}]


def test_names_zones_and_metadata_survive_reading_and_writing(read, name, tmp_path):
    fields = [pa.field("at", pa.timestamp("ns", "Asia/Tokyo")), pa.field("AT", pa.int64(), metadata={"role": "Target"})]
    given = pa.table([[1], [2]], schema=pa.schema(fields))
    FORMATS[name].write(read(given), tmp_path / "copy", WriteOptions())
    assert (
        FORMATS[name].read([tmp_path / "copy"], ReadOptions()).batches().read_all().equals(given, check_metadata=True)
    )


@pytest.mark.parametrize(
    ("array", "value"),
    [
        (pa.array([LONG], pa.decimal256(50, 2)), LONG),
        (pa.array([Decimal("1.5")], pa.decimal256(20, 1)), Decimal("1.5")),
        (pa.array([1], pa.timestamp("ns")), "1970-01-01T00:00:00.000000001"),
        (pa.array([2000], pa.duration("ns")), "PT0.000002S"),
        (pa.array([0.5], pa.float16()), 0.5),
    ],
)
def test_unusual_types_are_not_rounded(read, name, array, value, tmp_path):
    FORMATS[name].write(read({"x": array}), tmp_path / "copy", WriteOptions())
    assert FORMATS[name].read([tmp_path / "copy"], ReadOptions()).load() == [{"x": value}]


def test_a_duration_finer_than_a_table_holds_is_refused(read):
    with pytest.raises(Failure, match='column "x" does not fit'):
        read({"x": pa.array([1], pa.duration("ns"))}).load()


def test_int96_times_keep_their_nanoseconds(tmp_path):
    given = pa.table({"x": pa.array([1, 0], pa.timestamp("ns"))})
    pq.write_table(given, tmp_path / "a", use_deprecated_int96_timestamps=True)
    table = FORMATS["parquet"].read([tmp_path / "a"], ReadOptions())
    assert table.load() == [{"x": "1970-01-01T00:00:00.000000001"}, {"x": datetime(1970, 1, 1)}]


def test_a_file_that_duckdb_wrote_is_read(tmp_path):
    fields = "INTERVAL 2 DAY AS i, '00000000-0000-0000-0000-000000000001'::UUID AS u, '[1]'::JSON AS j"
    with duckdb.connect() as connection:
        connection.sql(f"SELECT {fields}").write_parquet(str(tmp_path / "a"))
    table = FORMATS["parquet"].read([tmp_path / "a"], ReadOptions())
    assert table.load() == [{"i": "P2D", "u": "00000000-0000-0000-0000-000000000001", "j": [1]}]


def test_files_join_by_column_name_in_a_type_that_holds_all(read):
    table = read({"a": [1], "b": [None]}, {"c": [True], "b": pa.array(["x"]).dictionary_encode(), "a": [2.5]})
    assert table.load() == [{"a": 1, "b": None, "c": None}, {"a": 2.5, "b": "x", "c": True}]


@pytest.mark.parametrize(("first", "second"), [(1, "x"), (Decimal("0.1"), 0.5), ("x", b"x"), (2**53 + 1, 0.5)])
def test_files_that_no_one_type_joins_are_refused(read, first, second):
    with pytest.raises(Failure, match='column "a"'):
        read({"a": [first]}, {"a": [second]}).load()


def test_a_file_of_another_format_is_named(name, tmp_path):
    (tmp_path / "a").write_text("id,name\n1,x\n")
    with pytest.raises(Failure, match=f"(?i)a is not an? {name} file"):
        FORMATS[name].read([tmp_path / "a"], ReadOptions())


def test_a_file_that_changes_before_its_rows_are_read_fails(read):
    table = read({"a": [1]})
    read({"a": [1, 2, 3]})
    with pytest.raises(Failure) as failure:
        table.load()
    assert failure.value.code == "source_changed"


@pytest.mark.parametrize("kind", [list, Table.from_records])
def test_a_mixed_field_is_refused_by_name_and_row(name, kind, tmp_path):
    with pytest.raises(Failure, match='field "v" is a number 1 in row 2 and text "x" in row 3'):
        FORMATS[name].write(kind([{"v": None}, {"v": 1}, {"v": "x"}]), tmp_path / "a", WriteOptions())


def test_an_empty_list_reads_back_empty(name, tmp_path):
    assert FORMATS[name].write([], tmp_path / "a", WriteOptions()) == 0
    assert FORMATS[name].read([tmp_path / "a"], ReadOptions()).load() == []
