import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from processes import eventually

QUICK = """
    triggers: [{webhook: {path: quick}}]
    steps: {reply: {type: respond_to_webhook, config: {body: done}}}
"""
BLOCKING = """
    triggers: [{webhook: {path: blocking}}]
    steps:
      block:
        type: python_function
        from: "{{ run.folder }}"
        config:
          code: |
            import pathlib, time
            def run(folder):
                pathlib.Path(folder, "begun").touch()
                while not pathlib.Path(folder, "released").exists():
                    time.sleep(0.02)
      reply: {type: respond_to_webhook, after: block}
"""


def test_a_port_in_use_is_one_clear_message(serve, cli):
    server = serve({})
    second = cli("serve", server.folder, "--port", server.port)

    assert second.returncode == 2
    assert second.stderr == f"port {server.port} is in use; stop what listens there, or choose another with --port\n"


def test_headers_past_the_limit_are_refused_without_waiting_for_their_end(serve):
    server = serve({})
    assert server.call("GET", "/health", headers={"X-Long": "a" * 64_001}).status == 431

    with socket.create_connection(("127.0.0.1", server.port), timeout=10) as connection:
        connection.sendall(b"GET /health HTTP/1.1\r\nX-Long: ")
        with pytest.raises(ConnectionError):
            connection.sendall(b"a" * 20_000_000)


def test_a_blocking_step_does_not_stall_other_requests(serve):
    server = serve({"quick.yaml": QUICK, "blocking.yaml": BLOCKING})
    with ThreadPoolExecutor(40) as pool:
        blocked = [pool.submit(server.call, "POST", "/hooks/blocking") for _ in range(40)]
        assert eventually((server.folder / "begun").exists)
        quick = server.call("POST", "/hooks/quick", headers={"Idempotency-Key": "a"})
        listed = server.call("GET", "/runs")
        assert not any(call.done() for call in blocked)
        (server.folder / "released").touch()

    assert (quick.body, listed.status) == (b"done", 200)
    assert {call.result().status for call in blocked} == {200}


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT], ids=["SIGTERM", "SIGINT"])
def test_a_signal_lets_a_request_in_flight_finish(serve, number):
    server = serve({"blocking.yaml": BLOCKING})
    with ThreadPoolExecutor() as pool:
        blocked = pool.submit(server.call, "POST", "/hooks/blocking")
        assert eventually((server.folder / "begun").exists)
        server.process.send_signal(number)
        (server.folder / "released").touch()

    assert (blocked.result().status, server.process.wait(15)) == (200, 0)
    assert "Traceback" not in server.output


def test_a_caller_whose_run_outlasts_the_stop_gets_its_id_and_a_restart_finishes_it(serve):
    server = serve({"blocking.yaml": BLOCKING})
    with ThreadPoolExecutor() as pool:
        blocked = pool.submit(server.call, "POST", "/hooks/blocking")
        assert eventually((server.folder / "begun").exists)
        server.process.terminate()

    assert blocked.result().status == 202
    server.process.terminate()
    assert server.process.wait(15) == -signal.SIGTERM
    (server.folder / "released").touch()
    server.start()
    assert server.wait_for(blocked.result().json["run_id"])


def test_while_the_database_is_away_webhooks_get_503_and_then_work_again(serve, postgres, postgres_store):
    server = serve(
        {"quick.yaml": QUICK, "later.yaml": "triggers: [{webhook: {path: later}}]\nsteps: {a: {type: noop}}"}
    )
    assert server.call("POST", "/hooks/quick").status == 200

    postgres.stop()
    for path in ("/hooks/quick", "/hooks/later"):
        reply = server.call("POST", path)
        assert (reply.status, reply.headers["retry-after"]) == (503, "1")
    postgres.start()

    assert eventually(lambda: server.call("POST", "/hooks/quick").status == 200)
    assert server.wait_for(server.call("POST", "/hooks/later").json["run_id"])
