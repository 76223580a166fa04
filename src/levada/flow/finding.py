"""Which files in a folder are flows."""

import os
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from levada.data.disk import Stamp
from levada.data.yaml import Malformed
from levada.flow.load import LAYOUT_SUFFIX, MAX_FILE_BYTES, SUFFIXES, parse

_FLOW_KEY = re.compile(r'^(steps|tests)\s*:|"steps"\s*:', re.MULTILINE)


def flow_files(path: Path) -> Iterator[Path]:
    """A file that is named is taken for a flow; one that is found must look like one."""
    if not path.is_dir():
        yield path
        return
    for folder, folders, names in os.walk(path):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        files = (Path(folder, name) for name in sorted(names) if name.endswith(SUFFIXES))
        yield from filter(looks_like_flow, files)


def files_named(name: str, folder: Path) -> list[Path]:
    """The flows in this very folder that have this `name`."""
    files = (file for file in sorted(folder.glob("[!.]*")) if file.suffix in SUFFIXES and file.is_file())
    return [file for file in files if _name_in(file, Stamp.of(file)) == name]


@lru_cache(maxsize=1024)
def _name_in(path: Path, stamp: Stamp) -> object:
    try:
        return parse(path.read_text(encoding="utf-8-sig"), path).value.get("name") if looks_like_flow(path) else None
    except (Malformed, OSError, UnicodeDecodeError):
        return None


def looks_like_flow(path: Path) -> bool:
    """A broken flow must count, or its tests would pass by being left out."""
    if path.name.endswith(LAYOUT_SUFFIX) or not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
        return False
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "steps" not in text and "tests" not in text:
        return False
    try:
        written = parse(text, path).value
    except Malformed:
        return bool(_FLOW_KEY.search(text))
    return isinstance(written, dict) and has_flow_keys(written)


def has_flow_keys(written: dict[str, Any]) -> bool:
    steps, tests = written.get("steps"), written.get("tests")
    has_steps = isinstance(steps, dict) and (not steps or _any_has(steps.values(), "type"))
    return has_steps or (isinstance(tests, list) and _any_has(tests, "expect", "mock"))


def _any_has(items: Any, *keys: str) -> bool:
    return any(isinstance(item, dict) and key in item for item in items for key in keys)
