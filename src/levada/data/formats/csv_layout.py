"""Where a CSV file's header is, and what parts its cells and its decimals, found from its first lines."""

import csv
import re
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from levada.data.formats.options import ReadOptions

SNIFFED_LINES = 100
_TITLE_ROWS = 20
_DELIMITERS = "\t;,|"
"""Where two fit equally well the first wins, as commas are the more likely to be within cells."""
_NUMERIC = re.compile(r"[-+]?[0-9]+([-.,/:][0-9]+)*")
_FRACTION = re.compile(r"-?[0-9]+([.,])[0-9]+")
_PERHAPS_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}[.,][0-9]{3}")

Row = list[str]


class Layout(NamedTuple):
    delimiter: str
    skipped: int
    """Lines above the header."""
    header: bool
    wraps: bool
    """The first row has a line break within a cell."""
    names: tuple[str, ...]
    sample: list[Row]
    """The first rows below the header."""


def is_blank(row: Row) -> bool:
    return not any(map(str.strip, row))


def find_layout(lines: Sequence[str], options: ReadOptions) -> Layout:
    """`lines` are the first of the file, after those that `skip_rows` skips."""
    layouts = [_layout(lines, delimiter, options) for delimiter in options.delimiter or _DELIMITERS]
    best = max(layouts, key=_regularity)
    return best if len(best.names) > 1 else _layout(lines, options.delimiter or ",", options)


def _regularity(layout: Layout) -> int:
    width = len(layout.names)
    return 1 + sum(len(row) == width for row in layout.sample) if width > 1 else 0


def _layout(lines: Sequence[str], delimiter: str, options: ReadOptions) -> Layout:
    reader = csv.reader(lines, delimiter=delimiter)
    rows, starts = [], [0]
    for row in reader:
        rows.append(row)
        starts.append(reader.line_num)
    top = next((at for at, row in enumerate(rows) if not is_blank(row)), len(rows))
    if options.header and options.skip_rows is None:
        top = _below_title(rows, top)
    if not options.header and all(len(row) == 1 for row in rows[top : top + 1]) and [""] in rows[:top]:
        top = rows.index([""])
    first = rows[top] if top < len(rows) else []
    return Layout(
        delimiter,
        starts[top] + (options.skip_rows or 0),
        options.header,
        any("\n" in cell or "\r" in cell for cell in first),
        _names(first if options.header else [""] * len(first)),
        [row for row in rows[top + options.header :] if row],
    )


def _below_title(rows: list[Row], top: int) -> int:
    places = range(top + 1, min(len(rows), top + _TITLE_ROWS))
    return next((at for at in places if _is_title(rows[top:at], rows[at], rows[at + 1 : at + 4])), top)


def _is_title(title: list[Row], header: Row, below: list[Row]) -> bool:
    """Rows count as a title only on evidence, as they are dropped. Without it, a row too long for them is an error."""
    if _filled(header) <= max(1, *map(_filled, title)) or _is_number(header[0]):
        return False
    is_lone = all(is_blank(row[1:]) for row in title)
    is_narrow = all(len(row) < len(header) for row in title)
    if is_blank(title[-1]):
        return is_lone or is_narrow
    if not is_lone or any(map(_is_number, header)) or any(0 < len(row) < len(header) for row in below[:1]):
        return False
    if " " in title[0][0].strip() and not all(cell.startswith(" ") for cell in header[1:]):
        return True
    return (is_narrow or len(header) > 2) and any(_is_number(cell) for row in below for cell in row)


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _is_number(cell: str) -> bool:
    return bool(_NUMERIC.fullmatch(cell.strip()))


def _names(header: Row) -> tuple[str, ...]:
    """An empty name is `column_3`, by its place, and a repeated one `name_2`."""
    written = [cell.strip() for cell in header]
    taken = set(written)
    names: dict[str, None] = {}
    for place, cell in enumerate(written, 1):
        name = base = cell or f"column_{place}"
        number = 1
        while name in names or (name != cell and name in taken):
            number += 1
            name = f"{base}_{number}"
        names[name] = None
    return tuple(names)


def find_decimal_mark(layouts: Sequence[Layout]) -> str:
    """The mark of most fractions. `1,234` and `1.234` may be thousands, so only the delimiter speaks for those."""
    delimiters = {layout.delimiter for layout in layouts}
    if "," in delimiters:
        return "."
    cells = (cell.strip() for layout in islice(layouts, SNIFFED_LINES) for row in layout.sample for cell in row)
    marks = [
        found[1] for cell in cells if (found := _FRACTION.fullmatch(cell)) and not _PERHAPS_THOUSANDS.fullmatch(cell)
    ]
    lead = marks.count(",") - marks.count(".")
    return "," if lead > 0 or (lead == 0 and ";" in delimiters) else "."
