"""One expression, checked when it is made and compiled when it is first used."""

from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

from levada.expressions.environment import Environment
from levada.expressions.equalities import Equality, equalities
from levada.expressions.program import binder, evaluator
from levada.expressions.syntax import Tree
from levada.expressions.translation import Translation

if TYPE_CHECKING:
    from levada.data.columns import Term

_SURELY_COMPILES = 20
"""Python's compiler has limits of its own, which a translation with fewer brackets than this cannot reach."""


class _Checked:
    """What all expressions with one source share."""

    def __init__(self, source: str) -> None:
        self.tree = Tree(source)
        self.translation = Translation(self.tree, self.tree.root)
        self.references = tuple(sorted(self.translation.references, key=lambda reference: reference.offset))
        self.binders: dict[tuple[str, ...], Callable[[Environment], Callable[..., Any]]] = {}
        if sum(map(self.translation.code.count, "([{")) > _SURELY_COMPILES:
            self.evaluate = evaluator(self.tree, self.translation)

    @cached_property
    def evaluate(self) -> Callable[[Environment], Any]:
        return evaluator(self.tree, self.translation)

    @cached_property
    def equalities(self) -> tuple[Equality, ...]:
        return tuple(equalities(self.tree, self.tree.root))


_check = lru_cache(maxsize=4096)(_Checked)


class Expression:
    """An expression. Making one raises `ExpressionError`; evaluating one raises `Failure`."""

    __slots__ = ("_checked", "loops", "references", "source", "volatile")

    def __init__(self, source: str) -> None:
        self._checked = _check(source)
        self.source = source
        self.references = self._checked.references
        self.volatile = self._checked.translation.volatile
        """Whether it reads the clock or randomness."""
        self.loops = self._checked.translation.loops
        """Whether it can take long on small values: it has a comprehension, a `range` or a repetition."""

    def __repr__(self) -> str:
        return f"Expression({self.source!r})"

    def __reduce__(self) -> tuple[type["Expression"], tuple[str]]:
        return Expression, (self.source,)

    @property
    def equalities(self) -> tuple[Equality, ...]:
        """Its tests of a field of `record` against what is the same for all rows."""
        return self._checked.equalities

    def evaluate(self, env: Environment) -> Any:
        return self._checked.evaluate(env)

    def bind(self, env: Environment, *names: str) -> Callable[..., Any]:
        """A function of `names`, for calling once a row. What needs none of them is computed once, if at all."""
        checked = self._checked
        if names not in checked.binders:
            checked.binders[names] = binder(checked.tree, checked.tree.root, names)
        return checked.binders[names](env)

    def to_sql(self, env: Environment, column: Callable[[str], "Term"], fail: Callable[[str], str]) -> "Term":
        """DuckDB SQL with the same result for each `record`, or `NoSql`.

        `column` gives the term of a field, and `fail` the SQL that raises the message given as SQL.
        """
        from levada.expressions.sql.compiler import Compiler

        return Compiler(self._checked.tree, env, column, fail).term()

    def condition_sql(self, env: Environment, column: Callable[[str], "Term"], fail: Callable[[str], str]) -> str:
        """As `to_sql`, for WHERE: true where the expression holds, and false or null elsewhere."""
        from levada.expressions.sql.compiler import Compiler

        return Compiler(self._checked.tree, env, column, fail).condition()

    def row_by_row_reason(self) -> str | None:
        """Why no table can have this compiled to SQL, whatever its columns."""
        from levada.expressions.sql.obstacles import obstacle

        return obstacle(self._checked.tree, self._checked.tree.root)
