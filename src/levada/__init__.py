"""Levada runs flows: graphs of ready-made and user-written nodes, kept as plain files."""

from levada.data.table import Table
from levada.engine.result import Run, RunError, RunFailed
from levada.problems import Failure, Invalid, Problem
from levada.sdk.flow import Flow, load
from levada.sdk.run_node import NodeResult, run_node
from levada.sdk.runs import approve, aresume, cancel, get_run, resume

__all__ = [
    "Failure",
    "Flow",
    "Invalid",
    "NodeResult",
    "Problem",
    "Run",
    "RunError",
    "RunFailed",
    "Table",
    "approve",
    "aresume",
    "cancel",
    "get_run",
    "load",
    "resume",
    "run_node",
]
