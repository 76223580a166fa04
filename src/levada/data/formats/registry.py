"""The formats by name. Each reads and writes local files, and its module loads on first use."""

from collections.abc import Mapping, Sequence
from functools import cache
from importlib import import_module
from pathlib import Path, PurePath
from typing import Any, NamedTuple, TypeVar

import msgspec

from levada.data.formats.compression import EXTENSIONS
from levada.data.formats.options import Counts, ReadOptions, WriteOptions
from levada.problems import Failure, listing

Options = TypeVar("Options", ReadOptions, WriteOptions)
_FOR_ANY_FORMAT = ("file_format", "compression", "as_table", "file_column")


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
    is_content: bool = False
    """A file is one value, and a glob gives a row a file."""
    appends: bool = False
    """It is made of lines, so more may follow."""
    unpacks: bool = False
    """Its reader takes `.gz` and `.zst` files as they are."""
    scans: bool = False
    """Its files are read in place, so a cluster can share them out."""
    counter: str | None = None
    """`module.function`, which takes a path and the options, and counts the rows of a file that is scanned later.
    Without one, the reader takes `Counts` as well, and fills them in."""

    def read(self, paths: Sequence[Path], options: ReadOptions) -> Any:
        return _function(self.reader)(paths, self.own(ReadOptions, options))

    def write(self, data: Any, path: Path, options: WriteOptions) -> int:
        return int(_function(self.writer)(data, path, self.own(WriteOptions, options)))

    def read_counting(self, paths: Sequence[Path], options: ReadOptions) -> tuple[Any, Counts]:
        """Also gives how many rows of a table come from each file."""
        own, reader = self.own(ReadOptions, options), _function(self.reader)
        if self.counter:
            return reader(paths, own), {path: _function(self.counter)(path, own) for path in paths}
        counts: Counts = {}
        return reader(paths, own, counts), counts

    def own(self, kind: type[Options], options: Options) -> Options:
        """The options alone, without the node that inherits them."""
        given = {name: value for name, default in _defaults(kind) if (value := getattr(options, name)) != default}
        if idle := [name for name in given if name not in (*self.settings, *_FOR_ANY_FORMAT)]:
            raise Failure(f"{listing(idle)} cannot apply to a {self.extensions[0]} file; remove it", "invalid_config")
        return kind(**(self.defaults | given))


@cache
def _defaults(kind: type[Options]) -> list[tuple[str, Any]]:
    return list(msgspec.structs.asdict(kind()).items())


@cache
def _function(name: str) -> Any:
    module, function = name.split(".")
    return getattr(import_module(f"levada.data.formats.{module}"), function)


_CSV = Format(
    (".csv",),
    "csv_reader.read_csv",
    "csv_writer.write_csv",
    (
        "delimiter",
        "encoding",
        "header",
        "skip_rows",
        "units_row",
        "skip_footer",
        "decimal",
        "thousands",
        "date_format",
        "types",
        "raw",
    ),
    appends=True,
    unpacks=True,
    scans=True,
    counter="counts.count_csv",
)
FORMATS = {
    "csv": _CSV,
    "tsv": _CSV._replace(extensions=(".tsv",), defaults={"delimiter": "\t"}),
    "json": Format(
        (".json",), "json_reader.read_json", "json_writer.write_json", ("encoding",), needs_rows=False, is_document=True
    ),
    "jsonl": Format(
        (".jsonl", ".ndjson"),
        "json_table.read_lines",
        "json_writer.write_lines",
        ("encoding",),
        needs_rows=False,
        appends=True,
    ),
    "parquet": Format(
        (".parquet", ".pq"),
        "parquet_reader.read_parquet",
        "parquet_writer.write_parquet",
        scans=True,
        counter="counts.count_parquet",
    ),
    "arrow": Format(
        (".arrow", ".arrows", ".feather", ".ipc"),
        "ipc.read_arrow",
        "ipc.write_arrow",
        scans=True,
        counter="ipc.count_arrow",
    ),
    "xlsx": Format(
        (".xlsx", ".xlsm"),
        "xlsx_reader.read_xlsx",
        "xlsx_writer.write_xlsx",
        ("header", "skip_rows", "skip_footer", "types", "date_format", "sheet"),
        has_sheets=True,
    ),
    "xml": Format(
        (".xml",),
        "xml_reader.read_xml",
        "xml_writer.write_xml",
        ("record_element", "root_element", "lists"),
        needs_rows=False,
        is_document=True,
    ),
    "yaml": Format(
        (".yaml", ".yml"),
        "yaml_reader.read_yaml",
        "yaml_writer.write_yaml",
        ("encoding", "all_documents"),
        needs_rows=False,
        is_document=True,
    ),
    "text": Format(
        (".txt", ".md", ".log", ".html", ".htm"),
        "content.read_text",
        "content.write_text",
        ("encoding",),
        needs_rows=False,
        is_content=True,
        appends=True,
    ),
    "bytes": Format(
        (".bin", ".pdf", ".docx", ".png", ".jpg", ".jpeg", ".zip"),
        "content.read_bytes",
        "content.write_bytes",
        needs_rows=False,
        is_content=True,
    ),
}


def format_of(name: str, file_format: str | None) -> Format:
    """The format that was asked for, or else the one that the name's extension stands for."""
    if file_format:
        return FORMATS[file_format]
    path = PurePath(name.lower())
    extension = PurePath(path.stem).suffix if path.suffix in EXTENSIONS else path.suffix
    for found in FORMATS.values():
        if extension in found.extensions:
            return found
    if extension in (".xls", ".xlsb", ".ods"):
        raise Failure(f'"{name}" is a kind of workbook that is not supported; use .xlsx', "invalid_config")
    advice = f'set "file_format" to one of {listing(list(FORMATS))}'
    raise Failure(f'the extension of "{name}" does not tell its format; {advice}', "invalid_config")


def written_format(config: Mapping[str, Any]) -> Format | None:
    """The format of a step's settings as they are written, if that is known before it runs."""
    try:
        return format_of(str(config.get("path")), config.get("file_format"))
    except (Failure, KeyError, TypeError):
        return None
