"""Appending to a local file exactly once, whatever is killed and when.

Writers take turns, in a hidden folder beside the file. Each leaves its bytes there as a claim, then notes in its
journal where they will go, then writes them, then drops the claim. So a claim that the next writer finds is a dead
writer's. It is dropped if its bytes are all in the file; otherwise they are cut off, and a verdict is left in its
place. A step with a note and no verdict has therefore landed, even if another has appended the very same bytes.
"""

import hashlib
import operator
import os
from collections.abc import Callable
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from levada.data.disk import sync, taking_turns
from levada.data.formats.compression import blocks
from levada.node import Context, Failure

_NOTE = "append"
_BLOCK_BYTES = 2**20


class Landing(NamedTuple):
    """Where a step's bytes go."""

    path: str
    start: int
    length: int
    digest: str
    rows: int


def append(path: Path, write: Callable[[Path], int], context: Context) -> Landing:
    """`write` puts the bytes that are to follow the file into a draft, and counts their rows."""
    path = Path(os.path.realpath(path))
    with taking_turns(path) as folder:
        for claim in list(folder.glob("*.claim")):
            _settle(claim, path)
        owner = folder / hashlib.sha256(context.key.encode()).hexdigest()[:32]
        try:
            landing = _earlier(path, owner, context)
            while landing is None:
                landing = _attempt(path, owner, write, context)
        finally:
            for draft in list(folder.glob("draft*")):
                draft.unlink()
    return landing


def _earlier(path: Path, owner: Path, context: Context) -> Landing | None:
    """What an earlier attempt appended, if it did."""
    noted = context.notes.get(_NOTE)
    if not noted or noted[0] != str(path) or owner.with_suffix(".undone").exists():
        return None
    landing = Landing(*noted)
    with suppress(FileNotFoundError):
        if _digest(path, landing.start, landing.length) == landing.digest and not owner.with_suffix(".torn").exists():
            return landing
    # Only a person can resume this failure, and one who says to repeat the step must not meet it again.
    context.note(_NOTE, None)
    raise Failure(
        f"cannot tell whether the rows were appended to {path}, as something else has changed it since; look from "
        f"byte {landing.start:,} on, then resume with --repeat or --assume-done",
        "outcome_unknown",
    )


def _attempt(path: Path, owner: Path, write: Callable[[Path], int], context: Context) -> Landing | None:
    """None if a program that does not take turns changed the file meanwhile."""
    before, draft = _identity(path), owner.with_name("draft")
    inode, start = before
    rows = write(draft)
    length = draft.stat().st_size
    landing = Landing(str(path), start, length, _digest(draft, 0, length), rows)
    if inode and not length:
        return landing
    sync(draft)
    context.checkpoint()
    claim = draft.replace(owner.with_suffix(f".{inode}.{start}.claim"))
    try:
        _drop_verdicts(owner)
        sync(owner.parent)
        sync(path.parent)
        _note(context, list(landing))
        if _identity(path) == before:
            _land(claim, path, start if inode else None)
            return landing
    finally:
        # If the file could not be put back as it was, the claim stays for the next writer to settle.
        if claim.exists() and _identity(path) == before:
            _withdraw(claim, context)
    _withdraw(claim, context)
    return None


def _land(claim: Path, path: Path, start: int | None) -> None:
    if start is None:
        claim.replace(path)
        sync(path.parent)
        return
    try:
        with path.open("ab") as file:
            file.writelines(blocks(claim))
        sync(path)
    except BaseException:
        _cut(path, start)
        raise
    claim.unlink()


def _withdraw(claim: Path, context: Context) -> None:
    _note(context, None)
    claim.unlink()


def _note(context: Context, value: object) -> None:
    context.note(_NOTE, value)
    context.block_on(context.commit())


def _drop_verdicts(owner: Path) -> None:
    for suffix in (".undone", ".torn"):
        owner.with_suffix(suffix).unlink(missing_ok=True)


def _settle(claim: Path, path: Path) -> None:
    """Finish with a dead writer's claim. Only bytes that are sure to be its own are cut off."""
    owner, *place, _ = claim.name.split(".")
    (inode, start), (inode_now, size) = map(int, place), _identity(path)
    if not inode:
        verdict = "undone"  # A new file is the claim itself, renamed.
    elif inode != inode_now or size < start:
        verdict = "torn"
    elif (landed := _common_length(claim, path, start)) == claim.stat().st_size:
        sync(path)
        claim.unlink()
        return
    elif start + landed == size:
        _cut(path, start)
        verdict = "undone"
    else:
        verdict = "torn" if landed else "undone"
    os.truncate(claim.replace(claim.with_name(f"{owner}.{verdict}")), 0)
    sync(claim.parent)


def _cut(path: Path, length: int) -> None:
    os.truncate(path, length)
    sync(path)


def _identity(path: Path) -> tuple[int, int]:
    """Inode and length; zeros if there is no such file."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return 0, 0
    return status.st_ino, status.st_size


def _common_length(claim: Path, path: Path, start: int) -> int:
    length = 0
    with path.open("rb") as file:
        file.seek(start)
        for block in blocks(claim):
            if (found := file.read(len(block))) != block:
                return length + sum(takewhile(bool, map(operator.eq, block, found)))
            length += len(block)
    return length


def _digest(path: Path, start: int, length: int) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        file.seek(start)
        while block := file.read(min(length, _BLOCK_BYTES)):
            digest.update(block)
            length -= len(block)
    return digest.hexdigest()
