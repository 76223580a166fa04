"""The settings of the formats, declared once: a node that reads or writes files inherits them."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import msgspec

from levada.data.values import date_format_slip

if TYPE_CHECKING:
    from levada.data.table import Table
    from levada.data.values import Record

FormatName = Literal["csv", "tsv", "json", "jsonl", "parquet", "arrow", "xlsx", "xml", "yaml", "text", "bytes"]
Compression = Literal["gzip", "zstd", "none"]
Delimiter = Annotated[str, msgspec.Meta(min_length=1, max_length=1)]
Sheet = str | Annotated[int, msgspec.Meta(ge=1)]
Counts = dict[Path, int]
"""How many rows each file gave."""


class Sheets(dict[str, "list[Record] | Table"]):
    """The rows of a workbook, by the name of their sheet."""


class ReadOptions(msgspec.Struct, kw_only=True):
    """How bytes become a value or a table."""

    file_format: FormatName | None = None
    """By default, what the file's extension says."""
    compression: Compression | None = None
    """By default, what the file's extension says: `.gz` or `.zst`."""
    delimiter: Delimiter | None = None
    """CSV: the character between cells. By default it is found from the first rows."""
    encoding: str = "utf-8"
    """The encoding of a text file, such as `cp1252` or `utf-16`."""
    header: bool = True
    """CSV, XLSX: the first row names the columns."""
    skip_rows: Annotated[int, msgspec.Meta(ge=0)] | None = None
    """CSV, XLSX: the number of lines above the header. By default a title is passed over."""
    units_row: bool | None = None
    """CSV: pass over the row below the header. By default a row that looks like units is refused."""
    skip_footer: bool = True
    """CSV, XLSX: pass over last lines that are plainly a count or a total. The run's log shows them."""
    decimal: Literal[".", ","] | None = None
    """CSV: the decimal mark. By default it is found from the first rows."""
    thousands: Delimiter | None = None
    """CSV: the character between groups of three digits, such as the comma in `1,200.50`."""
    date_format: str | None = None
    """CSV, XLSX: how dates are written, such as `%d/%m/%Y`. Without it only ISO dates are dates."""
    types: dict[str, str] | Literal["text"] | None = None
    """CSV, XLSX: types by column, such as `{amount: "decimal(12,2)"}`; or `text` for every column."""
    sheet: Sheet | None = None
    """XLSX: the sheet's name, or its number from 1. By default the first."""
    record_element: str | None = None
    """XML: read a table, with a row for each element of this name."""
    lists: list[str] | None = None
    """XML: the names of elements that are read as a list even where there is only one."""
    as_table: bool = False
    """JSON, YAML: the document is a list of objects, to be read as a table. In JSON it may be of any size."""
    all_documents: bool = False
    """YAML: give a list of the file's documents, however many it has."""
    file_column: Annotated[str, msgspec.Meta(min_length=1)] | None = None
    """Add a column of this name, which holds the path of each row's file."""

    def __post_init__(self) -> None:
        _check_delimiter(self.delimiter)
        if slip := date_format_slip(self.date_format or ""):
            raise ValueError(f'cannot use its "date_format": {slip}')
        try:
            "".encode(self.encoding)
        except (LookupError, ValueError):
            raise ValueError(f'needs an "encoding" such as "utf-8" or "cp1252", not "{self.encoding}"') from None


class WriteOptions(msgspec.Struct, kw_only=True):
    """How a value or a table becomes bytes."""

    file_format: FormatName | None = None
    """By default, what the file's extension says."""
    compression: Compression | None = None
    """By default, what the file's extension says: `.gz` or `.zst`."""
    delimiter: Delimiter | None = None
    """CSV: the character between cells. By default a comma, and in TSV a tab."""
    header: bool = True
    """CSV, XLSX: start with a row of column names."""
    raw: bool = False
    """CSV: put no apostrophe before text that a spreadsheet would run as a formula."""
    sheet: Sheet | None = None
    """XLSX: the sheet's name."""
    root_element: str | None = None
    """XML: the name of the outermost element."""
    record_element: str | None = None
    """XML: the name of each row's element."""

    def __post_init__(self) -> None:
        _check_delimiter(self.delimiter)


def _check_delimiter(delimiter: str | None) -> None:
    if delimiter in ('"', "\n", "\r", "\0"):
        raise ValueError('needs a "delimiter" that is not a quote, a line break or a null character')
