"""OpenTelemetry traces: a span for each run and step, made from the journal once the run has ended."""

import logging
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

from levada.engine.result import Run
from levada.problems import Failure, require
from levada.server.service import Service
from levada.store.store import Store

MOST_PENDING = 2000

_log = logging.getLogger("levada.server")


def set_up(service: Service) -> None:
    if os.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT"):
        try:
            require("otel", "opentelemetry", "opentelemetry.sdk", "opentelemetry.exporter", "opentelemetry.proto")
        except Failure as failure:
            raise Failure(f"OTEL_EXPORTER_OTLP_ENDPOINT {failure.message}", failure.code) from None
        service.on_stop.append(_Traces(service.store).add)


class _Traces:
    def __init__(self, store: Store) -> None:
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.resources import Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor

        resource = Resource.create({"service.name": os.environ.get("OTEL_SERVICE_NAME") or "levada"})
        provider = TracerProvider(resource=resource)
        provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        self._tracer = provider.get_tracer("levada")
        self._store = store
        self._thread = ThreadPoolExecutor(1)
        self._places = threading.Semaphore(MOST_PENDING)
        self._is_dropping = False

    def add(self, run: Run) -> None:
        if run.ended_at is None:
            return
        if self._places.acquire(blocking=False):
            self._thread.submit(self._trace, run, run.ended_at).add_done_callback(lambda _: self._places.release())
        elif not self._is_dropping:
            self._is_dropping = True
            _log.warning("runs end faster than they can be traced, so some have no trace")

    def _trace(self, run: Run, ended_at: datetime) -> None:
        from opentelemetry.trace import StatusCode, set_span_in_context

        facts = {"levada.run.id": run.id, "levada.flow": run.flow, "levada.status": run.status}
        whole = self._tracer.start_span(run.flow, attributes=facts, start_time=_nanoseconds(run.started_at.timestamp()))
        if run.error:
            whole.set_status(StatusCode.ERROR, str(run.error))
        try:
            steps = list(self._store.history(run.id).steps()) if whole.is_recording() else []
        except Failure as failure:
            _log.warning("the trace of run %s lacks its steps: %s", run.id, failure.message)
            steps = []
        for path, record in steps:
            if record.ended_at and record.status != "skipped":
                own = {**facts, "levada.status": record.status, "levada.attempts": record.attempts}
                start = _nanoseconds(record.started_at)
                span = self._tracer.start_span(path, set_span_in_context(whole), attributes=own, start_time=start)  # type: ignore[arg-type]
                if record.error:
                    span.set_status(StatusCode.ERROR, record.error["message"])
                span.end(_nanoseconds(record.ended_at))
        whole.end(_nanoseconds(ended_at.timestamp()))


def _nanoseconds(seconds: float) -> int:
    return round(seconds * 1e6) * 1000
