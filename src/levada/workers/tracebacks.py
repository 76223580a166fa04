"""An exception in users' code, as a failure that shows their frames and none of ours."""

import os
import traceback

from levada.problems import Failure

INLINE = "<code "
"""How the file name of inline code starts."""
_MOST_FRAMES = 8
_OURS = os.path.dirname(os.path.dirname(__file__)) + os.sep
_PYTHONS = (os.path.dirname(traceback.__file__) + os.sep, "<frozen ")


def user_failure(error: BaseException, what: str = "") -> Failure:
    """`what` says what the code was working on, such as "item 3". A `Failure` that it raised keeps its code."""
    lead = f"{what}: " if what else ""
    if isinstance(error, Failure):
        error.message = lead + error.message
        error.args = (error.message,)
        return error
    while isinstance(error, BaseExceptionGroup):
        # A group says only how many errors it holds.
        lead += f"the first of {len(error.exceptions):,} errors: " if len(error.exceptions) > 1 else ""
        error = error.exceptions[0]
    frames = _users_frames(error)
    lines = [f"{lead}{type(error).__name__}: {error}".removesuffix(": ")]
    if len(frames) > _MOST_FRAMES:
        lines.append(f"  ... {len(frames) - _MOST_FRAMES:,} calls before these")
    return Failure("\n".join([*lines, *map(_shown, frames[-_MOST_FRAMES:])]), "node_error")


def _users_frames(error: BaseException) -> list[traceback.FrameSummary]:
    """Those of installed packages count only if there are no others, as when the code itself is installed."""
    frames = [each for each in traceback.extract_tb(error.__traceback__) if not each.filename.startswith(_OURS)]
    frames = [each for each in frames if not each.filename.endswith((".pyx", ".pxi"))]
    installed = [each for each in frames if "-packages" + os.sep in each.filename]
    return [each for each in frames if each not in installed and not each.filename.startswith(_PYTHONS)] or installed


def _shown(frame: traceback.FrameSummary) -> str:
    file = "" if frame.filename.startswith(INLINE) else f"{os.path.basename(frame.filename)}, "
    return f"  {file}line {frame.lineno}, in {frame.name}: {frame.line or ''}".removesuffix(": ")
