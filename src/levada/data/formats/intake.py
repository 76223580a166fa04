"""What every reader of a grid shares: its header and footer, the names of its columns, and which rows are blank.

A row is a sequence of cells: text, None, or a typed value such as a number or a date. The rows of a sheet are given
at their full width, as it is then certain where cells part.

A reader of typed cells keeps the type that a cell has, so text that looks like a number stays text. For a column that
`types` names, it spells each cell as a CSV file would (`17`, `2.75`, `true`, ISO dates) and reads that with
`csv_types.Notation(".", date_format).declared(name)`, whose `fits` and `read` give SQL. `date_format` applies to cells
of text alone. A cell that does not fit either is an error that names its row and column, and so is a `date_format`
that fits no column. `csv_reader.read_csv` does all this for rows that have been written out as CSV.
"""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import Literal, NamedTuple

from levada.data.work import current_work
from levada.problems import Failure

Cells = Sequence[object]

HEAD_ROWS = 100
"""So many rows are enough for `find_header`."""
_TITLE_ROWS = 20
_FIGURE = re.compile(r"[-+(]?[$€£]? ?[0-9]+([-.,/:'T\s][0-9]+)*(Z|\)|\s?[%$€£])?")
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)
_COUNT = re.compile(
    r"\(?(total:? )?[0-9][0-9,.]* (rows?|records?)( exported| selected| affected| returned| found)?[.)]?"
    r"|(total )?(rows|records|row count|record count): ?[0-9][0-9,.]*",
    re.IGNORECASE,
)


class Header(NamedTuple):
    at: int
    """Its place among the rows; past their end if all are blank."""
    rival: int | None = None
    """The place of a later row that may as well be the header. The reader then raises `doubtful_title`."""


def is_blank(row: Cells) -> bool:
    """No cell has more than spaces. Such a row is no row."""
    return not any(map(_text, row))


def find_header(rows: Sequence[Cells], *, titled: bool = True) -> Header:
    """The first row that is not blank or, if the rows may be `titled`, the one below what is plainly a title."""
    top = next((at for at, row in enumerate(rows) if not is_blank(row)), len(rows))
    rival = None
    for at in range(top + 1, min(len(rows), top + _TITLE_ROWS) if titled else 0):
        verdict = _judge_title(rows[top:at], rows[at], rows[at + 1 :])
        if verdict == "plain":
            return Header(at)
        if verdict == "doubtful":
            rival = rival or at
    return Header(top, rival)


def doubtful_title(place: str, above_header: int, above_rival: int, otherwise: str = "") -> Failure:
    """The numbers are of the lines above each. `otherwise` is what to set if there is no title."""
    return Failure(
        f'{place}: this may be the header, or a title above it; set "skip_rows" to {above_rival} if it is a title, '
        f"or {otherwise or f'to {above_header}'} if it is the header"
    )


def footer_size(place: str, last: Sequence[Cells], first: Sequence[Cells]) -> int:
    """How many of the `last` rows are plainly a footer. `first` are the first below a header of several columns."""
    first = [row for row in first if not is_blank(row)]
    filled = [at for at, row in enumerate(last) if not is_blank(row)]
    start = len(last)
    for at in reversed(filled[-len(first) :] if first else []):
        if not _is_footer(last[at], first, is_apart=at > 0 and is_blank(last[at - 1])):
            break
        start = at
    for row in last[start:]:
        if not is_blank(row):
            shown = " | ".join(filter(None, map(_text, row)))
            current_work().log(f'{place}: passed over the footer "{shown}"; "skip_footer: false" keeps it')
    return len(last) - start


def column_names(header: Cells) -> tuple[str, ...]:
    """Without the spaces round them. An empty name is `column_3`, by its place, and a repeated one `name_2`."""
    written = list(map(_text, header))
    taken = set(written)
    names: dict[str, None] = {}
    numbers: dict[str, int] = {}
    for place, cell in enumerate(written, 1):
        name = base = cell or f"column_{place}"
        while name in names or (name != cell and name in taken):
            numbers[base] = numbers.get(base, 1) + 1
            name = f"{base}_{numbers[base]}"
        names[name] = None
    return tuple(names)


def _judge_title(title: Sequence[Cells], header: Cells, rest: Sequence[Cells]) -> Literal["plain", "doubtful", "none"]:
    """A title is dropped, so it takes evidence. The other reading is a header with too few names, or one column."""
    width = _filled(header)
    if width <= max(1, *map(_filled, title)) or is_figure(header[0]):
        return "none"
    below = [row for row in rest if not is_blank(row)]
    is_apart = is_blank(title[-1])
    is_named = not any(map(is_figure, header))
    heads_figures = _heads_figures(header, below)
    if _filled(title[0]) > 1:
        is_narrow = all(len(row) < len(header) or 2 * _filled(row) <= width for row in title)
        return "plain" if is_apart and is_narrow and is_named and heads_figures else "none"
    is_phrase = " " in "".join(map(_text, title[0]))
    full = sum(len(row) >= width for row in below)
    may_lack_a_name = len(title[0]) == width == 2 and not (is_phrase or is_apart)
    if is_named and heads_figures and 2 * full >= len(below) and not may_lack_a_name:
        return "plain"
    if len(title[0]) >= width:
        if is_apart or (is_phrase and is_named and width > 2):
            return "plain"
        return "doubtful" if is_phrase and (is_named or width > 2) else "none"
    is_prose = all(str(cell).startswith(" ") for cell in header[1:])
    if is_prose or 4 * full < 3 * len(below):
        return "none"
    if is_apart and below:
        return "plain" if len(title) == 2 or width > 2 else "doubtful"
    return "doubtful" if is_apart or (below and is_phrase and (is_named or width > 2)) else "none"


def _is_footer(row: Cells, first: Sequence[Cells], *, is_apart: bool) -> bool:
    """A line that could be one of the table's own rows is one."""
    label, others = _text(row[0]), [cell for cell in row[1:] if _text(cell)]
    above = list(takewhile(label.__ne__, (_text(each[0]) for each in first)))
    is_misplaced = bool(above) and all(map(is_figure, above)) and not is_figure(label)
    if _TOTAL.fullmatch(label):
        return (is_apart or is_misplaced) and all(map(is_figure, others))
    return not others and (bool(_COUNT.fullmatch(label)) or (is_apart and is_misplaced and " " in label))


def _heads_figures(header: Cells, below: Sequence[Cells]) -> bool:
    """Some column has a name over numbers or dates, with few exceptions."""
    for at, name in enumerate(header):
        cells = [row[at] for row in below if at < len(row) and _text(row[at])]
        if cells and _text(name) and 4 * sum(map(is_figure, cells)) >= 3 * len(cells):
            return True
    return False


def _text(cell: object) -> str:
    return "" if cell is None else str(cell).strip()


def _filled(row: Cells) -> int:
    return sum(bool(_text(cell)) for cell in row)


def is_figure(cell: object) -> bool:
    return bool(_FIGURE.fullmatch(cell.strip())) if isinstance(cell, str) else cell is not None
