"""DuckDB's errors in a user's words."""

import re
from typing import TYPE_CHECKING

import duckdb

from levada.data.definition import MENTION
from levada.data.plan import Plan
from levada.problems import Failure

if TYPE_CHECKING:
    from levada.data.table import Table

_DISK_FULL = re.compile(r"No space left on device|Disk quota exceeded|File too large|max_temp_directory_size")
_REFUSED = re.compile(r'IO Error: .*?"(.*)": (Permission denied|Read-only file system|Is a directory|Not a directory)')
_OVERFLOW = re.compile(r"Overflow in (\w+) of \S+ \((.*)\)")
_INTERNALS = re.compile(r"^[\w ]*Error: |,? when casting from source column .*| in column \S+$")


def machine_failure(error: Exception) -> Failure | None:
    """The failure, if it is one of the disk or the memory and not of any table's rows."""
    text = str(error)
    if not text.startswith(("IO Error", "Out of Memory Error")):
        return None
    if _DISK_FULL.search(text):
        return Failure("the disk has no room for the rows; free some space, and resume the run", "disk_full")
    if refused := _REFUSED.match(text):
        return Failure(f"cannot open {refused[1]}: {refused[2].lower()}", "permission_denied")
    if isinstance(error, duckdb.OutOfMemoryException):
        return Failure("the rows need more memory than tables may use; raise LEVADA_MEMORY_LIMIT", "limit_exceeded")
    return None


def row_failure(error: Exception, table: "Table | None", plan: Plan) -> Failure:
    """What went wrong in a table's own SQL, or with no table in what was done with the rows."""
    text = _INTERNALS.sub("", str(error).partition("\n")[0]).rstrip("!. ")
    if overflow := _OVERFLOW.match(text):
        text = f"{overflow[2]} is too large: arithmetic in a table holds 64 bits, or 38 digits for decimals"
    given = plan.definitions[table or plan.root].given
    text = MENTION.sub(lambda found: f'"{given[int(found[1])][int(found[2])].name}"' if found[1] else found[0], text)
    return Failure(f"cannot compute the rows: {text}", step=table.step if table else None)
