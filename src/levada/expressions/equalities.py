"""The places where an expression asks whether a field of `record` equals something that all rows share."""

import ast
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from levada.expressions.environment import Environment
from levada.expressions.program import evaluator
from levada.expressions.repetition import COMPREHENSIONS
from levada.expressions.sql.obstacles import column_name, varies
from levada.expressions.syntax import Tree
from levada.expressions.translation import Translation
from levada.problems import Failure


class Equality(NamedTuple):
    """`record.field == other`, `record.field in other`, or the opposite of one."""

    source: str
    field: str
    other: Callable[[Environment], Any]
    is_membership: bool

    def candidates(self, env: Environment) -> list[Any]:
        """The values that the field is compared with. None if they fail, which is for a row to find out."""
        try:
            other = self.other(env)
        except Failure:
            return []
        if self.is_membership:
            return other if isinstance(other, list) else []
        return [other]


def equalities(tree: Tree, node: ast.AST) -> Iterator[Equality]:
    if isinstance(node, ast.Compare) and len(node.ops) == 1:
        left, right = node.left, node.comparators[0]
        if isinstance(node.ops[0], ast.In | ast.NotIn):
            yield from _between(tree, node, left, right, is_membership=True)
        elif isinstance(node.ops[0], ast.Eq | ast.NotEq):
            yield from _between(tree, node, left, right)
            yield from _between(tree, node, right, left)
    if not isinstance(node, COMPREHENSIONS):
        for part in ast.iter_child_nodes(node):
            yield from equalities(tree, part)


def _between(
    tree: Tree, test: ast.Compare, side: ast.expr, other: ast.expr, *, is_membership: bool = False
) -> Iterator[Equality]:
    field = column_name(tree, side)
    if field is not None and not varies(tree, other):
        yield Equality(tree.piece(test), field, evaluator(tree, Translation(tree, other)), is_membership)
