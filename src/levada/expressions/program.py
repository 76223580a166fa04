"""Turns a translation into a Python function that raises nothing but failures."""

import ast
from collections.abc import Callable, Sequence
from itertools import cycle
from typing import Any

from levada.data.work import current_work
from levada.expressions.environment import Environment
from levada.expressions.errors import ExpressionError, Fault, failure
from levada.expressions.limits import Meter
from levada.expressions.syntax import Tree
from levada.expressions.translation import Translation

_FAULTS = (Fault, ArithmeticError, ValueError, RecursionError)
_CHECKPOINT_ROWS = 8
_BODY = """
        {preamble}
        try:
            return ({code})
        except faults as error:
            raise explain(error) from None
"""
_EVALUATOR = "def program(env):\n        lookup = env.lookup" + _BODY
_BINDER = "def program(env, lookup, for_all_rows, tick):\n    def bound({parameters}):" + _BODY + "    return bound"


class _Remembered(dict[str, Any]):
    """Asks the environment for each name once, not once for each row."""

    def __init__(self, env: Environment) -> None:
        self._env = env

    def __missing__(self, name: str) -> Any:
        value = self[name] = self._env.lookup(name)
        return value


def evaluator(tree: Tree, translation: Translation) -> Callable[[Environment], Any]:
    return _define(_EVALUATOR, tree, translation)


def binder(tree: Tree, root: ast.expr, names: Sequence[str]) -> Callable[[Environment], Callable[..., Any]]:
    parameters = ", ".join(f"given{position}" for position in range(len(names)))
    program = _define(_BINDER, tree, Translation(tree, root, names), parameters)
    return lambda env: program(env, _Remembered(env).__getitem__, {}, cycle(range(_CHECKPOINT_ROWS)).__next__)


def _define(form: str, tree: Tree, translation: Translation, parameters: str = "") -> Callable[..., Any]:
    statements = {
        "meter = Meter()": translation.metered,
        "for_this_row = {}": "for_this_row" in translation.repetition.stores,
        "tick() or current_work().checkpoint()": translation.scans_each_row,
    }
    preamble = "; ".join(statement for statement, needed in statements.items() if needed)
    text = form.format(code=translation.code, parameters=parameters, preamble=preamble)

    def explain(error: Exception) -> Exception:
        from traceback import walk_tb

        lines = [line for frame, line in walk_tb(error.__traceback__) if frame.f_globals is scope]
        start, _, end = text.split("\n")[lines[-1] - 1].rpartition("#")[2].partition(":")
        known = start.isdigit() and end.isdigit()
        return failure(error, tree.source[int(start) : int(end)] if known else tree.source)

    scope: dict[str, Any] = {"__builtins__": {}, "faults": _FAULTS, "explain": explain, "Meter": Meter}
    scope.update(translation.operations, current_work=current_work)
    try:
        exec(text, scope)
    except (SyntaxError, RecursionError, MemoryError):
        raise ExpressionError("the expression is nested too deeply") from None
    program: Callable[..., Any] = scope["program"]
    return program
