"""Read a JSON document as a value."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from levada.data.formats.json_text import pieces
from levada.data.formats.options import Counts, ReadOptions
from levada.problems import Failure

_TOO_LONG = 'a document may be at most {}; for an array of objects set "as_table: true"'


def read_json(paths: Sequence[Path], options: ReadOptions, counts: Counts | None = None) -> Any:
    if options.as_table:
        from levada.data.formats.json_table import read_arrays

        return read_arrays(paths, options, counts)
    if len(paths) > 1:
        message = f'{len(paths)} files match, but a JSON value is one file; set "as_table: true" to join their rows'
        raise Failure(message, "invalid_config")
    (document,) = pieces(paths[0], options.encoding, lambda text: 0, _TOO_LONG)
    if not document.text or document.text.isspace():
        raise Failure(f"{document.path} is empty, and so is not JSON")
    return document.parse()
