"""For a database that cannot be asked about a past transaction: each leaves a row of its own in a table of ours."""

import os
import time

TABLE = "_levada_commits"

_DAY = 86_400
_KEPT_SECONDS = 90 * _DAY


def fresh() -> str:
    """Receipts sort by age."""
    return f"{_stamp(0)}-{os.urandom(12).hex()}"


def oldest_kept() -> str:
    """Those before it may be deleted."""
    return _stamp(_KEPT_SECONDS)


def verdict(receipt: str, is_there: bool) -> bool | None:
    """Whether its transaction landed. An old one may have been deleted, by a writer whose clock is ahead too."""
    return is_there or (None if receipt < _stamp(_KEPT_SECONDS - _DAY) else False)


def _stamp(age: int) -> str:
    return time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(time.time() - age))
