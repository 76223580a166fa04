"""Checks a syntax tree and writes it as Python over the guarded operations.

Nothing of the source reaches that Python but literals, through `repr`. Each operation starts a line that ends in a
comment with its span in the source, so a traceback tells which piece failed at no cost to those that do not.
"""

import ast
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from levada.data.lazy import loaded
from levada.expressions import access
from levada.expressions.calls import guard, resolve
from levada.expressions.limits import CALL_COST, MAX_DEPTH, TURN_COST
from levada.expressions.membership import indexed
from levada.expressions.operators import OPERATORS
from levada.expressions.repetition import Repetition, is_costly, repeats_a_literal
from levada.expressions.syntax import LITERALS, Tree

_REFUSALS = {
    ast.Lambda: ("there are no lambdas", 'use a comprehension, or name a field: sorted(rows, key="amount")'),
    ast.Set: ("there are no sets", "write a list; in a setting that is an expression already, leave out {{ and }}"),
    ast.SetComp: ("there are no sets", "use unique([...])"),
    ast.NamedExpr: ("an expression cannot assign", 'compare with "=="'),
}
_UNMETERED_OPERATIONS = 32
"""So few operations, each of them bounded, need no count of their total."""


class Reference(NamedTuple):
    """A name that an expression reads."""

    name: str
    path: tuple[str, ...]
    """The constant keys that follow it."""
    guarded: bool
    """Whether it is inside `default` or `exists`."""
    offset: int


class Translation:
    """The Python for `root`, in which the `given` names are variables and others come from `lookup`."""

    def __init__(self, tree: Tree, root: ast.expr, given: Sequence[str] = ()) -> None:
        self.references: list[Reference] = []
        self.operations: dict[str, Callable[..., Any]] = {}
        self.volatile = self.metered = self.loops = self.scans_each_row = False
        self.repetition = Repetition(tree, per_row=bool(given))
        self._tree = tree
        self._variables = {name: f"given{position}" for position, name in enumerate(given)}
        self._depth = self._loops = self._guards = self._count = 0
        self.code = self._write(root)

    def _write(self, node: ast.expr) -> str:
        write = _WRITERS.get(type(node))
        if write is None:
            raise self._tree.error(node, *_REFUSALS.get(type(node), ("this is not part of the language", None)))
        if is_costly(node) and (store := self.repetition.store_for(node, self._variables)):
            return self.repetition.once(store, lambda: self._write(node))
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise self._tree.error(node, f"the expression is nested more than {MAX_DEPTH} deep")
        code = write(self, node)
        self._depth -= 1
        return code

    def _call(self, node: ast.expr, operation: Callable[..., Any] | str, *arguments: str) -> str:
        if not isinstance(operation, str):
            self.operations[name := f"operation{id(operation)}"] = operation
            operation = name
        start, end = self._tree.span(node)
        return f"\n{operation}(#{start}:{end}\n{', '.join(arguments)})"

    def _metering(self) -> bool:
        self.metered = self.metered or self._loops > 0 or self._count > _UNMETERED_OPERATIONS
        return self.metered

    def _operand(self, node: ast.expr, cost: int = 1) -> str:
        """The code of a value that is about to be read through."""
        code = self._write(node)
        if isinstance(node, ast.Constant) or not cost or not self._metering():
            return code
        return self._call(node, "meter.scan", code, str(cost))

    def _searched(self, node: ast.expr) -> str:
        """The code of what comes after `in`."""
        if isinstance(node, ast.Constant):
            return self._write(node)
        if store := self.repetition.store_for(node, self._variables):
            code = self.repetition.once(store, lambda: self._call(node, indexed, self._write(node)))
        else:
            code = self._write(node)
            self.scans_each_row |= self.repetition.per_row
        return self._call(node, "meter.search", code) if self._metering() else code

    def _kept(self, node: ast.expr) -> str:
        """The code of a value that goes into a list or an object."""
        code = self._write(node)
        if isinstance(node, ast.Constant):
            return code
        self._count += 1
        return self._call(node, "meter.keep" if self._metering() else loaded, code)

    def _fresh(self) -> str:
        self._count += 1
        return f"variable{self._count}"

    def _constant(self, node: ast.Constant) -> str:
        value = node.value
        if isinstance(value, str):
            if not value.isascii() and any("\ud800" <= letter <= "\udfff" for letter in value):
                raise self._tree.error(node, "the text holds half of a surrogate pair", "write \\U and eight digits")
            return repr(self._tree.text(value))
        if isinstance(value, complex) or value is ... or value == float("inf"):
            raise self._tree.error(node, f"{self._tree.piece(node)} is not a value")
        return hex(value) if type(value) is int else repr(value)

    def _name(self, node: ast.Name, path: tuple[str, ...] = ()) -> str:
        name = self._tree.word(node.id)
        if name in LITERALS:
            return repr(LITERALS[name])
        if name in self._variables:
            return self._variables[name]
        self.references.append(Reference(name, path, self._guards > 0, self._tree.offset(node)))
        return f"lookup({name!r})"

    def _access(self, node: ast.Attribute | ast.Subscript) -> str:
        keys: list[tuple[ast.expr, str]] = []
        base: ast.expr = node
        while isinstance(base, ast.Attribute | ast.Subscript) and (key := self._tree.key(base)) is not None:
            keys.insert(0, (base, key))
            base = base.value
        if isinstance(node, ast.Subscript) and not keys:
            return self._subscript(node)
        if self._depth + len(keys) > MAX_DEPTH:
            raise self._tree.error(node, f"the expression is nested more than {MAX_DEPTH} deep")
        self._depth += len(keys) - 1
        code = self._name(base, tuple(key for _, key in keys)) if isinstance(base, ast.Name) else self._write(base)
        self._depth -= len(keys) - 1
        for position, (piece, key) in enumerate(keys):
            lenient = position == 0 and is_record(base)
            code = self._call(piece, access.field if lenient else access.key, code, repr(key))
        return code

    def _subscript(self, node: ast.Subscript) -> str:
        value, at = self._write(node.value), node.slice
        if not isinstance(at, ast.Slice):
            return self._call(node, access.field if is_record(node.value) else access.index, value, self._write(at))
        bounds = (self._write(bound) if bound else "None" for bound in (at.lower, at.upper, at.step))
        return self._made(node, self._call(node, access.sliced, value, *bounds))

    def _made(self, node: ast.expr, code: str) -> str:
        """The code of an operation whose result may be larger than its operands."""
        self._count += 1
        return self._call(node, "meter.scan", code, "1") if self._metering() else code

    def _operator(self, node: ast.expr, operator: ast.AST, *operands: str) -> str:
        if type(operator) not in OPERATORS:
            raise self._tree.error(node, "there are no bit or matrix operators", 'write "and", "or", "not" or "**"')
        return self._call(node, OPERATORS[type(operator)], *operands)

    def _binary(self, node: ast.BinOp) -> str:
        self.loops |= repeats_a_literal(node)
        cost = CALL_COST if isinstance(node.op, ast.FloorDiv | ast.Mod) else 0
        code = self._operator(node, node.op, self._operand(node.left, cost), self._operand(node.right, cost))
        return self._made(node, code) if isinstance(node.op, ast.Add | ast.Mult | ast.Pow) else code

    def _unary(self, node: ast.UnaryOp) -> str:
        operand = self._write(node.operand)
        return f"(not {operand})" if isinstance(node.op, ast.Not) else self._operator(node, node.op, operand)

    def _boolean(self, node: ast.BoolOp) -> str:
        return f"({(' and ' if isinstance(node.op, ast.And) else ' or ').join(map(self._write, node.values))})"

    def _conditional(self, node: ast.IfExp) -> str:
        return f"({self._write(node.body)} if {self._write(node.test)} else {self._write(node.orelse)})"

    def _compare(self, node: ast.Compare) -> str:
        for operator, right in zip(node.ops, node.comparators, strict=True):
            if isinstance(operator, ast.Is | ast.IsNot) and not _is_singleton(right):
                raise self._tree.error(right, '"is" goes with null, true or false', 'compare with "=="')
        sides = [node.left, *node.comparators]
        cost = 0 if all(isinstance(side, ast.Constant) for side in node.comparators) else 1
        codes = [self._operand(side, cost) for side in sides[:-1]]
        searches = isinstance(node.ops[-1], ast.In | ast.NotIn)
        codes.append(self._searched(sides[-1]) if searches else self._operand(sides[-1], cost))
        if len(node.ops) == 1:
            return self._operator(node, node.ops[0], *codes)
        names = [self._fresh() for _ in sides]
        tests = [self._operator(node, operator, *names[at : at + 2]) for at, operator in enumerate(node.ops)]
        # A loop of one turn names each side, once and only when the tests before it have held.
        loops = (f"for {n} in [{code}] if {test}" for n, code, test in zip(names, codes, ["1", *tests], strict=True))
        return f"([1 {' '.join(loops)}] != [])"

    def _function(self, node: ast.Call) -> str:
        if name := guard(self._tree, node):
            self._guards += 1
            found = self._call(node, access.first_present, *(f"lambda: {self._write(part)}" for part in node.args))
            self._guards -= 1
            return found if name == "default" else f"({found} is not None)"
        function, arguments = resolve(self._tree, node)
        self.volatile |= function.volatile
        self.loops |= function.name == "range"
        self.scans_each_row |= function.scans and self.repetition.per_row
        codes = [self._operand(argument, CALL_COST if function.scans else 0) for argument in arguments]
        code = self._call(node, function.call, *(["env"] if function.takes_environment else []), *codes)
        return self._made(node, code) if function.scans else code

    def _list(self, node: ast.List | ast.Tuple) -> str:
        items = (
            "*" + self._call(item, access.members, self._kept(item.value))
            if isinstance(item, ast.Starred)
            else self._kept(item)
            for item in node.elts
        )
        return f"[{', '.join(items)}]"

    def _entry(self, key: ast.expr | None, value: ast.expr) -> str:
        if key is None:
            return "**" + self._call(value, access.entries, self._kept(value))
        if isinstance(key, ast.Constant) and isinstance(key.value, str):
            return f"{self._write(key)}: {self._kept(value)}"
        return f"{self._call(key, access.as_key, self._operand(key))}: {self._kept(value)}"

    def _object(self, node: ast.Dict) -> str:
        return "{" + ", ".join(map(self._entry, node.keys, node.values)) + "}"

    def _comprehension(self, node: ast.ListComp | ast.GeneratorExp | ast.DictComp) -> str:
        outer, self._variables = self._variables, dict(self._variables)
        cost = str(max(TURN_COST, 2 * len(self._tree.piece(node))))
        was_in_loop = self.repetition.in_loop
        self.loops = True
        self.scans_each_row |= self.repetition.per_row
        self._loops += 1
        self._metering()
        clauses = []
        for loop in node.generators:
            if loop.is_async:
                raise self._tree.error(node, "this is not part of the language")
            items = self._call(node, "meter.turns", self._call(loop.iter, access.members, self._write(loop.iter)), cost)
            self.repetition.in_loop = True
            clauses.append(self._loop(loop.target, items))
            clauses.extend(f"if {self._write(test)}" for test in loop.ifs)
        if isinstance(node, ast.DictComp):
            code = f"{{{self._entry(node.key, node.value)} {' '.join(clauses)}}}"
        else:
            code = f"[{self._kept(node.elt)} {' '.join(clauses)}]"
        self._loops -= 1
        self._variables, self.repetition.in_loop = outer, was_in_loop
        return code

    def _loop(self, target: ast.expr, items: str) -> str:
        variable = self._fresh()
        if isinstance(target, ast.Name) and target.id not in LITERALS:
            self._variables[self._tree.word(target.id)] = variable
            return f"for {variable} in {items}"
        if not isinstance(target, ast.Tuple | ast.List):
            raise self._tree.error(target, "a loop takes a name, or names to unpack")
        parts = self._call(target, access.unpacked, variable, str(len(target.elts)))
        inner = (self._loop(part, f"[{parts}[{at}]]") for at, part in enumerate(target.elts))
        return f"for {variable} in {items} {' '.join(inner)}"

    def _text(self, node: ast.JoinedStr) -> str:
        return self._made(node, self._call(node, access.joined, *map(self._write, node.values)))

    def _text_field(self, node: ast.FormattedValue) -> str:
        if node.conversion != -1:
            raise self._tree.error(node, "an f-string has no conversions such as !r", "use to_json()")
        spec = self._write(node.format_spec) if node.format_spec else "''"
        return self._call(node, access.formatted, self._operand(node.value), spec)


def _is_singleton(node: ast.expr) -> bool:
    if isinstance(node, ast.Constant):
        return node.value is None or isinstance(node.value, bool)
    return isinstance(node, ast.Name) and node.id in LITERALS


def is_record(node: ast.expr) -> bool:
    return isinstance(node, ast.Name) and node.id == "record"


_WRITERS: dict[type[ast.expr], Callable[[Translation, Any], str]] = {
    ast.Constant: Translation._constant,
    ast.Name: Translation._name,
    ast.Attribute: Translation._access,
    ast.Subscript: Translation._access,
    ast.BinOp: Translation._binary,
    ast.UnaryOp: Translation._unary,
    ast.BoolOp: Translation._boolean,
    ast.IfExp: Translation._conditional,
    ast.Compare: Translation._compare,
    ast.Call: Translation._function,
    ast.List: Translation._list,
    ast.Tuple: Translation._list,
    ast.Dict: Translation._object,
    ast.ListComp: Translation._comprehension,
    ast.GeneratorExp: Translation._comprehension,
    ast.DictComp: Translation._comprehension,
    ast.JoinedStr: Translation._text,
    ast.FormattedValue: Translation._text_field,
}
