"""Levada runs flows: graphs of ready-made and user-written nodes, kept as plain files."""

from levada import nodes
from levada.chaining import Step
from levada.data.table import Table
from levada.engine.result import Run, RunError, RunFailed
from levada.problems import Failure, Invalid, Problem
from levada.sdk.flow import Flow, load
from levada.sdk.run_node import NodeResult, run_node
from levada.sdk.runs import approve, aresume, cancel, get_run, resume
from levada.sdk.steps import step
from levada.streams import Bulker, DeBulker, Extractor, Filter, Loader, Transformer

__all__ = [
    "Bulker",
    "DeBulker",
    "Extractor",
    "Failure",
    "Filter",
    "Flow",
    "Invalid",
    "Loader",
    "NodeResult",
    "Problem",
    "Run",
    "RunError",
    "RunFailed",
    "Step",
    "Table",
    "Transformer",
    "approve",
    "aresume",
    "cancel",
    "get_run",
    "load",
    "nodes",
    "resume",
    "run_node",
    "step",
]
