import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from processes import eventually

FLOWS = {
    "fine.yaml": "steps: {a: {type: noop}}",
    "odd.yaml": r"""
        name: 'a "b" \c'
        steps:
          say: {type: log, config: {message: "one\ntwo", level: warning}}
          stop: {type: stop_and_error, after: say, config: {error_message: "bad {{ secret('KEY') }}"}}
    """,
}
KEY = {"LEVADA_SECRET_KEY": "open-sesame"}


def run_both(server):
    server.wait_for(server.call("POST", "/flows/fine/runs").json["run_id"])
    return server.wait_for(server.call("POST", "/flows/a%20%22b%22%20%5Cc/runs").json["run_id"], "failed")


def test_metrics_count_runs_under_escaped_names(serve):
    server = serve(FLOWS, KEY)
    run_both(server)
    server.call("POST", "/flows/fine/pause")
    assert set(server.call("GET", "/metrics").body.decode().splitlines()) >= {
        'levada_runs_total{flow="fine",status="succeeded"} 1',
        'levada_runs_total{flow="fine",status="failed"} 0',
        r'levada_runs_total{flow="a \"b\" \\c",status="failed"} 1',
        'levada_run_duration_seconds_bucket{flow="fine",le="+Inf"} 1',
        'levada_run_duration_seconds_count{flow="fine"} 1',
        'levada_active_runs{flow="fine"} 0',
        'levada_flow_paused{flow="fine"} 1',
    }


def test_the_log_is_masked_json_and_silent_on_success(serve):
    server = serve(FLOWS, KEY)
    failed = run_both(server)
    eventually(lambda: failed["run_id"] in server.output)
    said, stopped = [json.loads(line) for line in server.output.splitlines() if line.startswith("{")]
    assert (said["level"], said["step"], said["message"]) == ("warning", "say", "one\ntwo")
    assert (stopped["run_id"], stopped["message"]) == (failed["run_id"], 'step "stop" failed: bad ***')


@pytest.fixture
def collector():
    """Its address, and the spans that it has been sent, by name."""
    spans = {}

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            sent = ExportTraceServiceRequest.FromString(self.rfile.read(int(self.headers["Content-Length"])))
            spans.update({span.name: span for span in sent.resource_spans[0].scope_spans[0].spans})
            self.send_response_only(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        yield f"http://127.0.0.1:{server.server_port}", spans
        server.shutdown()


def test_a_run_and_its_steps_become_spans_by_the_time_the_server_has_stopped(serve, collector):
    url, spans = collector
    server = serve(FLOWS, KEY | {"OTEL_EXPORTER_OTLP_ENDPOINT": url, "NO_PROXY": "127.0.0.1"})
    run_both(server)
    server.process.terminate()
    server.process.wait()
    assert set(spans) == {"fine", "a", 'a "b" \\c', "say", "stop"}
    run, step = spans['a "b" \\c'], spans["stop"]
    assert (step.parent_span_id, step.status.message) == (run.span_id, "bad ***")
    assert run.start_time_unix_nano <= step.start_time_unix_nano <= step.end_time_unix_nano <= run.end_time_unix_nano
