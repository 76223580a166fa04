"""The server's log, on standard error: text for a terminal, else a JSON object a line."""

import logging
import os
import sys
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from levada.data.controls import plain_line
from levada.data.values import as_text, to_json
from levada.engine.result import Run
from levada.engine.run import ActiveRun
from levada.problems import Invalid, suggest
from levada.store.history import LogLine

if TYPE_CHECKING:
    from levada.server.service import Service

LEVELS = {"debug": logging.DEBUG, "info": logging.INFO, "warning": logging.WARNING, "error": logging.ERROR}

_log = logging.getLogger("levada.runs")


def set_up(service: "Service") -> None:
    """Take over the process's logging. What the engine hands over is masked already."""
    level = os.environ.get("LEVADA_LOG_LEVEL", "").lower() or "info"
    if level not in LEVELS:
        raise Invalid(f'LEVADA_LOG_LEVEL cannot be "{level}"; {suggest(level, LEVELS, "levels")}')
    handler = logging.StreamHandler()
    handler.setFormatter(_Text() if sys.stderr.isatty() else _Json())
    # Libraries that are asked for more than warnings tell of requests, with their addresses and credentials.
    logging.basicConfig(handlers=[handler], level=max(logging.WARNING, LEVELS[level]), force=True)
    logging.getLogger("levada").setLevel(LEVELS[level])
    service.engine.on_log = _log_line
    service.on_stop.append(_log_stop)


def _log_line(run: ActiveRun, line: LogLine) -> None:
    facts = {"run_id": run.id, "flow": run.flow.name, "step": line.step}
    _log.log(LEVELS.get(line.level, logging.INFO), "%s", line.message, extra={"facts": facts})


def _log_stop(run: Run) -> None:
    level = logging.ERROR if run.error else logging.DEBUG
    if _log.isEnabledFor(level):
        facts: dict[str, Any] = {"run_id": run.id, "flow": run.flow, "status": run.status}
        if run.error:
            facts |= {"step": run.error.step, "code": run.error.code}
        _log.log(level, "%s", run.error or f"run {run.status}", extra={"facts": facts})


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "message": record.getMessage().encode(errors="backslashreplace").decode(),
            **getattr(record, "facts", {}),
        }
        if record.exc_info:
            entry["traceback"] = self.formatException(record.exc_info)
        return to_json(entry)


class _Text(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        facts = "".join(f" {name}={as_text(fact)}" for name, fact in getattr(record, "facts", {}).items())
        line = f"{self.formatTime(record, '%H:%M:%S')} {record.levelname.lower()} {record.message}{facts}"
        return plain_line(line)
