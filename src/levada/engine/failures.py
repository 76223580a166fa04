"""Any exception, as the failure that users see."""

import errno
import traceback
from pathlib import Path

from levada.problems import Failure

_OURS = str(Path(__file__).parent.parent)
_OS_CODES = {errno.ENOSPC: "disk_full", errno.EDQUOT: "disk_full", errno.ENOENT: "not_found"}


def as_failure(error: Exception) -> Failure:
    if isinstance(error, Failure):
        return error
    if isinstance(error, OSError) and error.errno in _OS_CODES:
        return Failure(f"{error.strerror}: {error.filename}".removesuffix(": None"), _OS_CODES[error.errno])
    frames = traceback.extract_tb(error.__traceback__)
    # The first frame that is not ours is the user's own code.
    frame = next((frame for frame in frames if not frame.filename.startswith(_OURS)), None)
    where = f" (in {Path(frame.filename).name}, line {frame.lineno})" if frame else ""
    return Failure(f"{type(error).__name__}: {error}{where}", "node_error")
