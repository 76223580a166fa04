"""What would pass for rows of a CSV file, but is none: a second row of the header, units, and a Markdown fence."""

import re
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from levada.data.formats.csv_layout import Layout, Row
from levada.data.formats.csv_text import CsvText
from levada.data.formats.intake import is_blank, is_figure
from levada.data.formats.options import ReadOptions
from levada.data.work import current_work
from levada.problems import Failure

_OPENING = re.compile(r"(`{3,}|~{3,}) ?[A-Za-z]*\s*")
_NO_VALUE = re.compile(r"#?n[/.]?a\.?|nan|null|none|nil|\\N|unknown|missing|tbd|[?.]|[-+]?inf(inity)?", re.IGNORECASE)
_NUMBER = re.compile(r"[-+<>~]? ?\.?[0-9].*")
_BRACKETED = re.compile(r"\[.*\]|\(.*\)")
_LEAST_FIGURES = 2


def unfenced(text: CsvText) -> CsvText:
    """If a fence opens and closes it, a copy with blank lines in their place."""
    with closing(text.lines()) as lines:
        opening = _OPENING.fullmatch(next(lines, ""))
    if not opening:
        return text
    closed, last = 0, 0
    for number, line in enumerate(text.lines(), 1):
        if line.strip():
            closed, last = number if number > 1 and line.strip() == opening[1] else closed, number
    if not closed:
        return text
    if closed < last:
        raise Failure(f"{text.path}, line {closed}: a Markdown fence ends here, but text follows; remove that text")
    copy = current_work().new_file(".csv")
    with copy.open("w", encoding="utf-8", newline="") as out:
        for number, line in enumerate(text.lines(), 1):
            out.write(line[len(line.rstrip("\r\n")) :] if number in (1, closed) else line)
    return CsvText(text.path, copy, "utf-8")


def check_first_row(path: Path, layout: Layout, options: ReadOptions) -> None:
    """Refuses a first row that has no number, though it stands over columns of them, and is shaped like a heading."""
    rows = [_cells(row, len(layout.names)) for row in layout.sample if not is_blank(row)]
    if not (layout.header and rows and len(layout.names) > 1) or options.types == "text" or options.units_row:
        return
    first, *rest = rows
    if any(is_figure(cell) or _NUMBER.fullmatch(cell) or _NO_VALUE.fullmatch(cell) for cell in first):
        return
    typed = options.types or {}
    over = {at for at, cell in enumerate(first) if cell and layout.names[at] not in typed and _has_figures(rest, at)}
    if not over:
        return
    place = f"{path}, line {layout.first_line}"
    if options.skip_rows is None and _is_grouping(layout.names) and all(first) and len(set(first)) == len(first):
        raise Failure(
            f'{place}: this may be the header, below a row of group names; set "skip_rows" to '
            f"{layout.first_line - 1} if it is the header, or to {layout.skipped} if it is data"
        )
    others = (cell for at, cell in enumerate(first) if cell and at not in over)
    if options.units_row is None and all(cell == "-" or _BRACKETED.fullmatch(cell) for cell in others):
        raise Failure(
            f'{place}: this may be a row of units; set "units_row" to true to pass over it, or to false if it is data'
        )


def _cells(row: Row, width: int) -> Row:
    return [cell.strip() for cell in (row + [""] * width)[:width]]


def _has_figures(rows: Sequence[Row], at: int) -> bool:
    cells = [row[at] for row in rows if row[at]]
    return len(cells) >= _LEAST_FIGURES and all(map(is_figure, cells))


def _is_grouping(names: Sequence[str]) -> bool:
    """A cell that spans columns is saved once, with empty ones after it, or once for each."""
    return any(name == f"column_{place}" or name == f"{names[place - 2]}_2" for place, name in enumerate(names[1:], 2))
