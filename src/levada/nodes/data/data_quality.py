from typing import Annotated, Literal

from msgspec import Meta

from levada.node import Context, Example, Failure, Node, Outputs, Rows, Table
from levada.nodes.data._quality.checks import AnyCheck, Severity
from levada.nodes.data._quality.findings import verdict_on
from levada.nodes.data._quality.on_lists import ListInspection
from levada.nodes.data._quality.on_tables import TableInspection


class DataQuality(Node, type="data_quality", effect="pure", quick=True):
    """Check all rows against expectations, before any row goes on.

    `not_null`, `unique`, `allowed_values`, `regex` and `range` fault single rows. `row_count`, `null_rate`,
    `freshness` and `distribution` fault the input as a whole, and so does any check of a column that no row has.
    """

    checks: Annotated[list[AnyCheck], Meta(min_length=1)]
    """The expectations, each with its `kind`."""
    severity: Severity = "error"
    """Of the checks that name none. A `warning` is logged and reported, and holds no row back."""
    on_failure: Literal["error", "route", "quarantine"] = "error"
    """`error` fails the step, with the report as the failure's `output`. `route` sends all rows to `pass` or all to
    `fail`. `quarantine` splits them between the two; but if the input as a whole is at fault, all go to `fail` and
    `pass` is dead."""

    ports = {
        "out": "The same as `pass`.",
        "pass": "The rows that may go on, unchanged and in order.",
        "fail": "The rows that may not.",
        "report": "`{passed, checks}`. Each check has `kind`, `columns`, `severity`, `passed`, `message`, `observed`, "
        "`failed_rows` and up to five `examples`: `{row, value}`, with rows counted from 1.",
    }

    def run(self, rows: Rows, context: Context) -> Outputs:
        inspection = self._inspect(rows)
        verdicts = [
            verdict_on(check, finding, self.severity, len(rows), inspection.names, context.now())
            for check, finding in zip(self.checks, inspection.findings, strict=True)
        ]
        blocking = {at: verdict for at, verdict in enumerate(verdicts) if verdict.blocks}
        report = {"passed": not blocking, "checks": [verdict.entry for verdict in verdicts]}
        if blocking and self.on_failure == "error":
            faults = "; ".join(verdict.entry["message"] for verdict in blocking.values())
            raise Failure(f"{len(blocking)} of {len(verdicts)} checks failed: {faults}", output=report)
        for verdict in verdicts:
            if message := verdict.entry["message"]:
                context.log(message, "warning")
        if self.on_failure == "quarantine" and not any(verdict.faults_whole for verdict in blocking.values()):
            good, bad = inspection.split(list(blocking))
            held = {"fail": bad} if context.wants("fail") else {}
            return Outputs({"out": good, "pass": good, "report": report, **held})
        return Outputs({"fail": rows} if blocking else {"out": rows, "pass": rows}, report=report)

    def _inspect(self, rows: Rows) -> ListInspection | TableInspection:
        if not isinstance(rows, Table):
            return ListInspection(rows, self.checks)
        # The source is read once, so the rows that leave are those that were checked.
        rows.spool()
        return TableInspection(rows, self.checks)

    examples = [
        Example(
            {
                "checks": [{"kind": "unique", "columns": ["id"]}, {"kind": "range", "column": "age", "min": 0}],
                "on_failure": "quarantine",
            },
            given=[{"id": 1, "age": 30}, {"id": 1, "age": 31}, {"id": 2, "age": -4}],
            out=[{"id": 1, "age": 30}],
            ports={"fail": [{"id": 1, "age": 31}, {"id": 2, "age": -4}]},
        ),
        Example({"checks": [{"kind": "row_count", "min": 1}]}, given=[], fails="invalid_data"),
    ]
