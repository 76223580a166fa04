"""Matches a call in the source to a function. `a.f(b)` is `f(a, b)`."""

import ast
from typing import TYPE_CHECKING

from levada.expressions.syntax import Tree
from levada.problems import suggest

if TYPE_CHECKING:
    from levada.expressions.functions.registry import Function

GUARDS = {"default": "default(value, fallback...)", "exists": "exists(value)"}
"""These are not functions but part of the syntax, since their arguments may be missing."""


def guard(tree: Tree, call: ast.Call) -> str | None:
    """Which guard is called, if any."""
    if not isinstance(call.func, ast.Name) or (name := call.func.id) not in GUARDS:
        return None
    if call.keywords or not call.args or (len(call.args) == 1) != (name == "exists"):
        raise tree.error(call, f"these are not the arguments of {name}()", f"write {GUARDS[name]}")
    return name


def resolve(tree: Tree, call: ast.Call) -> tuple["Function", list[ast.expr]]:
    """The function, and an argument for each of its parameters, in their order."""
    from levada.expressions.functions import FUNCTIONS

    if isinstance(call.func, ast.Name):
        name, what, given = tree.word(call.func.id), "function", call.args
    elif isinstance(call.func, ast.Attribute):
        name, what, given = tree.word(call.func.attr), "method", [call.func.value, *call.args]
    else:
        raise tree.error(call, "only a function can be called")
    if name in GUARDS:
        raise tree.error(call, f"{name}() is not a method", f"write {GUARDS[name]}")
    if name not in FUNCTIONS:
        error = tree.error(
            call, f'there is no {what} "{name}"', suggest(name, sorted([*FUNCTIONS, *GUARDS]), "functions")
        )
        error.offset = max(0, tree.span(call.func)[1] - len(name))
        raise error
    return FUNCTIONS[name], _arguments(tree, call, FUNCTIONS[name], given)


def _arguments(tree: Tree, call: ast.Call, function: "Function", given: list[ast.expr]) -> list[ast.expr]:
    usage = f"write {function.signature}"
    parameters = function.parameters
    if function.rest and not given:
        raise tree.error(call, f"{function.name}() is given no argument", usage)
    if not function.rest and len(given) > len(parameters):
        raise tree.error(call, f"{function.name}() is given too many arguments", usage)
    named = {} if function.rest else dict(zip(parameters, given, strict=False))
    for keyword in call.keywords:
        if keyword.arg not in parameters or keyword.arg in named:
            fault = "is given twice" if keyword.arg in named else "does not exist"
            raise tree.error(keyword.value, f'the argument "{keyword.arg or "**"}" of {function.name}() {fault}', usage)
        named[keyword.arg] = keyword.value
    for name in parameters:
        if name not in named:
            if name not in function.defaults:
                raise tree.error(call, f'{function.name}() lacks its argument "{name}"', usage)
            named[name] = ast.copy_location(ast.Constant(function.defaults[name]), call)
    return [*(named[name] for name in parameters), *(given if function.rest else ())]
