import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pyarrow as pa
import pytest

from levada.data import query
from levada.data.columns import Column, Select
from levada.data.disk import Stamp
from levada.data.lazy import MAX_LOADED_ITEMS
from levada.data.table import Table
from levada.data.work import Cancelled, Work
from levada.problems import Failure

N = Column("n", "BIGINT")


def numbers(count, **options):
    return Table(lambda _: Select([(N, "range")], f"FROM range({count})"), **options)


def step(name, rows, sql="{n}", clauses="", **traits):
    """A table of the step `name`, in whose SQL `{n}` is the input's column and `{fail}` a failure."""

    def build(builder, relation):
        names = {"n": relation.term("n").sql}
        names["fail"] = builder.fail(f"'no good: ' || {names['n']}", "expression_error")
        return Select([(N, sql.format(**names))], f"FROM {relation.sql} {clauses.format(**names)}", **traits)

    return Work(name).run(lambda: Table(build, rows))


def shuffled(count):
    return step("shuffle", numbers(count), clauses="ORDER BY random()", heavy=True)


def twice(rows):
    def build(_, relation):
        both = f"(SELECT * FROM {relation.sql} UNION ALL SELECT * FROM {relation.sql}) AS {relation.alias}"
        return Select(relation.fields(), f"FROM {both} LIMIT 10", stops_early=True)

    return Table(build, rows)


def values(table):
    return [row["n"] for row in table]


def failure_of(action):
    with pytest.raises(Failure) as caught:
        action()
    return caught.value


def to_csv(table, path):
    return table.copy_to(path, lambda rows: [("n", rows.term("n").sql)], "FORMAT csv")


@pytest.fixture
def queries(monkeypatch):
    plans, reading = [], query.feeding
    monkeypatch.setattr(query, "feeding", lambda plan, cursor: plans.append(plan) or reading(plan, cursor))
    return plans


READERS = {
    "compute": Table.compute,
    "spool": Table.spool,
    "load": Table.load,
    "index": lambda table: table[-1],
    "arrow": lambda table: table.batches().read_all(),
    "copy": lambda table: to_csv(table, Work().new_file(".csv")),
}


def test_steps_fuse_into_one_query(queries, tmp_path):
    table = step("double", step("even", numbers(6), clauses="WHERE {n} % 2 = 0"), "{n} * 2")
    assert (table.columns, queries) == ((N,), [])
    assert to_csv(table, tmp_path / "out.csv") == 3
    assert ((tmp_path / "out.csv").read_text(), len(queries)) == ("n\n0\n4\n8\n", 1)
    assert [each.computed for each in table.lineage()] == [True] * 3


def test_a_long_list_of_constants_keeps_the_order_of_rows():
    table = step("some", numbers(300_000), clauses="WHERE {n} % 10 IN (9, 7, 5, 3, 1, 0)")
    assert values(table) == [n for n in range(300_000) if n % 10 in (0, 1, 3, 5, 7, 9)]


@pytest.mark.parametrize("read", READERS.values(), ids=READERS)
def test_a_failure_belongs_to_the_step_that_raised_it(read):
    table = step("after", step("check", numbers(200_000), "CASE WHEN {n} = 199999 THEN {fail} ELSE {n} END"))
    failure = failure_of(lambda: read(table))
    assert (failure.step, failure.code, failure.message) == ("check", "expression_error", "no good: 199999")


@pytest.mark.parametrize("read", READERS.values(), ids=READERS)
def test_an_overflow_belongs_to_the_step_that_caused_it(read):
    table = step("after", step("grow", step("before", numbers(3)), "{n} * 9223372036854775807"))
    failure = failure_of(lambda: read(table))
    assert failure.step == "grow"
    assert "2 * 9223372036854775807 is too large" in failure.message


def test_an_error_of_the_database_shows_no_sql():
    failure = failure_of(step("cast", numbers(3), "('x' || {n})::BIGINT").compute)
    assert failure.message == "cannot compute the rows: Could not convert string 'x0' to INT64"


def test_a_row_that_was_filtered_out_cannot_fail_a_later_step():
    kept = step("kept", step("renamed", numbers(50_000)), clauses="WHERE regexp_matches({n}::VARCHAR, '1$')")
    assert len(step("check", kept, clauses="WHERE CASE WHEN {n} % 10 = 1 THEN true ELSE {fail} END")) == 5000


def test_a_wrong_column_fails_its_step_without_a_query(queries):
    table = Work("typo").run(lambda: Table(lambda _, rows: rows.term("m"), numbers(1)))
    assert (failure_of(lambda: step("after", table).columns).step, queries) == ("typo", [])


def test_a_disk_that_takes_no_more_is_the_fault_of_no_table():
    code = """
import resource
from levada.data.table import Table, Failure
from levada.data.columns import Column, Select
rows = Table(lambda _: Select([(Column("n", "BIGINT"), "range")], "FROM range(100000)"))
rows.step = "rows"
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
try:
    rows.spool()
except Failure as failure:
    print(failure.code, failure.step)"""
    assert python(code) == "disk_full None"


def test_a_file_that_cannot_be_made_is_the_fault_of_no_table(tmp_path):
    failure = failure_of(lambda: to_csv(step("rows", numbers(3)), tmp_path / "absent" / "out.csv"))
    assert (failure.step, "absent/out.csv" in failure.message) == (None, True)


def test_a_failure_of_arrow_rows_keeps_its_words_and_its_step():
    def batches():
        yield pa.record_batch({"c0": [1]})
        raise Failure("the file ends too soon")

    def build(builder):
        name = builder.arrow(lambda: pa.RecordBatchReader.from_batches(pa.schema([("c0", pa.int64())]), batches()))
        return Select([(N, "c0")], f"FROM {name}")

    failure = failure_of(step("after", Work("source").run(lambda: Table(build))).compute)
    assert (failure.step, failure.message) == ("source", "the file ends too soon")


def test_a_table_that_a_build_gives_stands_in_for_good():
    source, builds = shuffled(3), []

    def build(*_):
        builds.append(1)
        return Table.from_records({"n": row["n"] + 1} for row in source)

    table = Table(build, source)
    assert (sorted(values(step("after", table))), len(table), builds) == ([1, 2, 3], 3, [1])


@pytest.mark.parametrize(("sql", "length", "last"), [("{n} + 1", 1000, 1002), ("greatest({n}, {n} + 1)", 100, 102)])
def test_a_long_chain_is_computed(sql, length, last):
    table = numbers(3)
    for _ in range(length):
        table = step("next", table, sql, "WHERE {n} >= 0")
    assert values(table)[-1] == last


@pytest.mark.parametrize("source", [lambda: numbers(1), lambda: Table.from_records(iter([{"n": 0}]))])
def test_a_chain_of_diamonds_is_computed(source):
    table = source()
    for _ in range(30):
        table = twice(table)
    assert values(table) == [0] * 10


@pytest.mark.parametrize(
    "records", [[], [{}, {}], [{"a": None}], [{"a": 1}, {"a": "x"}], [{"a": 1, "A": [{"b": None}]}]]
)
@pytest.mark.parametrize("form", [list, iter])
def test_records_survive_a_spool(records, form):
    assert Table.from_spool(Table.from_records(form(records)).spool()).load() == records


def test_a_spool_keeps_types_that_parquet_would_round():
    fields = [
        (Column("big", "HUGEINT"), f"{2**100 + 1}::HUGEINT"),
        (Column("span", "INTERVAL"), "INTERVAL 1 MICROSECOND"),
    ]
    table = Table(lambda _: Select(fields, ""))
    before = table.load()
    assert Table.from_spool(table.spool()).load() == before
    assert before[0]["big"] == Decimal(2**100 + 1)


def test_arrow_keeps_its_zones_and_metadata_through_a_spool():
    schema = pa.schema([pa.field("at", pa.timestamp("us", "Asia/Tokyo"), metadata={"role": "key"})])
    given = pa.table([[0, 1]], schema=schema)
    spool = Table.from_arrow(given.to_reader()).spool()
    assert pa.table(Table.from_spool(spool)).equals(given, check_metadata=True)


def test_a_changed_file_fails_its_reader_unless_it_was_spooled(tmp_path):
    path = tmp_path / "source"
    path.write_text("before")
    plain, spooled = (Work("reader").run(lambda: numbers(2, files=[Stamp.of(path)])) for _ in range(2))
    after = step("after", spooled)
    spooled.spool()
    path.write_text("and after")
    failure = failure_of(step("after", plain).compute)
    assert (failure.code, failure.step) == ("source_changed", "reader")
    assert (values(after), [each.files for each in after.lineage()]) == ([0, 1], [(), ()])


def test_a_query_is_redone_if_its_file_is_spooled_and_replaced_meanwhile(tmp_path):
    path = tmp_path / "source"
    path.write_text("before")
    source = numbers(2, files=[Stamp.of(path)])

    def build(_, rows):
        source.spool()
        path.write_text("and after")
        return Select(rows.fields(), f"FROM {rows.sql}")

    assert Table(build, source).spool().length == 2


def test_every_reader_of_a_heavy_table_sees_the_same_rows(tmp_path):
    table = shuffled(1000)
    first, second = (step(name, table, clauses="LIMIT 5", stops_early=True) for name in ("first", "second"))
    with ThreadPoolExecutor(3) as pool:
        seen = list(pool.map(values, [first, second, table]))
    assert seen[0] == seen[1] == seen[2][:5] == [table[at]["n"] for at in range(5)]


def test_a_shared_table_is_written_the_same_each_time(tmp_path):
    table = shuffled(1000)
    table.shared = True
    for name in "ab":
        to_csv(table, tmp_path / name)
    assert (tmp_path / "a").read_text() == (tmp_path / "b").read_text()


@pytest.mark.parametrize("count", [0, 5, 2048, 70_000])
def test_indexes_and_slices_are_a_list_s(count):
    table, expected = numbers(count), [{"n": n} for n in range(count)]
    for part in (slice(3), slice(-2, None), slice(2040, 2050), slice(32_760, 66_000), slice(9, 1, -3), slice(4, 2)):
        assert table[part] == expected[part]
    for index in (count, -count - 1):
        with pytest.raises(IndexError):
            table[index]


def test_reading_again_and_again_runs_few_queries(queries):
    small, large = step("small", numbers(10)), step("large", numbers(50_000))
    assert sum(row["n"] for _ in range(50) for row in small) == 50 * 45
    assert [large[at]["n"] for at in range(0, len(large), 50) if len(large)] == list(range(0, 50_000, 50))
    assert len(queries) < 10


def test_loading_too_many_rows_names_the_step_without_reading_them_all():
    failure = failure_of(step("endless", numbers(10**15)).load)
    assert failure.code == "limit_exceeded"
    assert f'"endless" has more than {MAX_LOADED_ITEMS:,} rows' in failure.message


@pytest.mark.parametrize("read", [Table.compute, Table.spool, lambda table: next(iter(table))])
def test_cancelling_stops_a_query_and_leaves_no_file(read, tmp_path):
    work, endless = Work(folder=tmp_path), step("none", numbers(10**15), clauses="WHERE hash({n}) = 7")
    with ThreadPoolExecutor(1) as pool:
        running, done = pool.submit(work.run, lambda: read(endless)), threading.Event()
        running.add_done_callback(lambda _: done.set())
        while not done.wait(0.1):
            work.cancel()
    assert (type(running.exception()), list(tmp_path.iterdir())) == (Cancelled, [])


def python(code, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_a_table_loads_no_library_until_it_is_computed_and_no_arrow_to_be_written(tmp_path):
    (tmp_path / "in.csv").write_text("n\n" + "1\n" * 100_000)
    code = f"""
import sys, pathlib
from levada.data.table import Table
heavy = lambda: sorted({{"duckdb", "pyarrow", "numpy", "pandas"}} & set(sys.modules))
print(heavy())
from levada.data.formats.csv_reader import read_csv, ReadOptions
folder = pathlib.Path({str(tmp_path)!r})
rows = read_csv([folder / "in.csv"], ReadOptions())
rows.copy_to(folder / "out", lambda rows: [("n", rows.term("n").sql)], "FORMAT parquet")
rows.spool()
print(heavy())"""
    assert python(code) == "[]\n['duckdb']"


def test_a_forked_child_runs_queries_and_the_spill_folder_goes_with_the_parent():
    code = """
import os, sys
from levada.data.database import fetch
[(folder,)] = fetch("SELECT current_setting('temp_directory')")
if not (child := os.fork()):
    sys.exit(fetch("SELECT count(*) FROM range(1000000)") != [(1000000,)])
print(os.waitpid(child, 0)[1], oct(os.stat(folder).st_mode)[-3:], folder)"""
    status, mode, folder = python(code).split()
    assert (status, mode, os.path.exists(folder)) == ("0", "700", False)


def test_sorts_that_do_not_fit_together_queue_and_spill():
    code = """
from concurrent.futures import ThreadPoolExecutor
from levada.data.table import Table
from levada.data.columns import Column, Select
fields = [(Column("text", "VARCHAR"), "repeat(range::VARCHAR, 20)")]
sort = lambda _: Table(lambda _: Select(fields, "FROM range(700000) ORDER BY hash(range)", heavy=True)).spool().length
print(sum(ThreadPoolExecutor(3).map(sort, range(3))))"""
    assert python(code, LEVADA_MEMORY_LIMIT="100MB") == "2100000"


@pytest.mark.parametrize("given", [lambda rows: rows, pa.Table.to_reader], ids=["table", "stream"])
def test_arrow_types_that_duckdb_lacks_keep_their_values(given):
    half, long = pa.array([1.5]).cast(pa.float16()), pa.array([Decimal(10**45 + 1)], pa.decimal256(50, 0))
    assert Table.from_arrow(given(pa.table({"half": half, "long": long}))).load() == [{"half": 1.5, "long": 10**45 + 1}]


def test_arrow_durations_that_would_lose_nanoseconds_are_refused():
    with pytest.raises(Failure, match='"took" does not fit'):
        Table.from_arrow(pa.table({"took": pa.array([1001], pa.duration("ns"))}))
