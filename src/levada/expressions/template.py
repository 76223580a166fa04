"""Text with `{{ expressions }}` in it."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from levada.data.values import as_text
from levada.expressions.environment import Environment
from levada.expressions.errors import ExpressionError, TooLarge, failure
from levada.expressions.expression import Expression
from levada.expressions.limits import check_size
from levada.expressions.translation import Reference

_OPENING = re.compile(r"\\?\{\{")
_BRACE_OR_TEXT = re.compile(r"""[{}]|\\[\\'"]|('''|\"\"\"|'|")(?:\\.|[^\\])*?\1""", re.DOTALL)
_LITERAL_HINT = "write \\{{ for the braces themselves"


class Template:
    """Text in which each `{{ expression }}` stands for its value, and `\\{{` for two braces."""

    __slots__ = ("expressions", "loops", "parts", "references", "text", "volatile", "whole")

    def __init__(self, text: str) -> None:
        placed = [(offset, part) for offset, part in _split(text) if part]
        self.text = text
        self.parts: tuple[str | Expression, ...] = tuple(part for _, part in placed)
        self.expressions = tuple(part for part in self.parts if isinstance(part, Expression))
        self.references: tuple[Reference, ...] = tuple(
            reference._replace(offset=offset + reference.offset)
            for offset, part in placed
            if isinstance(part, Expression)
            for reference in part.references
        )
        self.volatile = any(expression.volatile for expression in self.expressions)
        self.loops = any(expression.loops for expression in self.expressions)
        alone = self.parts[1:] in ((), ("\n",)) and self.parts[:1] == self.expressions
        self.whole = self.expressions[0] if alone and self.expressions else None
        """The expression, when the text is nothing else, but for the line break that ends a YAML block."""

    def __repr__(self) -> str:
        return f"Template({self.text!r})"

    def combine(self, values: Iterable[Any]) -> Any:
        """The result, given the value of each expression. It takes no more of them once the text is too long."""
        remaining = iter(values)
        if self.whole:
            return next(remaining)
        texts, size = [], 0
        try:
            for part in self.parts:
                texts.append(text := part if isinstance(part, str) else as_text(next(remaining)))
                check_size(size := size + len(text))
        except TooLarge as error:
            raise failure(error, self.text) from None
        return "".join(texts)

    def evaluate(self, env: Environment) -> Any:
        if self.whole:
            return self.whole.evaluate(env)
        return self.combine(expression.evaluate(env) for expression in self.expressions)

    def bind(self, env: Environment, *names: str) -> Callable[..., Any]:
        """A function of `names`, as `Expression.bind` gives."""
        bound = [expression.bind(env, *names) for expression in self.expressions]
        return lambda *given: self.combine(each(*given) for each in bound)


def _split(text: str) -> Iterator[tuple[int, str | Expression]]:
    start = position = 0
    while opening := _OPENING.search(text, position):
        position = opening.end()
        if opening[0] != "{{":
            continue
        yield start, text[start : opening.start()].replace("\\{{", "{{")
        end = _closing(text, position)
        try:
            yield position, Expression(text[position:end])
        except ExpressionError as error:
            raise ExpressionError(error.message, error.hint, position + error.offset) from None
        start = position = end + len("}}")
    yield start, text[start:].replace("\\{{", "{{")


def _closing(text: str, start: int) -> int:
    """Where the `}}` is that ends the expression, past those in its texts and objects."""
    depth = 0
    for token in _BRACE_OR_TEXT.finditer(text, start):
        if token[0] == "{":
            depth += 1
        elif token[0] == "}" and depth:
            depth -= 1
        elif text.startswith("}}", token.start()):
            return token.start()
    raise ExpressionError("this {{ is never closed", _LITERAL_HINT, start - len("{{"))
