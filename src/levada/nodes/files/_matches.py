"""The local files that a path or a glob names."""

import glob
import os
import re
import stat
from contextlib import suppress
from pathlib import Path

from levada.node import Failure, FilePath
from levada.problems import suggest

_URL = re.compile(r"[A-Za-z][A-Za-z0-9+]+://")
_OFFICE_LOCK = "~$"
"""Starts the name of a hidden file that Excel and Word keep beside a document while it is open."""


def check_local(wanted: FilePath, nodes: str) -> None:
    """A URL is a valid relative path, but never the one that was meant."""
    if _URL.match(str(wanted)):
        raise ValueError(f'needs a local "path", not a URL; use a node such as {nodes}')


def find(wanted: FilePath) -> dict[str, os.stat_result]:
    """In name order. A file of that very name wins over what the name would match as a glob."""
    if wanted.path.is_file():
        return {str(wanted.path): wanted.path.stat()}
    if wanted.path.is_dir():
        example = os.path.join(str(wanted), "*.csv")
        raise Failure(f'"{wanted}" is a folder; name a file, or a glob such as "{example}"', "invalid_config")
    if wanted.path.exists():
        raise Failure(f'"{wanted}" is a pipe or a device, not a file', "invalid_config")
    found = {}
    for name in sorted(glob.iglob(wanted.pattern, recursive=True)):
        with suppress(FileNotFoundError):
            if stat.S_ISREG((status := os.stat(name)).st_mode) and not os.path.basename(name).startswith(_OFFICE_LOCK):
                found[str(Path(name))] = status
    return found


def may_fill_later(wanted: FilePath) -> bool:
    """Whether it is a glob in a folder that exists. Any other path without a file is likely a slip."""
    return glob.has_magic(_missing(wanted).name)


def not_found(wanted: FilePath) -> Failure:
    missing = _missing(wanted)
    if missing.is_file():
        return Failure(f'no file matches "{wanted}": {missing} is a file, not a folder', "not_found")
    present = sorted(name for name in os.listdir(missing.parent) if not name.startswith("."))
    hint = suggest(missing.name, present, "files there")
    return Failure(f'no file matches "{wanted}": {missing.parent} has no "{missing.name}"; {hint}', "not_found")


def _missing(wanted: FilePath) -> Path:
    return next(path for path in (wanted.path, *wanted.path.parents) if path.parent.is_dir())
