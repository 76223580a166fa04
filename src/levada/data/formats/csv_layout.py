"""Where a CSV file's header is, and what parts its cells and its decimals, found from its first lines."""

import csv
import re
from collections.abc import Iterable, Sequence
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

from levada.data.formats.intake import HEAD_ROWS, column_names, doubtful_title, find_header, is_blank
from levada.data.formats.options import ReadOptions

_DELIMITERS = "\t;,|"
"""Where two fit equally well the first wins, as commas are the more likely to be within cells."""
_ANNOUNCEMENT = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*[\r\n]*', re.IGNORECASE)
_FRACTION = re.compile(r"-?[0-9]+([.,])[0-9]+")
_GROUPED_FRACTION = re.compile(r"-?[1-9][0-9]{0,2}(?:([.,\s'\u2019])[0-9]{3})+(?!\1)([.,])[0-9]+")
_PERHAPS_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}[.,][0-9]{3}")

Row = list[str]


class Layout(NamedTuple):
    delimiter: str
    skipped: int
    """Lines above the header."""
    header: bool
    wraps: bool
    """The first row has a line break within a cell."""
    is_spaced: bool
    """Every delimiter has a space beside it, so the spaces round cells are not part of them."""
    names: tuple[str, ...]
    sample: list[Row]
    """The first rows below the header."""
    first_line: int
    """The number of the line that the first of them which is not blank starts on."""


class _Reading(NamedTuple):
    layout: Layout
    regularity: int
    rival: int | None
    """The lines above another row that may as well be the header."""


def announced_delimiter(line: str) -> str | None:
    """The one in Excel's `sep=;`."""
    return found[1] if (found := _ANNOUNCEMENT.fullmatch(line)) else None


def find_layout(path: Path, lines: Sequence[str], skipped: int, delimiter: str | None, options: ReadOptions) -> Layout:
    """`lines` are the first of the file, after the `skipped` ones."""
    readings = {each: _read(lines, skipped, each, options) for each in delimiter or _DELIMITERS}
    best = max(readings.values(), key=lambda reading: reading.regularity)
    if not best.regularity:
        best = readings[delimiter or ","]
    if best.rival is not None:
        otherwise = f'to {best.rival} (with "delimiter", if {best.layout.delimiter!r} does not part the cells)'
        raise doubtful_title(f"{path}, line {best.rival + 1}", best.rival, best.layout.skipped, otherwise)
    return best.layout


def _read(lines: Sequence[str], skipped: int, delimiter: str, options: ReadOptions) -> _Reading:
    reader = csv.reader(lines, delimiter=delimiter)
    rows, starts = [], [0]
    for row in reader:
        rows.append(row)
        starts.append(reader.line_num)
    found = find_header(rows, titled=options.header and options.skip_rows is None)
    top = found.rival or found.at
    if not options.header:
        top = next((at for at in range(top) if '"' in lines[starts[at]]), top)
    is_spaced = delimiter != " " and _is_spaced(rows[top:])
    if is_spaced:
        rows[top:] = csv.reader(lines[starts[top] :], delimiter=delimiter, skipinitialspace=True)
    first = rows[top] if top < len(rows) else []
    below = [at for at in range(top + options.header, len(rows)) if not is_blank(rows[at])]
    if options.header and options.units_row and below:
        # The names are given to the scan, so the units can be passed over as its header.
        top = below.pop(0)
    sample = [row for row in rows[top + options.header :] if row]
    first_line = skipped + 1 + starts[min(below[0], len(starts) - 1) if below else -1]
    names = column_names(_without_trailing(first, sample) if options.header else [""] * len(first))
    wraps = any("\n" in cell or "\r" in cell for row in rows[top : top + 1] for cell in row)
    return _Reading(
        Layout(delimiter, skipped + starts[top], options.header, wraps, is_spaced, names, sample, first_line),
        1 + sum(len(row) == len(first) for row in sample) if len(first) > 1 else 0,
        skipped + starts[found.at] if found.rival else None,
    )


def _is_spaced(rows: Sequence[Row]) -> bool:
    gaps = [left[-1:] + right[:1] for row in rows for left, right in pairwise(row) if right and left.count('"') != 1]
    return bool(gaps) and all(" " in gap for gap in gaps)


def _without_trailing(header: Row, sample: Sequence[Row]) -> Row:
    """Delimiters at the end of every line make no columns."""
    width = len(header)
    while width and all(is_blank(row[width - 1 : width]) for row in (header, *sample)):
        width -= 1
    return header[:width]


def find_decimal_mark(layouts: Sequence[Layout]) -> str:
    """The mark of most fractions. `1,234` and `1.234` may be thousands, so only the delimiter speaks for those."""
    delimiters = {layout.delimiter for layout in layouts}
    cells = (cell.strip() for layout in islice(layouts, HEAD_ROWS) for row in layout.sample for cell in row)
    marks = list(_marks(cells, may_be_lists="," in delimiters))
    if "," in delimiters:
        return "," if set(marks) == {","} else "."
    lead = marks.count(",") - marks.count(".")
    return "," if lead > 0 or (lead == 0 and ";" in delimiters) else "."


def _marks(cells: Iterable[str], *, may_be_lists: bool) -> Iterable[str]:
    """Where commas part the cells, a quoted `1,2` is no evidence."""
    for cell in cells:
        if found := _GROUPED_FRACTION.fullmatch(cell):
            yield found[2]
        elif (found := _FRACTION.fullmatch(cell)) and not _PERHAPS_THOUSANDS.fullmatch(cell):
            yield from found[1].strip("," if may_be_lists else "")
