"""A Python function where an expression or a template could be. Its parameters are the names that it reads."""

import inspect
from collections.abc import Callable
from typing import Any, NoReturn

from levada.expressions import Environment, Expression, ExpressionError, NoSql, Reference, Template

_REASON = "it is a Python function"


class Function(Expression):
    """Making one raises `ExpressionError`. A parameter that has a default is left to it."""

    __slots__ = ("_function", "_wanted")

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._wanted = _parameters(function)
        self.source = f"{getattr(function, '__name__', type(function).__name__)}({', '.join(self._wanted)})"
        self.references = tuple(Reference(name, (), False, 0) for name in self._wanted if name != "secret")
        # Nothing is known of what it does, so it is kept off the event loop.
        self.volatile = self.loops = True

    def __reduce__(self) -> Any:
        return Function, (self._function,)

    @property
    def equalities(self) -> tuple[()]:
        return ()

    def evaluate(self, env: Environment) -> Any:
        return self.bind(env)()

    def bind(self, env: Environment, *names: str) -> Callable[..., Any]:
        from levada.workers import user_failure

        function = self._function
        fixed = {
            name: env.secret if name == "secret" else env.lookup(name) for name in self._wanted if name not in names
        }
        varying = [(name, position) for position, name in enumerate(names) if name in self._wanted]

        def bound(*given: Any) -> Any:
            arguments = fixed.copy()
            for name, position in varying:
                arguments[name] = given[position]
            try:
                return function(**arguments)
            except (Exception, SystemExit) as error:
                raise user_failure(error, f"in {self.source}") from None

        return bound

    def to_sql(self, *_: Any, **__: Any) -> NoReturn:
        raise NoSql(_REASON)

    condition_sql = to_sql

    def row_by_row_reason(self) -> str:
        return _REASON


class FunctionTemplate(Template):
    """A template that is exactly one function."""

    __slots__ = ()

    def __init__(self, function: Callable[..., Any]) -> None:
        self.whole = whole = Function(function)
        self.parts = self.expressions = (whole,)
        self.text, self.references, self.volatile, self.loops = whole.source, whole.references, True, True


def _parameters(function: Callable[..., Any]) -> list[str]:
    if inspect.iscoroutinefunction(function):
        raise ExpressionError("an async function cannot be a setting", "make it a step of its own")
    hint = "write one whose parameters name what it reads, such as lambda trigger: ..."
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        raise ExpressionError("the function does not say what its parameters are", hint) from None
    wanted = [parameter for parameter in parameters if parameter.default is parameter.empty]
    if any(parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY) for parameter in wanted):
        raise ExpressionError("the function has parameters that cannot be given by name", hint)
    return [parameter.name for parameter in wanted]
