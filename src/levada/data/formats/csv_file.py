"""One CSV file. DuckDB scans it in place where it can, and otherwise a plain copy that Python makes."""

import csv
import re
from collections.abc import Iterator
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, Self

from levada.data.columns import MAX_COLUMNS
from levada.data.formats.csv_heading import check_first_row, unfenced
from levada.data.formats.csv_layout import Layout, Row, announced_delimiter, find_layout
from levada.data.formats.csv_text import MAX_ROW_CHARACTERS, CsvText
from levada.data.formats.intake import HEAD_ROWS, footer_size, is_blank
from levada.data.formats.options import ReadOptions
from levada.data.work import current_work
from levada.problems import Failure

_USUAL_ROW_BYTES = 2_000_000
_FOOTER_LINES = 10
_PLAIN_LINE = re.compile(r'("[^"]{0,1000}")?[^"]{0,10000}')

csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))


class Dialect(NamedTuple):
    """All that DuckDB is told of a file. Files that agree in it are read in one scan."""

    names: tuple[str, ...]
    delimiter: str
    header: bool
    is_spaced: bool
    skipped: int = 0
    compression: str = "none"
    row_bytes: int = _USUAL_ROW_BYTES
    is_tidy: bool = False
    """It is a copy that `tidied` wrote."""


class CsvFile(NamedTuple):
    text: CsvText
    layout: Layout
    scanned: Path
    """The file that DuckDB reads."""
    dialect: Dialect

    @property
    def path(self) -> Path:
        return self.text.path

    @classmethod
    def open(cls, path: Path, options: ReadOptions) -> Self:
        text = unfenced(CsvText(path, path, options.encoding))
        layout = _layout(text, options)
        check_first_row(path, layout, options)
        text = _without_footer(text.in_utf8(), layout) if options.skip_footer else text.in_utf8()
        dialect = Dialect(
            layout.names, layout.delimiter, layout.header, layout.is_spaced, layout.skipped, text.compression
        )
        file = cls(text, layout, text.stored, dialect)
        return file if _starts_plainly(text, layout) else file.tidied()

    def tidied(self) -> Self:
        """With short rows filled up and one kind of line break; or the failure of the first row that is wrong."""
        copy = current_work().new_file(".csv")
        with copy.open("w", encoding="utf-8", newline="") as out:
            writer = csv.writer(out, lineterminator="\n", quoting=csv.QUOTE_ALL)
            longest = max((writer.writerow(row) for _, row in self.rows()), default=0)
        if longest > MAX_ROW_CHARACTERS:
            raise Failure(f"{self.path} has a row of more than {MAX_ROW_CHARACTERS:,} characters", "limit_exceeded")
        row_bytes = max(_USUAL_ROW_BYTES, 4 * longest)
        dialect = Dialect(self.layout.names, ",", False, self.layout.is_spaced, row_bytes=row_bytes, is_tidy=True)
        return self._replace(scanned=copy, dialect=dialect)

    def rows(self) -> Iterator[tuple[int, Row]]:
        """Each row with a cell for every column, after the number of the line that it starts on."""
        delimiter, skipped, header, _, is_spaced, names, *_ = self.layout
        width, line, last = len(names), skipped + 1, ""
        lines = (last := each for each in islice(self.text.lines(), skipped, None))
        reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=is_spaced)
        try:
            for row in reader:
                if len(row) > width and not is_blank(row[width:]):
                    raise Failure(
                        f"{self.path}, line {line}: the row has {len(row)} cells, but there "
                        f"{'is 1 column' if width == 1 else f'are {width} columns'}; put a cell that holds "
                        f'{delimiter!r} in double quotes, or set "delimiter" or "skip_rows"'
                    )
                is_row = (any(row) if len(row) == width else not is_blank(row)) or '"' in last
                if is_row and not (header and line == skipped + 1):
                    yield line, row if len(row) == width else (row + [""] * width)[:width]
                line = skipped + reader.line_num + 1
        except csv.Error:
            raise Failure(
                f"{self.path}, line {line}: a quoted cell is not closed where it ends; "
                'write a quote within it as "", or set "delimiter"'
            ) from None


def _layout(text: CsvText, options: ReadOptions) -> Layout:
    with closing(text.lines()) as lines:
        first = next(lines, "")
        if "\0" in first:
            raise text.wrongly_encoded(1)
        announced = announced_delimiter(first)
        skipped = max(options.skip_rows or 0, bool(announced))
        head = list(islice(chain([first], lines), skipped, skipped + HEAD_ROWS))
        while all(map(str.isspace, head)) and (line := next(lines, None)):
            head.append(line)
    try:
        layout = find_layout(text.path, head, skipped, options.delimiter or announced, options)
    except csv.Error:
        raise text.too_long(skipped + 1) from None
    if len(layout.names) > MAX_COLUMNS:
        raise Failure(f'{text.path} has more than {MAX_COLUMNS:,} columns; check "delimiter"', "limit_exceeded")
    return layout


def _without_footer(text: CsvText, layout: Layout) -> CsvText:
    if len(layout.names) < 2:
        return text
    lines = text.last_lines()[-_FOOTER_LINES:]
    # A line with an odd quote is part of a longer row.
    lines = lines[max((at + 1 for at, line in enumerate(lines) if line.count(b'"') % 2), default=0) :]
    rows = [next(csv.reader([line.decode(errors="replace")], delimiter=layout.delimiter)) for line in lines]
    size = footer_size(text.path.name, rows, layout.sample)
    return text.without_last(sum(map(len, lines[-size:]))) if size else text


def _starts_plainly(text: CsvText, layout: Layout) -> bool:
    """DuckDB takes the first line break that it meets for the file's own, and finds no rows if that is wrong."""
    if layout.wraps or layout.skipped > HEAD_ROWS:
        return False
    if not layout.skipped:
        return True
    with closing(text.lines()) as lines:
        head = list(islice(lines, layout.skipped + 1))
    breaks = {line[len(line.rstrip("\r\n")) :] for line in head}
    return len(breaks) == 1 and all(map(_PLAIN_LINE.fullmatch, head[:-1]))
