"""Collects the problems of one flow file, each with its place."""

from pathlib import Path
from typing import NamedTuple

from levada.data.yaml import Document, Span, Trail
from levada.flow.catalog import Catalog
from levada.node.reading import Fault
from levada.problems import Problem

LONGEST_EXCERPT = 200
MOST_PROBLEMS_WITH_GUESSES = 50
"""A guess at a misspelt step looks at every other step, so a large flow that is wrong throughout gets only so many."""


class Report:
    def __init__(self, path: Path, shown_as: str, text: str) -> None:
        self.folder = path.parent
        self.catalog = Catalog(self.folder)
        self.problems: list[Problem] = []
        self.warnings: list[Problem] = []
        """What is allowed, but is more likely a slip."""
        self.trails: dict[Problem, Trail] = {}
        """The keys that lead to each problem and warning that has such a place."""
        self.unknown_types: dict[str, str] = {}
        """Each with its hint. To look for a node that is not there takes tens of milliseconds."""
        self._file = shown_as
        self._lines = text.split("\n")

    def add(
        self, message: str, span: Span, hint: str | None = None, step: str | None = None, piece: str | None = None
    ) -> None:
        line, column = min(span.line, len(self._lines) - 1), span.column
        width = span.end_column - column if span.end_line == line else 1
        for number in range(line, min(span.end_line + 1, len(self._lines))) if piece else ():
            found = self._lines[number].find(piece or "", column if number == line else 0)
            if found >= 0:
                line, column, width = number, found, len(piece or "")
                break
        excerpt = self._lines[line].rstrip().replace("\t", " ")
        self.problems.append(
            Problem(
                message=message,
                hint=hint,
                step=step,
                file=self._file,
                line=line + 1,
                column=column + 1,
                width=max(1, width),
                excerpt=excerpt if len(excerpt) <= LONGEST_EXCERPT else None,
            )
        )


class Place(NamedTuple):
    """A part of the file, and what its problems are said of."""

    report: Report
    document: Document
    trail: Trail = ()
    subject: str = "the flow"
    step: str | None = None

    def at(self, *keys: str | int) -> "Place":
        return self._replace(trail=(*self.trail, *keys))

    def problem(self, message: str, hint: str | None = None, *, on_key: bool = False, piece: str | None = None) -> None:
        span = self.document.span(self.trail, on_key)
        self.report.add(f"{self.subject} {message}", span, hint, self.step, piece)
        self.report.trails[self.report.problems[-1]] = self.trail

    def warning(self, message: str, hint: str, *, on_key: bool = False) -> None:
        self.problem(message, hint, on_key=on_key)
        self.report.warnings.append(self.report.problems.pop())

    def faults(self, faults: list[Fault]) -> None:
        for fault in faults:
            self.at(*fault.trail).problem(fault.message, fault.hint, on_key=fault.on_key, piece=fault.piece)
