"""A shell script with data in it.

Data never enters the script's text. Each piece is a variable, and the text has a reference to it, quoted to suit the
place. So the reading of the shell's syntax here decides only how a reference is quoted, never whether data is run.
"""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from levada.data.values import as_text
from levada.node import Assembled, Filled

_DATA = "\0"
_PLAIN_DELIMITER = "_END_OF_THE_QUOTED_DOCUMENT_"
_TOKEN = re.compile(r"\\.|\$[$\0]|\$\(\(|\$\(|\$\{#?\w+(?::?[-=+?]|[#%])|\$\{|<<<|<<-?|.", re.DOTALL)
_DELIMITER = re.compile(r"""[ \t]*((?:\\.|'[^']*'|"[^"]*"|[^\s;&|<>()'"\\])+)""")


class Script(Assembled):
    __slots__ = ("text", "variables")
    language = "shell"

    def __init__(self, text: str, variables: dict[str, str]) -> None:
        self.text = text
        self.variables = variables
        """To add to the shell's environment, where other users cannot see them as they can its arguments."""

    @classmethod
    def assemble(cls, pieces: Sequence[str | Filled], folder: Path) -> Self:
        values = [as_text(piece.value) for piece in pieces if isinstance(piece, Filled)]
        if any(_DATA in text for text in (*values, *(piece for piece in pieces if isinstance(piece, str)))):
            raise ValueError("must not hold a null character; pass such data as the step's input")
        text = "".join(piece if isinstance(piece, str) else _DATA for piece in pieces)
        if not values:
            return cls(text, {})
        variables = {f"_DATA_{at}": value for at, value in enumerate(values)}
        # The programs that the script starts do not inherit them.
        start = "".join(f"{name.lower()}=${name}; unset {name}; " for name in variables)
        return cls(start + _Writer(text, list(enumerate(values))).commands(), variables)


class _Writer:
    """Copies a script, with a reference for each mark. Each method copies one kind of place, up to its end."""

    def __init__(self, text: str, values: list[tuple[int, str]]) -> None:
        self._text = text
        self._at = 0
        self._values = values
        self._documents: list[tuple[str, bool, bool]] = []
        """The here-documents that start on the next line: delimiter, whether it is quoted, whether tabs are cut."""

    def commands(self, end: str = "") -> str:
        copy, cases = [" "], 0
        while (token := self._token()) and (token != end or (cases and end == ")")):
            if starts_word := copy[-1][-1] in " \t\n;&|()":
                word = self._text[self._at - 1 : self._at + 4]
                cases += (word == "case ") - (cases > 0 and word[:4] == "esac")
            if token == "#" and starts_word:
                comment = self._until("\n")
                del self._values[: comment.count(_DATA)]
                token += comment.replace(_DATA, "")
            elif token == "'":
                token += self._single_quoted()
            elif token == '"':
                token += self.quoted('"')
            elif token == "(":
                token += self.commands(")")
            elif token in ("<<", "<<-"):
                token += self._delimiter(cuts_tabs=token == "<<-")
            elif token == "\n":
                token += self._here_documents()
            elif token.startswith("${") and token != "${":
                token += self.commands("}")
            else:
                token = self._expanded(token, '"{}"')
            copy.append(token)
        return "".join(copy[1:]) + token

    def quoted(self, end: str = "", form: str = "{}") -> str:
        """Within double quotes, or a here-document."""
        copy = []
        while (token := self._token()) and token != end:
            if token == '"' and end == "}":
                copy.append(token + self.quoted('"'))
            elif token.startswith("${") and token != "${":
                copy.append(token + self.quoted("}", '"{}"'))
            else:
                copy.append(self._expanded(token, form))
        return "".join(copy) + token

    def _expanded(self, token: str, form: str) -> str:
        if token.endswith(_DATA):
            # A `$` or `\` just before data is itself.
            return (f"\\{token[0]}" if token != _DATA else "") + form.format(self._reference())
        if token == "$((":
            return token + self._numeric("(", ")", 2)
        if token == "${":
            return token + self._numeric("{", "}", 1)
        if token in ("$(", "`"):
            return token + self.commands(")" if token == "$(" else "`")
        return token

    def _numeric(self, opening: str, closing: str, depth: int) -> str:
        """Here a shell evaluates what a variable holds."""
        start = self._at
        while depth and self._at < len(self._text):
            depth += (self._text[self._at] == opening) - (self._text[self._at] == closing)
            self._at += 1
        text = self._text[start : self._at]
        if not all(re.fullmatch(r"0|-?[1-9][0-9]*", value) for _, value in self._values[: text.count(_DATA)]):
            raise ValueError("takes only whole numbers as data in the shell's arithmetic")
        return self._referring(text, "{}")

    def _single_quoted(self) -> str:
        return self._referring(self._until("'"), "'\"{}\"'") + self._token()

    def _delimiter(self, cuts_tabs: bool) -> str:
        if not (match := _DELIMITER.match(self._text, self._at)):
            return ""
        if _DATA in match[1]:
            raise ValueError("cannot take the delimiter of a here-document from data")
        self._at = match.end()
        delimiter = re.sub(r"""['"\\]""", "", match[1])
        self._documents.append((delimiter, delimiter != match[1], cuts_tabs))
        # Nothing is expanded under a quoted delimiter. So it gives way to a plain one, and the text is escaped.
        return match[0] if delimiter == match[1] else _PLAIN_DELIMITER

    def _here_documents(self) -> str:
        copy = ""
        while self._documents:
            delimiter, is_quoted, cuts_tabs = self._documents.pop(0)
            tabs = r"\t*" if cuts_tabs else ""
            last = re.compile(rf"^{tabs}{re.escape(delimiter)}$\n?|\Z", re.MULTILINE).search(self._text, self._at)
            assert last
            body, self._at = self._text[self._at : last.start()], last.end()
            if is_quoted:
                copy += self._referring(re.sub(r"[\\$`]", r"\\\g<0>", body), "{}") + (
                    last[0] and f"{_PLAIN_DELIMITER}\n"
                )
            else:
                copy += _Writer(body, self._values).quoted() + last[0]
        return copy

    def _referring(self, text: str, form: str) -> str:
        return re.sub(_DATA, lambda _: form.format(self._reference()), text)

    def _reference(self) -> str:
        return f"${{_data_{self._values.pop(0)[0]}}}"

    def _token(self) -> str:
        if not (match := _TOKEN.match(self._text, self._at)):
            return ""
        self._at = match.end()
        return match[0]

    def _until(self, end: str) -> str:
        text = self._text[self._at :].partition(end)[0]
        self._at += len(text)
        return text
