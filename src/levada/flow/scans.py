"""The steps that go to a cluster with a scan of many files, as far as the flow's file says."""

from levada.flow.model import Graph

_HOW = {"row_wise": "part by part", "merged": "merged from partial results"}


def scan_followers(graph: Graph) -> dict[str, str]:
    """For each such step, why it goes."""
    scans: dict[str, str] = {}
    """The steps whose rows are still in parts, each with the step that reads the files."""
    followers = {}
    for step in graph.steps.values():
        if step.keys.local:
            continue
        config, how = step.keys.config or {}, step.node.after_scan()
        scan = next((scans[name] for name in step.fuses_with if name in scans), None)
        in_python = any(use.expression.row_by_row_reason() for use in step.uses if "record" in use.own_names)
        if scan and how and not in_python:
            followers[step.id] = f"with the files of {scan}, {_HOW[how]}"
            scan = scan if how == "row_wise" else None
        else:
            scan = step.id if step.node.gives_table(config) and step.node.cluster_work(config) else None
        if scan and not (step.has_policy or step.outlives):
            scans[step.id] = scan
    return followers
