"""Walks an expression, evaluating what is constant and choosing a form for the rest."""

import ast
from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import takewhile
from typing import Any

from levada.data.columns import NoSuchColumn, Term
from levada.data.values import as_text
from levada.expressions.calls import guard, resolve
from levada.expressions.environment import Environment
from levada.expressions.errors import Fault, Missing, NoSql, quoted
from levada.expressions.operators import OPERATORS
from levada.expressions.program import evaluator
from levada.expressions.sql import access, comparisons, numbers
from levada.expressions.sql.conversions import choice, text_of, truth, unified
from levada.expressions.sql.formats import formatted
from levada.expressions.sql.obstacles import column_name, obstacle, required_columns, varies
from levada.expressions.sql.operands import (
    LIST,
    NULL,
    NUMERIC,
    SINGLE,
    STRUCT,
    UNWRITTEN,
    VARCHAR,
    Builder,
    Form,
    Operand,
    constant,
    test,
)
from levada.expressions.syntax import Tree
from levada.expressions.translation import Translation, is_record
from levada.problems import Failure

_RING = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*"}
_FORMS: dict[type[ast.AST], Form] = {
    ast.Add: lambda _, a, b: (
        Operand(f"({a} || {b})", VARCHAR) if a.type == b.type == VARCHAR else numbers.ring("+", a, b)
    ),
    ast.Sub: lambda _, a, b: numbers.ring("-", a, b),
    ast.Mult: lambda _, a, b: numbers.ring("*", a, b),
    ast.Div: numbers.divide,
    ast.FloorDiv: numbers.floor_divide,
    ast.Mod: numbers.modulo,
    ast.Pow: numbers.power,
    ast.USub: numbers.negate,
    ast.UAdd: lambda _, a: a.expect(*NUMERIC),
    ast.Eq: comparisons.equal,
    ast.Is: comparisons.equal,
    ast.In: comparisons.within,
    ast.Lt: partial(comparisons.order, "<"),
    ast.LtE: partial(comparisons.order, "<="),
    ast.Gt: partial(comparisons.order, ">"),
    ast.GtE: partial(comparisons.order, ">="),
}
_OPPOSITES: dict[type[ast.AST], type[ast.AST]] = {ast.NotEq: ast.Eq, ast.IsNot: ast.Is, ast.NotIn: ast.In}


class Compiler:
    def __init__(self, tree: Tree, env: Environment, column: Callable[[str], Term], fail: Callable[[str], str]) -> None:
        for name in required_columns(tree):
            column(name)
        self._tree = tree
        self._env = env
        self._column = column
        self._sql = Builder(fail)
        self._guarded = False

    def term(self) -> Term:
        operand = self._value(self._checked_root())
        if operand.type == UNWRITTEN:
            raise NoSql("its value has no literal in SQL")
        return Term(self._sql.finished(operand), operand.type)

    def condition(self) -> str:
        return self._sql.finished(self._truth(self._checked_root()))

    def _checked_root(self) -> ast.expr:
        if reason := obstacle(self._tree, self._tree.root):
            raise NoSql(reason)
        return self._tree.root

    def _at(self, node: ast.expr, build: Callable[..., Operand], *arguments: Any) -> Operand:
        """Build the SQL of `node`. What fails for every row is left to Python, which fails only if a row gets there."""
        piece = self._sql.piece = self._tree.piece(node)
        try:
            return build(*arguments)
        except (NoSql, Fault, ArithmeticError, ValueError) as error:
            raise NoSql(quoted(piece) + str(error)) from None

    def _apply(self, node: ast.expr, form: Form, *operands: Operand) -> Operand:
        return self._at(node, self._sql.apply, form, *operands)

    def _value(self, node: ast.expr) -> Operand:
        return self._at(node, self._sql.settled, self._operand(node))

    def _operand(self, node: ast.expr) -> Operand:
        if not varies(self._tree, node):
            return self._constant(node)
        match node:
            case ast.Attribute() | ast.Subscript():
                return self._access(node, access.index)
            case ast.UnaryOp(op=ast.Not()):
                return comparisons.negation(self._truth(node.operand))
            case ast.UnaryOp():
                return self._arithmetic(node, node.op, self._operand(node.operand))
            case ast.BinOp():
                return self._arithmetic(node, node.op, self._operand(node.left), self._operand(node.right))
            case ast.Compare():
                return self._comparison(node)
            case ast.BoolOp():
                return self._boolean(node, self._operand)
            case ast.IfExp():
                return self._conditional(node, self._value)
            case ast.Call():
                return self._call(node)
            case ast.JoinedStr():
                parts = ", ".join(self._text_field(part).sql for part in node.values)
                return Operand(f"concat({parts})", VARCHAR)
        raise NoSql(quoted(self._tree.piece(node)) + "it has no SQL form")

    def _constant(self, node: ast.expr, *, or_null: bool = False) -> Operand:
        try:
            return constant(evaluator(self._tree, Translation(self._tree, node))(self._env))
        except Failure as failure:
            if or_null and isinstance(failure, Missing):
                return constant(None)
            raise NoSql(failure.message) from None

    def _access(self, node: ast.Attribute | ast.Subscript, form: Form) -> Operand:
        """`form` is `probe` for a path that is an argument of `default` or `exists`, and else `index`."""
        if (name := column_name(self._tree, node)) is not None:
            return self._field(name)
        if isinstance(node, ast.Attribute):
            at = constant(self._tree.key(node))
        elif isinstance(node.slice, ast.Slice):
            parts = (node.value, node.slice.lower, node.slice.upper, node.slice.step)
            return self._apply(node, access.sliced, *(self._value(p) if p else constant(None) for p in parts))
        else:
            at = self._value(node.slice)
        if is_record(node.value):
            return self._field(at.fixed(str))
        if self._guarded and form is access.index:
            raise NoSql(quoted(self._tree.piece(node)) + "SQL cannot tell missing from null here")
        value = self._candidate(node.value) if form is access.probe else self._value(node.value)
        return self._apply(node, form, value, at)

    def _field(self, name: str, *, as_instant: bool = False) -> Operand:
        try:
            term = self._column(name)
        except NoSuchColumn:
            if not self._guarded:
                raise
            return constant(None)
        if term.zone and not as_instant:
            raise NoSql(f'the times of "{name}" are in the zone {term.zone}')
        return constant(None) if term.type == NULL else Operand(term.sql, term.type)

    def _compared(self, node: ast.expr) -> Operand:
        """Times compare as instants, so a column's zone does not matter."""
        name = column_name(self._tree, node)
        return self._value(node) if name is None else self._field(name, as_instant=True)

    def _arithmetic(self, node: ast.expr, operator: ast.AST, *operands: Operand) -> Operand:
        if any(operand.type == NULL for operand in operands):
            return self._apply(node, _null, *operands)
        if all(operand.known for operand in operands):
            return self._at(node, lambda: constant(OPERATORS[type(operator)](*(o.value for o in operands))))
        if type(operator) in _RING and all(o.kind in NUMERIC and not o.may_fail for o in operands):
            return self._at(node, _FORMS[type(operator)], self._sql, *operands)
        return self._apply(node, _FORMS[type(operator)], *operands)

    def _comparison(self, node: ast.Compare) -> Operand:
        sides = [self._compared(side) for side in (node.left, *node.comparators)]
        if not all(side.cheap for side in sides[1:-1]):
            raise NoSql(quoted(self._tree.piece(node)) + "the middle of the chain is too involved")
        tests = [self._test(node, type(op), *sides[at : at + 2]) for at, op in enumerate(node.ops)]
        return tests[0] if len(tests) == 1 else _junction(ast.And(), tests)

    def _test(self, node: ast.expr, operator: type[ast.AST], a: Operand, b: Operand) -> Operand:
        if a.known and b.known:
            return self._at(node, lambda: constant(OPERATORS[operator](a.value, b.value)))
        if operator in _OPPOSITES:
            return comparisons.negation(self._test(node, _OPPOSITES[operator], a, b))
        return self._apply(node, _FORMS[operator], a, b)

    def _truth(self, node: ast.expr) -> Operand:
        """Where only truth matters, the branches need not be of one type."""
        if isinstance(node, ast.BoolOp) and varies(self._tree, node):
            operand = self._boolean(node, self._truth)
        elif isinstance(node, ast.IfExp) and varies(self._tree, node):
            operand = self._conditional(node, self._truth)
        else:
            operand = self._operand(node)
        return operand if operand.loose else self._apply(node, truth, operand)

    def _boolean(self, node: ast.BoolOp, compile_part: Callable[[ast.expr], Operand]) -> Operand:
        either = isinstance(node.op, ast.Or)
        operands = []
        for part in node.values:
            operand = compile_part(part)
            decides = operand.known and bool(operand.value) == either
            if decides or not operand.known or part is node.values[-1]:
                operands.append(operand)
            if decides:
                break
        if len(operands) > 1 and all(operand.loose or type(operand.value) is bool for operand in operands):
            return _junction(node.op, operands)

        def step(rest: Operand, sql: Builder, first: Operand) -> Operand:
            rest = sql.settled(rest)
            return choice(truth(sql, first), *((first, rest) if either else (rest, first)))

        result = operands.pop()
        for first in reversed(operands):
            result = self._apply(node, partial(step, result), first)
        return result

    def _conditional(self, node: ast.IfExp, compile_part: Callable[[ast.expr], Operand]) -> Operand:
        condition = self._truth(node.test)
        if condition.known:
            return compile_part(node.body if condition.value else node.orelse)
        return self._at(node, choice, condition, compile_part(node.body), compile_part(node.orelse))

    def _call(self, node: ast.Call) -> Operand:
        if name := guard(self._tree, node):
            outer, self._guarded = self._guarded, True
            found = self._at(node, _first_present, [self._candidate(argument) for argument in node.args])
            self._guarded = outer
            if name == "default":
                return found
            return comparisons.negation(self._test(node, ast.Is, found, constant(None)))
        function, arguments = resolve(self._tree, node)
        operands = [self._value(argument) for argument in arguments]
        if any(operands[at].type == NULL for at in function.strict):
            return self._apply(node, _null, *operands)
        if all(operand.known for operand in operands) and not function.takes_environment:
            return self._at(node, lambda: constant(function.call(*(operand.value for operand in operands))))
        assert function.sql is not None
        return self._apply(node, function.sql, *operands)

    def _candidate(self, node: ast.expr) -> Operand:
        if not varies(self._tree, node):
            return self._constant(node, or_null=True)
        return (
            self._access(node, access.probe) if isinstance(node, ast.Attribute | ast.Subscript) else self._value(node)
        )

    def _text_field(self, node: ast.expr) -> Operand:
        if not varies(self._tree, node):
            return self._constant(node)
        assert isinstance(node, ast.FormattedValue)
        value = self._value(node.value)
        if node.format_spec:
            return self._apply(node, formatted, value, self._value(node.format_spec))
        return constant(as_text(value.value)) if value.known else self._apply(node, text_of, value)


def _null(*_: object) -> Operand:
    return constant(None)


def _junction(operator: ast.boolop, tests: Sequence[Operand]) -> Operand:
    """DuckDB takes the parts of AND and OR in any order, so parts that may fail need a CASE."""
    either = isinstance(operator, ast.Or)
    if not any(part.may_fail for part in tests):
        return test((" OR " if either else " AND ").join(part.sql for part in tests))
    exits = (f"WHEN {part} THEN true" if either else f"WHEN {part} IS NOT TRUE THEN false" for part in tests[:-1])
    # The parts before the first that may fail are said twice, since DuckDB can push those into a scan.
    plain = [] if either else [part.sql for part in takewhile(lambda part: not part.may_fail, tests)]
    return test(" AND ".join([*plain, f"CASE {' '.join(exits)} ELSE {tests[-1]} END"]))


def _first_present(candidates: Sequence[Operand]) -> Operand:
    def both(a: Operand, b: Operand) -> Operand:
        if a.known or b.value is None:
            return b if a.value is None else a
        a, b = unified(a.expect(*SINGLE, LIST, STRUCT), b)
        return Operand(f"coalesce({a}, {b})", a.type, widened=a.widened)

    return reduce(both, candidates)
