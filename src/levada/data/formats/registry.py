"""The formats by name. Each reads and writes local files, and its module loads on first use."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path, PurePath
from typing import Any, NamedTuple, TypeVar

import msgspec

from levada.data.formats.options import ReadOptions, WriteOptions
from levada.problems import Failure, listing

Options = TypeVar("Options", ReadOptions, WriteOptions)


class Format(NamedTuple):
    extensions: tuple[str, ...]
    reader: str
    """`module.function`, which takes the paths and the options, and gives a value or a table."""
    writer: str
    """`module.function`, which takes the data, the path and the options, and gives the number of rows."""
    settings: tuple[str, ...] = ()
    """The options that mean something to it."""
    defaults: dict[str, Any] = {}
    needs_rows: bool = True
    """It holds rows, and no other value."""
    is_document: bool = False
    """It is read as one value, unless a table is asked for."""
    has_sheets: bool = False
    """Its writer also takes `Sheets`."""

    def read(self, paths: Sequence[Path], options: ReadOptions) -> Any:
        return _function(self.reader)(paths, self._own(ReadOptions, options))

    def write(self, data: Any, path: Path, options: WriteOptions) -> int:
        return int(_function(self.writer)(data, path, self._own(WriteOptions, options)))

    def _own(self, kind: type[Options], options: Options) -> Options:
        """The options alone, without the node that inherits them."""
        given = _given(kind, options)
        if idle := [name for name in given if name not in (*self.settings, "file_format", "as_table")]:
            raise Failure(f"{listing(idle)} cannot apply to a {self.extensions[0]} file; remove it", "invalid_config")
        return kind(**(self.defaults | given))


def _given(kind: type[Options], options: Options) -> dict[str, Any]:
    defaults = msgspec.structs.asdict(kind())
    return {name: getattr(options, name) for name, default in defaults.items() if getattr(options, name) != default}


def _function(name: str) -> Any:
    module, function = name.split(".")
    return getattr(import_module(f"levada.data.formats.{module}"), function)


_CSV = Format(
    (".csv",),
    "csv_reader.read_csv",
    "csv_writer.write_csv",
    ("delimiter", "encoding", "header", "skip_rows", "decimal", "thousands", "date_format", "types", "raw"),
)
FORMATS = {
    "csv": _CSV,
    "tsv": _CSV._replace(extensions=(".tsv",), defaults={"delimiter": "\t"}),
    "json": Format(
        (".json",), "json_reader.read_json", "json_writer.write_json", ("encoding",), needs_rows=False, is_document=True
    ),
    "jsonl": Format(
        (".jsonl", ".ndjson"), "json_table.read_lines", "json_writer.write_lines", ("encoding",), needs_rows=False
    ),
    "parquet": Format((".parquet", ".pq"), "parquet_reader.read_parquet", "parquet_writer.write_parquet"),
    "arrow": Format((".arrow", ".arrows", ".feather", ".ipc"), "ipc.read_arrow", "ipc.write_arrow"),
    "xlsx": Format(
        (".xlsx", ".xlsm"),
        "xlsx_reader.read_xlsx",
        "xlsx_writer.write_xlsx",
        ("header", "skip_rows", "types", "date_format", "sheet"),
        has_sheets=True,
    ),
    "xml": Format(
        (".xml",),
        "xml_reader.read_xml",
        "xml_writer.write_xml",
        ("record_element", "root_element"),
        needs_rows=False,
        is_document=True,
    ),
}


def format_of(name: str, file_format: str | None) -> Format:
    """The format that was asked for, or else the one that the name's extension stands for."""
    if file_format:
        return FORMATS[file_format]
    extension = PurePath(name).suffix.lower()
    for found in FORMATS.values():
        if extension in found.extensions:
            return found
    advice = f'set "file_format" to one of {listing(list(FORMATS))}'
    raise Failure(f'the extension of "{name}" does not tell its format; {advice}', "invalid_config")
