from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest

import levada
from levada.node import Context, Data, Node, Rows, Table
from levada.nodes.connectors._cursor import Cursor

FLOW = """
steps:
  rows: {type: cursor_source, from: "{{ trigger.rows }}", config: {column: COLUMN, as_table: AS_TABLE}}
output: "{{ rows }}"
"""


class Source(Node, type="cursor_source", effect="read"):
    """A reader whose server holds its input, and ignores the case of text."""

    column: str
    as_table: bool

    @classmethod
    def keeps_state(cls, config):
        return True

    def run(self, context: Context, stored: Data) -> Rows:
        cursor = Cursor(context, self.column)
        rows = [row for row in stored if not is_before(row.get(self.column), cursor.since)]
        return cursor.advance(Table.from_records(rows) if self.as_table else rows)


def is_before(value, since):
    if isinstance(value, str) and isinstance(since, str):
        return value.lower() < since.lower()
    return value is not None and type(value) is type(since) and value < since


@pytest.fixture(params=["false", "true"], ids=["list", "table"])
def read(request, write_flow):
    def read(stored, column="at"):
        flow = FLOW.replace("COLUMN", column).replace("AS_TABLE", request.param)
        run = levada.load(write_flow(flow)).run({"rows": stored})
        return run.error.message if run.error else list(run.output)

    return read


@pytest.mark.parametrize(
    ("early", "late"),
    [
        (2**62, 2**62 + 1),
        (0.1, 0.1 + 2**-55),
        (Decimal("1.000000000000000000001"), Decimal("1.000000000000000000002")),
        (date(2027, 1, 1), date(2027, 1, 2)),
        (datetime(2027, 1, 1, 0, 0, 0, 1, UTC), datetime(2027, 1, 1, 0, 0, 0, 2, UTC)),
        ("a", "b"),
    ],
    ids=["integer", "float", "decimal", "date", "time", "text"],
)
def test_ties_are_neither_lost_nor_repeated(read, early, late):
    stored = [{"at": late, "n": 1}, {"at": early, "n": 2}]
    assert read(stored) == stored
    assert read([*stored, {"at": late, "n": 3}]) == [{"at": late, "n": 3}]
    assert read([*stored, {"at": late, "n": 3}]) == []


def test_equal_rows_are_counted(read):
    assert len(read([{"at": 1}] * 2)) == 2
    assert len(read([{"at": 1}] * 5)) == 3


def test_the_place_outlasts_a_run_that_reads_nothing(read):
    read([{"at": 1}])
    assert read([]) == []
    assert read([{"at": 1}, {"at": 2}]) == [{"at": 2}]


def test_text_follows_the_collation_of_the_server(read):
    stored = [{"at": "apple"}, {"at": "Zebra"}, {"at": "APPLE"}]
    read(stored)
    assert read([*stored, {"at": "Zulu"}]) == [{"at": "Zulu"}]
    assert read([*stored, {"at": "Zulu"}]) == []


def test_a_row_is_known_though_later_rows_widen_its_columns(read):
    stored = [{"at": 1, "price": 2, "tags": {"a": 1}}]
    read(stored)
    [row] = read([*stored, {"at": 2, "price": Decimal("2.50"), "tags": {"b": 1}, "note": "new"}])
    assert row["at"] == 2


def test_times_finer_than_python_s_are_read_once(write_flow, monkeypatch):
    def run(self, context, stored):
        cursor = Cursor(context, "at")
        since = cursor.since.microsecond * 1000 if cursor.since else 0
        times = pa.array([each for each in stored if each >= since], pa.timestamp("ns"))
        return cursor.advance(Table.from_arrow(pa.table({"at": times})))

    flow = levada.load(write_flow(FLOW.replace("COLUMN", "at").replace("AS_TABLE", "true")))
    monkeypatch.setattr(Source, "run", run)
    assert len(flow.run({"rows": [1001, 2000, 2500]}).output) == 3
    assert len(flow.run({"rows": [1001, 2000, 2500, 2501]}).output) == 1


def test_many_ties_keep_their_order(read):
    stored = [{"at": 1, "n": n} for n in range(70_000)]
    read(stored[::2])
    assert read(stored) == stored[1::2]


@pytest.mark.parametrize("value", [None, float("nan"), True, [1]], ids=repr)
def test_a_value_without_order_is_refused(read, value):
    message = read([{"at": 1.5}, {"at": value}, {"at": 2.5}])
    assert "row 2 has" in message
    assert '"incremental" goes by' in message


def test_a_misspelt_column_is_named(read):
    assert 'did you mean "changed"' in read([{"changed": 1}], "change")


def test_another_column_is_refused(read):
    read([{"at": 5, "id": 1}])
    assert 'earlier runs went by "at"; `levada state reset`' in read([{"at": 5, "id": 1}], "id")


def test_another_type_is_refused(read):
    read([{"at": 5}])
    assert "have no order" in read([{"at": date(2027, 1, 1)}])
