"""What users' code prints, as lines of the run's log."""

import sys
import threading
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import Any, TextIO

Log = Callable[[str], object]

LONGEST_LINE = 65_536
"""Text that goes on for longer without a line break is logged as it stands."""
MOST_LOG_LINES = 10_000
MOST_LOG_CHARACTERS = 1_000_000
"""Of one run of code that is not trusted to stop."""


def bounded(log: Log) -> Log:
    """A log that takes only so much, and says so when it stops."""
    lines, characters = MOST_LOG_LINES, MOST_LOG_CHARACTERS

    def add(line: str) -> None:
        nonlocal lines, characters
        if min(lines, characters) < 0:
            return
        lines, characters = lines - 1, characters - len(line)
        most = f"{MOST_LOG_LINES:,} lines and {MOST_LOG_CHARACTERS:,} characters"
        log(line if min(lines, characters) >= 0 else f"The rest is not logged: a step may log {most}.")

    return add


class Lines:
    """Gathers pieces of text into whole lines."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._unfinished = ""

    def write(self, text: str) -> None:
        *lines, self._unfinished = (self._unfinished + text).split("\n")
        for line in lines:
            self._log(line)
        if len(self._unfinished) > LONGEST_LINE:
            self.finish()

    def finish(self) -> None:
        if self._unfinished:
            self.write("\n")


class printing:
    """Within the block, what this thread or task prints goes to `log`, line by line."""

    _blocks = 0
    _lock = threading.Lock()

    def __init__(self, log: Log) -> None:
        self._log = log
        self.lines: Lines | None = Lines(self._pass_on)

    def _pass_on(self, line: str) -> None:
        # The log may itself be shown on the terminal.
        token = _current.set(None)
        try:
            self._log(line)
        finally:
            _current.reset(token)

    def __enter__(self) -> None:
        self._token = _current.set(self)
        with self._lock:
            printing._blocks += 1
            for name, switch in _SWITCHES.items():
                if not isinstance(stream := getattr(sys, name), _Switch):
                    if switch.stream is not stream:
                        switch = _SWITCHES[name] = _Switch(stream)
                    setattr(sys, name, switch)

    def __exit__(self, *_: object) -> None:
        _current.reset(self._token)
        with self._lock:
            printing._blocks -= 1
            for name in () if printing._blocks else _SWITCHES:
                if isinstance(switch := getattr(sys, name), _Switch):
                    setattr(sys, name, switch.stream)
        # A task that was started in the block may outlive it, and then prints as any other does.
        lines, self.lines = self.lines, None
        if lines:
            lines.finish()


class _Switch:
    """Stands in for a standard stream, and sends each writer's text where it belongs."""

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream

    def write(self, text: str) -> int:
        block = _current.get()
        if block and (lines := block.lines):
            lines.write(text)
            return len(text)
        return self.stream.write(text)

    def writelines(self, texts: Iterable[str]) -> None:
        self.write("".join(texts))

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)


_current: ContextVar[printing | None] = ContextVar("printing", default=None)
_SWITCHES = {"stdout": _Switch(sys.stdout), "stderr": _Switch(sys.stderr)}
"""Kept alive here: `print` holds no reference to the stream that it is writing to, in another thread perhaps."""
