import pytest
from processes import eventually

READ = "rows: {type: file_reader, config: {path: rows.csv}}"
FLOWS = {
    "rows.csv": "n\n" + "\n".join(map(str, range(300))),
    "unread.yaml": f"""
        steps:
          {READ}
          ratio:
            type: column_mapper
            from: rows
            config: {{mappings: [{{target: bad, expression: 1 / (299 - record.n)}}]}}
          narrow:
            type: column_mapper
            from: ratio
            config: {{mappings: [{{source: n}}], drop_unmapped: true}}
        output: "{{{{ narrow }}}}"
    """,
    "ask.yaml": f"""
        steps:
          {READ}
          big: {{type: data_filter, from: rows, config: {{condition: record.n >= 100}}}}
          save: {{type: file_writer, from: big, config: {{path: big.csv}}}}
          ok: {{type: human_approval, after: save, config: {{approval_message: "More?"}}}}
          later: {{type: file_reader, after: ok, config: {{path: later.csv}}}}
          few: {{type: limit, from: later, config: {{count: 1}}}}
        output: "{{{{ few }}}}"
    """,
    "keyed.yaml": f"""
        steps:
          {READ}
          keyed:
            type: column_mapper
            from: rows
            config: {{mappings: [{{target: key, expression: "secret('KEY')"}}]}}
          few: {{type: limit, from: keyed, config: {{count: 1}}}}
    """,
    "loop.yaml": """
        steps:
          each:
            type: loop
            from: "{{ [4, 2, 0, 1] }}"
            steps: {share: {type: set, config: {values: {share: "{{ 8 / item }}"}}}}
        on_failure: {steps: {tell: {type: noop, from: trigger}}}
    """,
}


@pytest.fixture
def server(serve):
    return serve(FLOWS)


def start_keeping(server, flow):
    return server.call("POST", f"/flows/{flow}/runs?keep_tables=true").json["run_id"]


def outputs(server, run_id, step):
    return server.call("GET", f"/runs/{run_id}/steps/{step}?limit=1").json["outputs"]


def test_keeping_tables_changes_no_result_even_if_a_column_that_nothing_reads_is_faulty(server, start):
    plain, kept = server.wait_for(start(server, "unread")), server.wait_for(start_keeping(server, "unread"))
    assert kept["output"] == plain["output"] == [{"n": n} for n in range(300)]
    assert kept["steps"] == plain["steps"]
    assert outputs(server, plain["run_id"], "rows")["out"]["kind"] == "not_kept"
    assert outputs(server, kept["run_id"], "rows")["out"]["total"] == 300
    assert "could not be copied" in outputs(server, kept["run_id"], "ratio")["out"]["reason"]


def test_tables_are_kept_while_a_run_waits_and_after_a_restart_and_a_resume(server):
    run_id = server.wait_for(start_keeping(server, "ask"), "waiting")["run_id"]
    eventually(lambda: outputs(server, run_id, "big")["out"].get("total") == 200)
    server.kill()
    server.start()
    assert server.call("POST", f"/runs/{run_id}/approvals/ok", json={"approved": True}).status < 300
    server.wait_for(run_id, "failed")
    (server.folder / "later.csv").write_text("m\n1\n2\n3\n")
    server.call("POST", f"/runs/{run_id}/resume")
    server.wait_for(run_id)
    assert [outputs(server, run_id, step)["out"]["total"] for step in ("rows", "big", "later")] == [300, 200, 3]


def test_a_secret_in_a_kept_table_is_masked(server):
    server.call("PUT", "/secrets/KEY", json={"value": "hunter2-hunter2"})
    run_id = server.wait_for(start_keeping(server, "keyed"))["run_id"]
    assert outputs(server, run_id, "keyed")["out"]["value"] == [{"n": 0, "key": "***"}]


def test_a_step_in_a_loop_is_found_where_it_failed(server, start):
    run_id = server.wait_for(start(server, "loop"), "failed")["run_id"]
    places = [server.call("GET", f"/runs/{run_id}/places/{step}").json for step in ("each/share", "on_failure/tell")]
    assert places == [{"path": "each/2/share", "counts": [3]}, {"path": "on_failure.0.tell", "counts": []}]
    assert server.call("GET", f"/runs/{run_id}/places/each/other").json["path"] is None
