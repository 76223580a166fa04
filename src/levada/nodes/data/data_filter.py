from functools import partial
from typing import Literal

from levada.data.columns import Column, Relation, Select
from levada.data.table import Builder
from levada.node import Context, Example, Node, Outputs, Record, RowExpression, Rows, Table
from levada.nodes.data._fallback import found_term, row_by_row, sql_or
from levada.nodes.data._fields import checkpointed, unused_name
from levada.nodes.data._sql import column_term


class DataFilter(Node, type="data_filter", effect="pure", quick=True):
    """Split rows into those that meet a condition and all the others.

    Every row leaves by one of the two ports, unchanged and in order. A row for which the condition is null does not
    meet it.
    """

    condition: RowExpression
    """What must hold for a row, which it sees as `record`: `record.amount > 0`."""
    mode: Literal["expression", "field_match"] = "expression"
    """How the test is written. A `condition` is an expression in either mode."""

    ports = {"out": "The rows that meet the condition.", "unmatched": "All the other rows."}

    def run(self, rows: Rows, context: Context) -> Outputs:
        matched, unmatched = self._split(context, rows) if isinstance(rows, list) else self._split_table(context, rows)
        return Outputs(out=matched, unmatched=unmatched) if context.wants("unmatched") else Outputs(out=matched)

    def _split(self, context: Context, rows: list[Record]) -> tuple[Rows, Rows]:
        holds = self.condition.bind(context, "record")
        matched: list[Record] = []
        unmatched: list[Record] = []
        for row in checkpointed(rows):
            (matched if holds(row) else unmatched).append(row)
        return matched, unmatched

    def _split_table(self, context: Context, rows: Table) -> tuple[Rows, Rows]:
        """Both ports read one table, which has the verdict on each row as its last column."""
        judged = sql_or(partial(self._judge, context), partial(self._judge_row_by_row, context, rows), rows)
        return Table(partial(_keep, ""), judged), Table(partial(_keep, " IS NOT TRUE"), judged)

    def _judge(self, context: Context, builder: Builder, relation: Relation) -> Select:
        verdict = self.condition.condition_sql(context, partial(column_term, relation), builder.fail)
        return Select(_with_verdict(relation, verdict), f"FROM {relation.sql}")

    def _judge_row_by_row(self, context: Context, rows: Table) -> Table:
        holds = self.condition.bind(context, "record")
        return row_by_row(
            rows,
            [self.condition],
            lambda row: {"verdict": bool(holds(row))},
            lambda given, computed: _with_verdict(given, found_term(computed, "verdict").sql),
        )

    examples = [
        Example(
            {"condition": 'record.status == "paid" and record.amount > 10'},
            given=[{"status": "paid", "amount": 25}, {"status": "open", "amount": 40}, {"status": "paid"}],
            out=[{"status": "paid", "amount": 25}],
            ports={"unmatched": [{"status": "open", "amount": 40}, {"status": "paid"}]},
        )
    ]


def _with_verdict(relation: Relation, verdict: str) -> list[tuple[Column, str]]:
    name = unused_name("verdict", [column.name for column in relation.columns])
    return [*relation.fields(), (Column(name, "BOOLEAN"), f"({verdict})::BOOLEAN")]


def _keep(test: str, builder: Builder, judged: Relation) -> Select:
    *fields, (_, verdict) = judged.fields()
    return Select(fields, f"FROM {judged.sql} WHERE {verdict}{test}")
