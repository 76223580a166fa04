"""What is worth computing once, where an expression or a part of it is evaluated again and again."""

import ast
from collections.abc import Callable

from levada.expressions.calls import guard, resolve
from levada.expressions.syntax import Tree

ENTROPY = "<entropy>"
COMPREHENSIONS = (ast.ListComp, ast.GeneratorExp, ast.DictComp)
_COSTLY = (*COMPREHENSIONS, ast.Call, ast.BinOp, ast.Compare, ast.List, ast.Tuple, ast.Dict, ast.JoinedStr)


def is_costly(node: ast.expr) -> bool:
    """Whether it may take longer than fetching its value would."""
    return isinstance(node, _COSTLY) or (isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Slice))


def repeats_a_literal(node: ast.BinOp) -> bool:
    """`[0] * n` or `"-" * n`."""
    return isinstance(node.op, ast.Mult) and any(
        isinstance(side, ast.List | ast.Tuple | ast.JoinedStr)
        or (isinstance(side, ast.Constant) and isinstance(side.value, str | bytes))
        for side in (node.left, node.right)
    )


def needs(tree: Tree, root: ast.expr) -> set[str]:
    """The names that it reads from outside itself, and `ENTROPY` if it is random."""
    found = set()
    pending: list[tuple[ast.AST, frozenset[str]]] = [(root, frozenset())]
    while pending:
        node, own = pending.pop()
        parts = list(ast.iter_child_nodes(node))
        if isinstance(node, ast.Name) and node.id not in own:
            found.add(tree.word(node.id))
        elif isinstance(node, ast.Call) and guard(tree, node):
            parts = [*node.args]
        elif isinstance(node, ast.Call):
            function, arguments = resolve(tree, node)
            parts = [*arguments]
            found.update([ENTROPY] if function.random else [])
        elif isinstance(node, COMPREHENSIONS):
            for loop in node.generators:
                pending.append((loop.iter, own))
                own |= {name.id for name in ast.walk(loop.target) if isinstance(name, ast.Name)}
                pending.extend((test, own) for test in loop.ifs)
            parts = [part for part in parts if isinstance(part, ast.expr)]
        pending.extend((part, own) for part in parts)
    return found


class Repetition:
    """Knows, as a translation is written, what changes from turn to turn and from row to row."""

    def __init__(self, tree: Tree, *, per_row: bool) -> None:
        self.in_loop = False
        self.per_row = per_row
        self.stores: set[str] = set()
        """The dictionaries that the code needs: `for_all_rows` and `for_this_row`."""
        self._tree = tree
        self._places = 0

    def store_for(self, node: ast.expr, variables: dict[str, str]) -> str | None:
        """Where its value can be kept, if it would otherwise be computed again with the same result."""
        if not (self.in_loop or self.per_row):
            return None
        needed = needs(self._tree, node)
        read = [variables[name] for name in needed if name in variables]
        if ENTROPY in needed or not all(variable.startswith("given") for variable in read):
            return None
        if self.per_row and not read:
            return "for_all_rows"
        return "for_this_row" if self.in_loop else None

    def once(self, store: str, write: Callable[[], str]) -> str:
        """Code that is computed when it is first reached, so that a branch which is not taken cannot fail."""
        outer = self.in_loop, self.per_row
        self.in_loop, self.per_row = False, self.per_row and store != "for_all_rows"
        code = write()
        self.in_loop, self.per_row = outer
        self.stores.add(store)
        self._places += 1
        return f"({store}[{self._places}] if {self._places} in {store} else {store}.setdefault({self._places}, {code}))"
