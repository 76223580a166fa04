"""One CSV file. DuckDB scans it in place where it can, and otherwise a plain copy that Python makes."""

import codecs
import csv
import io
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import IO, Any, Literal, NamedTuple, Self

from levada.data.columns import MAX_COLUMNS
from levada.data.formats.csv_layout import SNIFFED_LINES, Layout, Row, find_layout, is_blank
from levada.data.formats.options import ReadOptions
from levada.data.work import current_work
from levada.problems import Failure

MAX_ROW_CHARACTERS = 16_000_000
_USUAL_ROW_BYTES = 2_000_000
_CODECS: dict[str, Literal["gzip", "zstd"]] = {".gz": "gzip", ".zst": "zstd"}

csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))


class Dialect(NamedTuple):
    """All that DuckDB is told of a file. Files that agree in it are read in one scan."""

    names: tuple[str, ...]
    delimiter: str
    header: bool
    compression: str = "none"
    row_bytes: int = _USUAL_ROW_BYTES
    is_tidy: bool = False
    """It is a copy that `tidied` wrote."""

    @property
    def has_one_column(self) -> bool:
        """Then `""` is a row, as there is no other way to tell a null from a blank line."""
        return len(self.names) == 1


class CsvFile(NamedTuple):
    path: Path
    encoding: str
    layout: Layout
    scanned: Path
    """The file that DuckDB reads."""
    dialect: Dialect

    @classmethod
    def open(cls, path: Path, options: ReadOptions) -> Self:
        skipped = options.skip_rows or 0
        with closing(_lines(path, options.encoding)) as lines:
            head = list(islice(lines, skipped, skipped + SNIFFED_LINES))
            while all(map(str.isspace, head)) and (line := next(lines, None)):
                head.append(line)
        try:
            layout = find_layout(head, options)
        except csv.Error:
            raise _too_long(path, skipped + 1) from None
        if len(layout.names) > MAX_COLUMNS:
            raise Failure(f'{path} has more than {MAX_COLUMNS:,} columns; check "delimiter"', "limit_exceeded")
        compression = _CODECS.get(path.suffix.lower(), "none")
        dialect = Dialect(layout.names, layout.delimiter, layout.header, compression)
        file = cls(path, options.encoding, layout, path, dialect)
        if layout.wraps:
            # DuckDB would take that line break for the file's own, and might then find no rows at all.
            return file.tidied()
        return file._decoded() if layout.skipped or not _is_utf8(options.encoding) else file

    def _decoded(self) -> Self:
        """From the header on, in UTF-8."""
        copy = current_work().new_file(".csv")
        with copy.open("w", encoding="utf-8", newline="") as out:
            out.writelines(islice(_lines(self.path, self.encoding), self.layout.skipped, None))
        return self._replace(scanned=copy, dialect=self.dialect._replace(compression="none"))

    def tidied(self) -> Self:
        """With short rows filled up and one kind of line break; or the failure of the first row that is wrong."""
        copy = current_work().new_file(".csv")
        with copy.open("w", encoding="utf-8", newline="") as out:
            writer = csv.writer(out, lineterminator="\n", quoting=csv.QUOTE_ALL)
            longest = max((writer.writerow(row) for _, row in self.rows()), default=0)
        if longest > MAX_ROW_CHARACTERS:
            raise Failure(f"{self.path} has a row of more than {MAX_ROW_CHARACTERS:,} characters", "limit_exceeded")
        dialect = Dialect(self.layout.names, ",", False, row_bytes=max(_USUAL_ROW_BYTES, 4 * longest), is_tidy=True)
        return self._replace(scanned=copy, dialect=dialect)

    def rows(self) -> Iterator[tuple[int, Row]]:
        """Each row with a cell for every column, after the number of the line that it starts on."""
        delimiter, skipped, header, _, names, _ = self.layout
        width = len(names)
        reader = csv.reader(islice(_lines(self.path, self.encoding), skipped, None), delimiter=delimiter, strict=True)
        line = skipped + 1
        try:
            for row in reader:
                if len(row) > width and not is_blank(row[width:]):
                    raise Failure(
                        f"{self.path}, line {line}: the row has {len(row)} cells, but there "
                        f"{'is 1 column' if width == 1 else f'are {width} columns'}; put a cell that holds "
                        f'{delimiter!r} in double quotes, or set "delimiter" or "skip_rows"'
                    )
                is_row = (width == 1 or any(row)) if len(row) == width else not is_blank(row)
                if is_row and not (header and line == skipped + 1):
                    yield line, row if len(row) == width else (row + [""] * width)[:width]
                line = skipped + reader.line_num + 1
        except csv.Error:
            raise Failure(
                f"{self.path}, line {line}: a quoted cell is not closed where it ends; "
                'write a quote within it as "", or set "delimiter"'
            ) from None


def _is_utf8(encoding: str) -> bool:
    return codecs.lookup(encoding).name.startswith("utf-8")


def _too_long(path: Path, line: int) -> Failure:
    return Failure(f"{path}, line {line}: the row has more than {MAX_ROW_CHARACTERS:,} characters", "limit_exceeded")


def _open(path: Path) -> IO[bytes]:
    if not (codec := _CODECS.get(path.suffix.lower())):
        return path.open("rb")
    import pyarrow as pa

    stream: Any = pa.input_stream(str(path), compression=codec)
    return io.BufferedReader(stream)


def _lines(path: Path, encoding: str) -> Generator[str, None, None]:
    work = current_work()
    number = 0
    codec = "utf-8-sig" if _is_utf8(encoding) else encoding
    try:
        with io.TextIOWrapper(_open(path), codec, newline="") as text:
            while line := text.readline(MAX_ROW_CHARACTERS + 1):
                number += 1
                work.checkpoint()
                if len(line) > MAX_ROW_CHARACTERS:
                    raise _too_long(path, number)
                yield line
    except UnicodeError as error:
        # Text is decoded a block at a time, so the fault lies some lines past the last that was read.
        if isinstance(error, UnicodeDecodeError):
            number += error.object[: error.start].decode(encoding, "replace").count("\n")
        raise Failure(
            f'{path}, line {number + 1}: the bytes are not {encoding}; set "encoding" to the one that the file '
            "was saved in, such as cp1252 or utf-16"
        ) from None
    except OSError as error:
        raise Failure(f"cannot read {path}: {error.strerror or error}") from None
