import pyarrow as pa
import pyarrow.parquet as pq
import pytest


@pytest.mark.parametrize(
    ("name", "schema_of"), [("a.parquet", pq.read_schema), ("a.arrow", lambda path: pa.ipc.open_file(path).schema)]
)
def test_marks_last_through_later_steps_into_a_file(run_flow, tmp_path, kind, name, schema_of):
    flow = """
        steps:
          marked:
            type: column_properties
            from: "{{ trigger.rows }}"
            config: {columns: [{name: kg, data_type: Ratio, role: Target}]}
          clean: {type: data_normalizer, from: marked, config: {rules: [{field: kg, action: round}]}}
          once: {type: deduplicator, from: clean}
          ids: {type: generate_id, from: once}
          save: {type: file_writer, from: ids, config: {path: "{{ trigger.name }}"}}
    """
    run_flow(flow, {"rows": kind([{"kg": 2.5, "n": 1}]), "name": name}).raise_for_status()
    schema = schema_of(tmp_path / name)
    assert schema.field("kg").metadata == {b"Data Type": b"Ratio", b"Role": b"Target"}
    assert not schema.field("n").metadata


def test_other_metadata_stays(out_of, tagged):
    out = out_of("column_properties", {"columns": [{"name": "n", "data_type": "Ordinal"}]}, tagged)
    assert out.columns[0].metadata == {"role": "Target", "Data Type": "Ordinal"}
    assert out.columns[1:] == tagged.columns[1:]


def test_no_rows_are_no_error(out_of, kind):
    assert list(out_of("column_properties", {"columns": [{"name": "n", "role": "Ignore"}]}, kind([]))) == []


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ([{"name": "wieght", "role": "Target"}], 'did you mean "weight"?'),
        ([{"name": "weight"}], 'needs a "data_type"'),
        ([{"name": "weight", "role": "Target"}] * 2, "2 times"),
    ],
)
def test_slips_are_named(error_of, columns, message):
    assert message in error_of("column_properties", {"columns": columns}, [{"weight": 1}])
