"""What keeps an expression out of SQL whatever the table."""

import ast

from levada.expressions.calls import guard, resolve
from levada.expressions.repetition import ENTROPY, needs
from levada.expressions.syntax import Tree
from levada.expressions.translation import Translation, is_record


def varies(tree: Tree, node: ast.expr) -> bool:
    """Whether it may differ from row to row."""
    return not needs(tree, node).isdisjoint({"record", ENTROPY})


def column_name(tree: Tree, node: ast.expr) -> str | None:
    """The name in `record.name`."""
    return tree.key(node) if isinstance(node, ast.Attribute | ast.Subscript) and is_record(node.value) else None


def obstacle(tree: Tree, node: ast.expr) -> str | None:
    if not varies(tree, node) or column_name(tree, node) is not None:
        return None
    parts = [part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]
    match node:
        case ast.Call() if guard(tree, node):
            parts = node.args
        case ast.Call():
            function, parts = resolve(tree, node)
            if function.sql is None:
                return f"{function.name}() has no SQL form"
        case ast.Subscript() if is_record(node.value):
            parts = [node.slice]
        case ast.Name():
            return "it uses the whole record"
        case ast.ListComp() | ast.GeneratorExp() | ast.DictComp():
            return "it has a comprehension"
        case ast.List() | ast.Tuple() | ast.Dict():
            return "it builds a list or an object"
    return next(filter(None, (obstacle(tree, part) for part in parts)), None)


def required_columns(tree: Tree) -> list[str]:
    references = Translation(tree, tree.root).references
    return [path[0] for name, path, guarded, _ in references if name == "record" and path and not guarded]
