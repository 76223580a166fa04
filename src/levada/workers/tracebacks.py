"""An exception in users' code, as a failure that shows their frames and none of ours."""

import os
import traceback
from functools import cache

from levada.problems import Failure

INLINE = "<code "
"""How the file name of inline code starts."""
_MOST_FRAMES = 8
_OURS = os.path.dirname(os.path.dirname(__file__)) + os.sep


def user_failure(error: BaseException, what: str = "") -> Failure:
    """`what` says what the code was working on, such as "item 3". A `Failure` that it raised keeps its code."""
    lead = f"{what}: " if what else ""
    if isinstance(error, Failure):
        error.message = lead + error.message
        error.args = (error.message,)
        return error
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if _is_users(frame.filename)]
    lines = [f"{lead}{type(error).__name__}: {error}".removesuffix(": ")]
    if len(frames) > _MOST_FRAMES:
        lines.append(f"  ... {len(frames) - _MOST_FRAMES:,} calls before these")
    return Failure("\n".join([*lines, *map(_shown, frames[-_MOST_FRAMES:])]), "node_error")


def _is_users(file: str) -> bool:
    return not file.startswith((_OURS, "<frozen ", _standard_library())) or (
        "-packages" in file and not file.startswith(_OURS)
    )


@cache
def _standard_library() -> str:
    return os.path.dirname(traceback.__file__) + os.sep


def _shown(frame: traceback.FrameSummary) -> str:
    file = "" if frame.filename.startswith(INLINE) else f"{os.path.basename(frame.filename)}, "
    return f"  {file}line {frame.lineno}, in {frame.name}: {frame.line or ''}".removesuffix(": ")
