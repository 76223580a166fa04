"""What a check found, and how that is reported."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from levada.data.columns import NoSuchColumn
from levada.data.values import describe
from levada.node import Record
from levada.nodes.data._quality.checks import Check, Severity, Summary
from levada.problems import listing

MOST_EXAMPLES = 5


class Finding(NamedTuple):
    offenders: int
    """How many rows fail."""
    examples: list[tuple[int, Record]]
    """The first few of those, each with its number from 1."""
    summaries: list[Summary]
    """One for each of the check's measures."""


class Verdict(NamedTuple):
    entry: Record
    """The check's part of the report."""
    faults_whole: bool
    """Something is wrong that is no single row's fault."""

    @property
    def blocks(self) -> bool:
        return not self.entry["passed"] and self.entry["severity"] == "error"


def verdict_on(
    check: Check, finding: Finding, severity: Severity, rows: int, names: Sequence[str], now: datetime
) -> Verdict:
    kind, fields = check.__struct_config__.tag, check.fields()
    observed, of_whole = check.judge(rows, finding.summaries, now)
    of_whole = [NoSuchColumn(name, names).message for name in fields if rows and name not in names] or of_whole
    examples = [
        {"row": number, "value": {name: row.get(name) for name in fields} if fields[1:] else row.get(fields[0])}
        for number, row in finding.examples
    ]
    faults = [*of_whole, _of_rows(check, finding, rows)] if examples else of_whole
    subject = f"{kind} of {listing(fields)}" if fields else kind
    entry = {
        "kind": kind,
        "columns": fields,
        "severity": check.severity or severity,
        "passed": not faults,
        "message": f"{subject}: {', and '.join(faults)}" if faults else None,
        "observed": observed,
        "failed_rows": finding.offenders,
        "examples": examples,
    }
    return Verdict(entry, bool(of_whole))


def _of_rows(check: Check, finding: Finding, rows: int) -> str:
    number, row = finding.examples[0]
    values = ", ".join(describe(row.get(name)) for name in check.fields())
    return f"{check.fault()} in {finding.offenders:,} of {rows:,} rows, first in row {number} ({values})"
