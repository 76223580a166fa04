"""The operation behind each operator."""

import ast
from collections.abc import Callable
from typing import Any

from levada.expressions import arithmetic, comparison, membership

OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: arithmetic.add,
    ast.Sub: arithmetic.subtract,
    ast.Mult: arithmetic.multiply,
    ast.Div: arithmetic.divide,
    ast.FloorDiv: arithmetic.floor_divide,
    ast.Mod: arithmetic.modulo,
    ast.Pow: arithmetic.power,
    ast.USub: arithmetic.negate,
    ast.UAdd: arithmetic.affirm,
    ast.Eq: comparison.equal,
    ast.NotEq: comparison.unequal,
    ast.Is: comparison.equal,
    ast.IsNot: comparison.unequal,
    ast.Lt: comparison.less,
    ast.LtE: comparison.at_most,
    ast.Gt: comparison.greater,
    ast.GtE: comparison.at_least,
    ast.In: membership.within,
    ast.NotIn: membership.outside,
}
