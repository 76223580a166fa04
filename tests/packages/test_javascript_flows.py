"""JavaScript packages in flows, on the real engine and workers."""

import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from levada.testing import run_flow

EXAMPLES = Path(__file__).parents[2] / "examples"
ARROW = {"transport": "Buffer", "data_format": "application/vnd.apache.arrow.stream"}
NODE = {
    "name": "Tools",
    "version": "1.0.0",
    "module": "node",
    "inputs": [{"name": "Rows", "specification": ARROW}],
    "outputs": [{"name": "Rows", "specification": ARROW}],
}


def test_the_roles_of_columns_reach_a_file_as_metadata(tmp_path):
    shutil.copytree(EXAMPLES / "column_roles", tmp_path, dirs_exist_ok=True)

    run = run_flow(tmp_path / "column_roles.yaml", allow_writes=True)

    assert run.error is None
    schema = pq.read_schema(tmp_path / "out/harvest.parquet")
    assert [field.metadata[b"Role"] for field in schema] == [b"Key", b"Detail", b"Measure"]
    assert schema.field("weight").metadata[b"Unit"] == b"kg"


def test_dealing_goes_on_from_batch_to_batch(tmp_path):
    shutil.copytree(EXAMPLES / "dealing/cards", tmp_path / "cards")
    pq.write_table(pa.table({"n": range(10_000)}), tmp_path / "deck.parquet")
    (tmp_path / "flow.yaml").write_text(
        """
        packages: [cards]
        steps:
          deck: {type: file_reader, config: {path: deck.parquet}}
          dealt: {type: cards.deal, from: deck, config: {hands: 3}}
        output: "{{ ports.dealt.hand2 }}"
        """
    )

    assert [row["n"] for row in run_flow(tmp_path / "flow.yaml").output] == list(range(2, 10_000, 3))


@pytest.mark.parametrize(
    ("body", "limits", "code"),
    [
        ("for (;;) {}", "{seconds: 1}", "timeout"),
        ("for (const all = []; ; ) all.push([...Array(1e5)])", "{memory_mb: 16}", "CODE_EXECUTION_FAILED"),
        ("batch(node)", "{}", "CODE_EXECUTION_FAILED"),
    ],
    ids=["loops", "eats memory", "recurses"],
)
def test_a_runaway_module_fails_its_step_alone(write_package, tmp_path, body, limits, code):
    source = f"function batch(node, port, data) {{ if (data?.rows[0].n === 2) node.send(0, data); else {body} }}"
    write_package({"NodeType": {"V1": NODE}}, {"node.js": source})
    flow = tmp_path / "flow.yaml"
    flow.write_text(
        f"""
        packages: [tools]
        steps:
          tool: {{type: tools, from: trigger, config: {{limits: {limits}}}}}
        output: "{{{{ tool }}}}"
        """
    )

    assert run_flow(flow, [{"n": 1}]).error.code == code
    assert run_flow(flow, [{"n": 2}]).output == [{"n": 2}]
