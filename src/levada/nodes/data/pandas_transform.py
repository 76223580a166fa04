import ast
import traceback
from collections.abc import Mapping
from functools import lru_cache
from types import CodeType
from typing import Any

from levada.node import Context, Example, Failure, Node, PythonCode, Rows, require
from levada.nodes._calls import call_stoppably

_FILE = "<expression>"


class PandasTransform(Node, type="pandas_transform", effect="pure"):
    """Transform rows with pandas. All of them are in memory at once. Needs `levada[pandas]`.

    Integers are `Int64`, so nulls leave them whole; decimals, longer integers, lists and objects are Python's own.
    A missing float is NaN, and NaN comes back as null.

    The result may be a DataFrame, a Series, a list, one record or one value; a column with no name is `value`. The
    index becomes columns, unless it is unnamed integers. The levels of a column's name are joined with `_`.
    """

    expression: PythonCode
    """Trusted Python over `df` and `pd`, with no side effects. Its last line is the result."""

    ports = {"out": "The result, as rows."}

    @classmethod
    def check_step(cls, config: Mapping[str, Any], inputs: int, has_body: bool) -> None:
        require("pandas", "pandas")
        if not isinstance(expression := config["expression"], str):
            raise ValueError('needs "expression" as text; for a function over a DataFrame, use python_function')
        _compiled(expression)

    @classmethod
    def cluster_work(cls, config: Mapping[str, Any]) -> str | None:
        return "it runs Python"

    async def run(self, context: Context, rows: Rows) -> Rows:
        result: Rows = await call_stoppably(context, _transformed, rows, self.expression)
        return result

    examples = [
        Example(
            {"expression": 'df.groupby("team")["score"].sum()'},
            given=[{"team": "a", "score": 2}, {"team": "b", "score": 9}, {"team": "a", "score": 5}],
            out=[{"team": "a", "score": 7}, {"team": "b", "score": 9}],
        )
    ]


def _transformed(rows: Rows, expression: str) -> Rows:
    import pandas as pd

    from levada.data.frames import from_result, to_frame

    statements, last = _compiled(expression)
    names = {"df": to_frame(rows), "pd": pd}
    try:
        exec(statements, names)
        result = eval(last, names)
    except (Exception, SystemExit) as error:
        if rows == [] and isinstance(error, KeyError | AttributeError):
            # An empty list has no columns for the expression to find.
            return []
        line = [at for frame, at in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == _FILE][-1]
        place = f"line {line} ({expression.splitlines()[line - 1].strip()})"
        raise Failure(f"the expression failed at {place}: {type(error).__name__}: {error}") from None
    return from_result(result, rows)


@lru_cache
def _compiled(source: str) -> tuple[CodeType, CodeType]:
    """The statements before the last line, and that line."""
    try:
        tree = ast.parse(source.lstrip(" "), _FILE)
        if not tree.body or not isinstance(last := tree.body.pop(), ast.Expr):
            raise ValueError('needs "expression" to end with its result, such as a line with df alone')
        return compile(tree, _FILE, "exec"), compile(ast.Expression(last.value), _FILE, "eval")
    except SyntaxError as error:
        raise ValueError(f'has a fault in "expression", at line {error.lineno}: {error.msg}') from None
