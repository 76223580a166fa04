"""Where a CSV file's header is, and what parts its cells and its decimals, found from its first lines."""

import csv
import re
from collections.abc import Iterable, Sequence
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
    first = rows[top] if top < len(rows) else []
    return Layout(
        delimiter,
        starts[top] + (options.skip_rows or 0),
        options.header,
        _names(first if options.header else [""] * len(first)),
        [row for row in rows[top + options.header :] if row],
    )


def _below_title(rows: list[Row], top: int) -> int:
    """The header's place. Rows above it count as a title only on evidence, as otherwise they would be lost."""
    lone = True
    for at in range(top + 1, min(len(rows), top + _TITLE_ROWS)):
        above, row = rows[at - 1], rows[at]
        lone = lone and is_blank(above[1:])
        filled = [cell for cell in row if cell.strip()]
        if len(filled) <= max(1, *(sum(map(bool, each)) for each in rows[top:at])):
            continue
        if _has_number([row]):
            break
        if is_blank(above) and (lone or all(len(each) < len(row) for each in rows[top:at])):
            return at
        is_prose = all(cell.startswith(" ") for cell in row[1:])
        is_phrase = " " in "".join(rows[top]).strip()
        if lone and (_has_number(rows[at + 1 : at + 4]) or (is_phrase and not is_prose)):
            return at
    return top


def _has_number(rows: Iterable[Row]) -> bool:
    return any(_NUMERIC.fullmatch(cell.strip()) for row in rows for cell in row)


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
