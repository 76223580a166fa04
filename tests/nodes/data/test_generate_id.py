import pyarrow as pa

from levada.data.table import Table


def test_lists_and_tables_agree(draws, assert_kinds_agree):
    for _ in range(5):
        config = {
            "column": draws.choice("aAb"),
            "start": draws.randint(-9, 9),
            "increment": draws.choice([-3, 1, 10**9]),
        }
        assert_kinds_agree("generate_id", config, draws.rows(a=draws.kind()))


def test_numbers_run_on_across_batches(out_of):
    rows = Table.from_arrow(pa.Table.from_batches(pa.table({"n": range(200_000)}).to_batches(7000)))
    out = pa.table(out_of("generate_id", {"start": 5, "increment": 2}, rows))
    assert out["ID"].to_pylist() == [5 + 2 * n for n in out["n"].to_pylist()] == list(range(5, 400_005, 2))


def test_a_later_filter_does_not_renumber(run_flow, kind):
    flow = """
        steps:
          ids: {type: generate_id, from: "{{ trigger.rows }}"}
          some: {type: data_filter, from: ids, config: {condition: record.n > 1}}
        output: "{{ [row.ID for row in some] }}"
    """
    assert run_flow(flow, {"rows": kind([{"n": 1}, {"n": 2}, {"n": 0}, {"n": 3}])}).output == [1, 3]


def test_an_existing_column_is_not_overwritten(error_of, kind):
    assert 'already have a column "ID"' in error_of("generate_id", {}, kind([{"n": 1}, {"ID": None}]))


def test_an_increment_of_zero_is_refused(error_of):
    assert "the same id" in error_of("generate_id", {"increment": 0}, [{}])
