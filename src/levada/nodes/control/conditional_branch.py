from functools import lru_cache
from typing import Annotated

from msgspec import Meta

from levada.expressions import Names
from levada.node import Context, Data, Example, Expression, Failure, GuardedExpression, Outputs
from levada.nodes.control._conditions import Condition, ConditionNode

_expression = lru_cache(maxsize=None)(Expression)
"""There are only so many: one for each operator and case."""


class BranchCondition(Condition):
    field: GuardedExpression
    """An expression, such as `trigger.body.email`. What is missing or was skipped counts as null."""

    def holds(self, context: Context, case_sensitive: bool) -> bool:
        names = Names({"field": self.field.evaluate(context), "value": self.value})
        try:
            return bool(_expression(self.source("field", "value", case_sensitive)).evaluate(names))
        except Failure as failure:
            if not failure.step:
                failure.message = f'{self.operator} cannot test the field "{self.field.source}": {failure.message}'
            raise


class ConditionalBranch(ConditionNode, type="conditional_branch", effect="pure", quick=True, decides=True):
    """Send the input one way or the other. The steps on the way not taken are skipped."""

    condition: Expression | None = None
    """What must hold: `data.amount > 100`."""
    conditions: Annotated[list[BranchCondition], Meta(min_length=1)] = []
    """Tests of fields, in place of `condition`."""

    ports = {
        "out": "`{branch, matched}`: the text `true` or `false`, and a boolean for each condition.",
        "true": "The input, if the condition holds.",
        "false": "The input, if it does not.",
    }

    def run(self, context: Context, data: Data = None) -> Outputs:
        matched = [bool(self.condition.evaluate(context))] if self.condition else self._matches(context)
        branch = "true" if (all if self.combinator == "AND" else any)(matched) else "false"
        return Outputs({"out": {"branch": branch, "matched": matched}, branch: data})

    def _matches(self, context: Context) -> list[bool]:
        matched: list[bool] = []
        deciding = self.combinator == "OR"
        for condition in self.conditions:
            try:
                matched.append(condition.holds(context, self.case_sensitive))
            except Failure as failure:
                # As with `and` and `or`, an earlier condition guards a later one.
                if deciding not in matched or failure.step or failure.code != "expression_error":
                    raise
                matched.append(False)
        return matched

    examples = [
        Example(
            {"condition": "data.amount > 100"},
            given={"amount": 250},
            out={"branch": "true", "matched": [True]},
            ports={"true": {"amount": 250}},
        ),
        Example(
            {
                "conditions": [
                    {"field": "data.amount", "operator": "NUMBER_IS_GREATER_THAN", "value": 100},
                    {"field": "data.buyer.email", "operator": "EXISTS"},
                ]
            },
            given={"amount": "250"},
            out={"branch": "false", "matched": [True, False]},
            ports={"false": {"amount": "250"}},
        ),
    ]
