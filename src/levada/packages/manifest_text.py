"""JSON with comments and trailing commas, and the place of every value in it."""

import json
import re
from typing import Any

from levada.data.yaml import Trail
from levada.node.reading import Fault
from levada.problems import Invalid, Problem

MAX_CHARACTERS = 1_000_000
MAX_DEPTH = 40
MAX_PROBLEMS = 50
LONGEST_EXCERPT = 200

# What is left open matches too, so that no part of the text is scanned twice.
_TOKEN = re.compile(r'"(?:[^"\\\n]|\\.)*+"?|//[^\n]*|/\*[\s\S]*?(?:\*/|\Z)|[^\s"/,:\[\]{}]+|\S')
_COMPLAINTS = {
    "Expecting value": "needs a value here",
    "Expecting ',' delimiter": "needs a comma or a closing bracket before this",
    "Expecting ':' delimiter": "needs a colon here",
    "Expecting property name enclosed in double quotes": "needs a key in double quotes here",
    "Extra data": "goes on after its last closing bracket",
    "Invalid control character at": r"has a line break or tab within quotes; close them, or write \n or \t",
    "Unterminated string starting at": "has quotes that are never closed",
    "Invalid \\escape": r"has a backslash that starts no escape; write \\",
}

Token = re.Match[str]


class ManifestText:
    """Raises `Invalid` if the text is not well formed."""

    def __init__(self, text: str, file_name: str) -> None:
        self._file = file_name
        self._text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        self._values: dict[Trail, Token] = {}
        self._keys: dict[Trail, Token] = {}
        if len(text) > MAX_CHARACTERS:
            raise self._malformed(f"is longer than {MAX_CHARACTERS:,} characters", 0)
        tokens = self._json_tokens()
        try:
            self.value: Any = json.loads(_in_place(tokens, len(self._text)), parse_int=_whole_number)
        except json.JSONDecodeError as error:
            complaint = _COMPLAINTS.get(error.msg, f"is not JSON here: {error.msg}")
            if error.pos >= len(self._text):
                complaint = "ends before all its brackets are closed" if tokens else "is empty"
            raise self._malformed(complaint, min(error.pos, len(self._text.rstrip()))) from None
        self._locate(tokens[::-1], ())

    def refusal(self, faults: list[Fault]) -> Invalid:
        placed = sorted(((self._token(f.trail, f.on_key), f) for f in faults), key=lambda pair: pair[0].start())
        return Invalid([self._problem(f.message, at.start(), len(at[0]), f.hint) for at, f in placed[:MAX_PROBLEMS]])

    def _json_tokens(self) -> list[Token]:
        """All but comments and trailing commas."""
        tokens: list[Token] = []
        depth = 0
        for token in _TOKEN.finditer(self._text):
            word = token[0]
            if word.startswith("/*") and not word[2:].endswith("*/"):
                raise self._malformed("has a comment that is never closed", token.start())
            if word.startswith(("//", "/*")):
                continue
            if word in ("]", "}") and len(tokens) > 1 and tokens[-1][0] == "," and tokens[-2][0] not in ("[", "{", ","):
                tokens.pop()
            depth += (word in ("[", "{")) - (word in ("]", "}"))
            if depth > MAX_DEPTH:
                raise self._malformed(f"is nested more than {MAX_DEPTH} deep", token.start())
            tokens.append(token)
        return tokens

    def _locate(self, rest: list[Token], trail: Trail) -> None:
        """Take one value from the end of `rest`, which is known to be well formed."""
        first = self._values[trail] = rest.pop()
        if first[0].startswith('"'):
            self._string(first)
        if first[0] not in ("[", "{"):
            return
        position = 0
        while rest[-1][0] not in ("]", "}"):
            if position:
                rest.pop()
            self._locate(rest, (*trail, position if first[0] == "[" else self._key(rest, trail)))
            position += 1
        rest.pop()

    def _key(self, rest: list[Token], trail: Trail) -> str:
        token, _colon = rest.pop(), rest.pop()
        key = self._string(token)
        if self._keys.setdefault((*trail, key), token) is not token:
            raise self._malformed(f'has the key "{key}" twice', token.start())
        return key

    def _string(self, token: Token) -> str:
        text: str = json.loads(token[0])
        if re.search("[\ud800-\udfff]", text):
            raise self._malformed(r"has a \u escape that is only half a character", token.start())
        return text

    def _token(self, trail: Trail, of_key: bool) -> Token:
        """For a value that was not written, the nearest that was."""
        found = (self._keys.get(trail) if of_key else None) or self._values.get(trail)
        return found or self._token(trail[:-1], of_key=True)

    def _malformed(self, message: str, offset: int) -> Invalid:
        return Invalid([self._problem(message, offset)])

    def _problem(self, message: str, offset: int, width: int = 1, hint: str | None = None) -> Problem:
        start = self._text.rfind("\n", 0, offset) + 1
        excerpt = self._text[start:].partition("\n")[0].rstrip().replace("\t", " ")
        return Problem(
            message=f"the manifest {message}",
            hint=hint,
            file=self._file,
            line=self._text.count("\n", 0, offset) + 1,
            column=offset - start + 1,
            width=width,
            excerpt=excerpt if len(excerpt) <= LONGEST_EXCERPT else None,
        )


def _in_place(tokens: list[Token], length: int) -> str:
    """Plain JSON, in which each token is at the offset that it had."""
    parts, end = [], 0
    for token in tokens:
        is_open = token[0].startswith('"') and token.string[token.end() : token.end() + 1] == "\n"
        parts += [" " * (token.start() - end), token[0], "\n" * is_open]
        end = token.end() + is_open
    return "".join(parts).ljust(length)


def _whole_number(digits: str) -> int | float:
    # `int` refuses thousands of digits without saying where. As a float, it is refused where it stands.
    return int(digits) if len(digits) < 100 else float("inf")
