"""From source to a syntax tree, by Python's parser.

Where the language differs from Python, characters are masked one for one, so that offsets hold.
"""

import ast
import keyword
import re
import warnings
from bisect import bisect
from functools import cached_property
from itertools import accumulate

from levada.expressions.errors import ExpressionError
from levada.expressions.limits import MAX_SOURCE

LITERALS = {"true": True, "false": False, "null": None}

_SHIFT = 0x2A600
"""ASCII moved up by this much is a block of rare ideographs, which Python takes as letters."""
_TO_MASK = re.compile(
    rf"""\\[\n\r\\'"abfnrtv0-7xNuU]|\b\d+\.|(\\)|\.\s*(?=(?:{"|".join(keyword.kwlist)})\b)(.)""",
)
_UNMASK = {code + _SHIFT: code for code in range(128)}
_LINES = re.compile(r"[^\r\n]*(?:\r\n?|\n|$)")
_HINTS = {
    "&&": 'write "and"',
    "||": 'write "or"',
    "===": 'write "=="',
    "{{": "this is an expression already: leave out {{ and }}",
    "?": 'write "a if condition else b", or default(a, b)',
    "=": 'compare with "=="',
    "!": 'write "not"',
}
_FILE = "<expression>"

# Python's parser would print its remarks, as on `1if a else 2`, with no word of the flow.
warnings.filterwarnings("ignore", module=_FILE)


class Tree:
    """A parsed source, and the way back from its nodes to its text."""

    def __init__(self, source: str) -> None:
        if len(source) > MAX_SOURCE:
            raise ExpressionError(f"the expression is longer than {MAX_SOURCE:,} characters")
        if not source.strip():
            raise ExpressionError("the expression is empty")
        self.source = source
        text = source.strip()
        self._start = len(source) - len(source.lstrip())
        self._text = _TO_MASK.sub(_mask, text)
        self._masked = self._text != text
        if "\n" in text:
            self._text = f"[{self._text}\n]"
            self._start -= 1
        self._plain = self._text.isascii() and "\n" not in text and "\r" not in text
        self._lines = [self._text] if self._plain else _LINES.findall(self._text)
        self._line_starts = [0, *accumulate(map(len, self._lines))]
        self.root = self._parse()

    def _parse(self) -> ast.expr:
        try:
            root = ast.parse(self._text, _FILE, mode="eval").body
        except SyntaxError as error:
            raise self._syntax_error(error) from None
        except (RecursionError, MemoryError):
            raise ExpressionError("the expression is nested too deeply") from None
        except ValueError:
            raise ExpressionError("the expression holds a character that is not text") from None
        if "\n" not in self._text:
            return root
        if not isinstance(root, ast.List) or len(root.elts) != 1:
            raise ExpressionError("this is not one expression", "check its brackets and commas")
        return root.elts[0]

    def _syntax_error(self, error: SyntaxError) -> ExpressionError:
        line = min(error.lineno or 1, len(self._lines)) - 1
        column = error.offset - 1 if error.offset else len(self._lines[line])
        offset = max(0, min(self._start + self._line_starts[line] + column, len(self.source.rstrip()) - 1))
        near = self.source[max(0, offset - 1) : offset + 2]
        hint = next((hint for sign, hint in _HINTS.items() if sign in near), None)
        return ExpressionError(re.split(r"\. | \(detected|; ", error.msg)[0], hint, offset)

    def offset(self, node: ast.expr) -> int:
        return self._offset(node.lineno, node.col_offset)

    def span(self, node: ast.expr) -> tuple[int, int]:
        return self.offset(node), self._offset(node.end_lineno or 1, node.end_col_offset or 0)

    def piece(self, node: ast.expr) -> str:
        start, end = self.span(node)
        return self.source[start:end]

    def _offset(self, line: int, column: int) -> int:
        if not self._plain:
            line = min(line, len(self._lines)) - 1
            column = self._line_starts[line] + bisect(self._byte_ends[line], column)
        return max(0, min(self._start + column, len(self.source)))

    @cached_property
    def _byte_ends(self) -> list[list[int]]:
        """Where each character of each line ends in UTF-8, in which Python's parser counts columns."""
        return [list(accumulate(map(len, map(str.encode, line)))) for line in self._lines]

    def text(self, parsed: str) -> str:
        """A text literal as it was written."""
        return parsed.translate(_UNMASK) if self._masked else parsed

    def word(self, parsed: str) -> str:
        """A name or key as it was written: Python's parser turns `nº` into `no`."""
        parsed = self.text(parsed)
        return parsed if self.source.isascii() else self._spellings.get(parsed, parsed)

    @cached_property
    def _spellings(self) -> dict[str, str]:
        """A word that is in the source stands for itself, and another for the first that the parser turns into it."""
        from unicodedata import normalize

        words: list[str] = re.findall(r"[\w\u0300-\u036f]+", self.source)
        return {normalize("NFKC", word): word for word in reversed(words)} | {word: word for word in words}

    def key(self, node: ast.Attribute | ast.Subscript) -> str | None:
        """The key of `a.b` or `a["b"]`, when the source spells it out."""
        if isinstance(node, ast.Attribute):
            return self.word(node.attr)
        if isinstance(node.slice, ast.Constant) and isinstance(node.slice.value, str):
            return self.text(node.slice.value)
        return None

    def error(self, node: ast.expr, message: str, hint: str | None = None) -> ExpressionError:
        return ExpressionError(message, hint, self.offset(node))


def _mask(match: re.Match[str]) -> str:
    """Hide the first letter of a keyword after a dot, and a backslash that starts no escape."""
    return match[0][:-1] + chr(ord(match[0][-1]) + _SHIFT) if match.lastindex else match[0]
