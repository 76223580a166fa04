COUNTER = """
    triggers: [{webhook: {path: count}}]
    state: {n: {initial: 0, next: "{{ state.n + 1 }}"}}
    steps:
      nap: {type: wait, config: {delay_seconds: 0.03}}
    output: "{{ state.n }}"
"""


def test_a_backlog_is_worked_off_in_order_over_kills(serve):
    server = serve({"counter.yaml": COUNTER})
    run_ids = []
    for _ in range(3):
        run_ids += [server.call("POST", "/hooks/count", json={}).json["run_id"] for _ in range(20)]
        server.kill()
        server.start()
    server.wait_for(run_ids[-1], "succeeded")
    assert [server.call("GET", f"/runs/{run_id}").json["output"] for run_id in run_ids] == list(range(60))
