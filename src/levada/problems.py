"""The two ways that things go wrong: a `Problem` is found before a run, a `Failure` ends a step."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

PERMANENT_CODES = frozenset(
    {
        "invalid_config",
        "invalid_data",
        "expression_error",
        "limit_exceeded",
        "missing_dependency",
        "missing_secret",
        "not_resumable",
        "outcome_unknown",
        "source_changed",
    }
)
"""Failures that another attempt cannot change."""

NO_ITEMS_FAULT = frozenset({"outcome_unknown", "cluster_unavailable", "version_mismatch"})
"""Failures that stop a loop or its batches even under `continue_on_error`."""


class Failure(Exception):
    """Why a step could not do its work. The message says where, what, and what to do."""

    def __init__(
        self,
        message: str,
        code: str = "invalid_data",
        *,
        output: Any = None,
        retryable: bool | None = None,
        retry_after: float | None = None,
        step: str | None = None,
    ) -> None:
        super().__init__(message)
        self.message = message
        self.code = code
        self.output = output
        """What the attempt had produced by then, such as a response."""
        self.retryable = code not in PERMANENT_CODES if retryable is None else retryable
        self.retry_after = retry_after
        """Seconds that the other side asked us to stay away."""
        self.step = step
        """The step at fault, when that is not the one that met the failure: rows are computed by their reader."""


class Problem(msgspec.Struct, frozen=True, kw_only=True):
    """A fault in a flow, an input or a command line. Lines and columns count from 1."""

    message: str
    hint: str | None = None
    step: str | None = None
    file: str | None = None
    line: int | None = None
    column: int | None = None
    width: int = 1
    excerpt: str | None = None
    """The text of that line."""

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line, self.column) if part)
        head = f"{place}: {self.message}" if place else self.message
        if self.excerpt is None or self.column is None:
            return f"{head}; {self.hint}" if self.hint else head
        gutter = f"  {self.line} | "
        marker = " " * (self.column - 1) + "^" * self.width
        return f"{head}\n{gutter}{self.excerpt}\n{'| '.rjust(len(gutter))}{marker} {self.hint or ''}".rstrip()


class Invalid(Exception):
    """A flow, an input or a request was refused before anything ran."""

    def __init__(self, problems: Sequence[Problem] | str) -> None:
        self.problems = [Problem(message=problems)] if isinstance(problems, str) else list(problems)
        super().__init__("\n".join(map(str, self.problems)))


def suggest(name: str, choices: Iterable[object], what: str = "choices") -> str:
    """A likely fix for a name that is not among `choices`: the nearest one, else the first few."""
    from difflib import get_close_matches

    known = [str(choice) for choice in choices]
    folded = {choice.casefold(): choice for choice in known}
    if near := get_close_matches(name.casefold(), folded, n=1):
        return f'did you mean "{folded[near[0]]}"?'
    return f"the {what} are {listing(known)}" if known else f"there are no {what}"


def install_command(extra: str) -> str:
    """It names this interpreter: a pip that does not have Levada would fetch whatever bears its name on PyPI."""
    import shlex

    return f'{shlex.quote(sys.executable)} -m pip install "levada[{extra}]"'


def require(extra: str, *modules: str) -> None:
    """Fail as `missing_dependency` unless the libraries of an optional extra are installed. Imports none of them."""
    from importlib.util import find_spec

    for module in modules:
        if find_spec(module) is None:
            raise Failure(f"needs {module}, which comes with `{install_command(extra)}`", "missing_dependency")


def listing(names: Sequence[object], most: int = 20) -> str:
    """Names for a message, cut after the first `most`."""
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(f'"{name}"' for name in names[:most]) + rest
