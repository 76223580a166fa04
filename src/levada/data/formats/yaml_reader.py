"""Read YAML as a value, by the rules of flow files."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from levada.data.formats.content import read_text
from levada.data.formats.options import Counts, ReadOptions
from levada.data.formats.origins import counted
from levada.data.table import Table
from levada.data.values import Record, describe
from levada.data.yaml import Document, Malformed, Slip
from levada.problems import Failure

MAX_YAML_BYTES = 64 * 2**20


def read_yaml(paths: Sequence[Path], options: ReadOptions, counts: Counts | None = None) -> Any:
    if options.as_table:
        return Table.from_records(counted(paths, lambda path: _rows(path, options), counts, lambda _: 1))
    if len(paths) > 1:
        message = f'{len(paths)} files match, but a YAML value is one file; set "as_table: true" to join their rows'
        raise Failure(message, "invalid_config")
    documents = _documents(paths[0], options)
    if options.all_documents:
        return documents
    if len(documents) > 1:
        raise Failure(f'{paths[0]} has {len(documents)} documents; set "all_documents: true" to get them as a list')
    return documents[0] if documents else None


def _documents(path: Path, options: ReadOptions) -> list[Any]:
    try:
        parsed = Document(read_text([path], options, MAX_YAML_BYTES), is_data=True)
    except Malformed as error:
        raise _failure(path, error.slip) from None
    if parsed.duplicates:
        raise _failure(path, parsed.duplicates[0])
    return list(parsed.value)


def _failure(path: Path, slip: Slip) -> Failure:
    return Failure(f"{path}, line {slip.span.line + 1}, column {slip.span.column + 1}: {slip.message}")


def _rows(path: Path, options: ReadOptions) -> Iterator[Record]:
    for document in _documents(path, options):
        items = [] if document is None else document if isinstance(document, list) else [document]
        for position, item in enumerate(items):
            if not isinstance(item, dict):
                advice = 'to read any YAML, leave out "as_table"'
                raise Failure(f"{path}: item {position} is {describe(item)}, not an object; {advice}")
            yield item
