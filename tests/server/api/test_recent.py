def test_a_busy_flow_does_not_crowd_out_the_recent_runs_of_another(server, start):
    failed = server.wait_for(start(server, "keyed"), "failed")["run_id"]
    echoes = [start(server, "echo") for _ in range(10)]

    recent = server.call("GET", "/recent-runs").json["runs"]

    assert [run["run_id"] for run in recent["echo"]] == echoes[:1:-1]
    assert [(run["run_id"], run["status"]) for run in recent["keyed"]] == [(failed, "failed")]
    assert recent["double"] == []
