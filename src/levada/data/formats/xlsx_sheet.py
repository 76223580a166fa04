"""Open one sheet of a workbook, and give its header and rows."""

import posixpath
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import time
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree
from zipfile import ZipFile

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from levada.data.formats.intake import HEAD_ROWS, column_names, doubtful_title, find_header, footer_size, is_blank
from levada.data.formats.options import ReadOptions
from levada.data.formats.xlsx_cells import column_letters
from levada.data.formats.xlsx_columns import spelled
from levada.data.formats.xlsx_survey import Survey, long_texts
from levada.data.formats.zipped import open_zip
from levada.data.work import current_work
from levada.problems import Failure, listing, suggest

_PART_CELLS = 100_000
_FOOTER_ROWS = 10
_MAX_INDEX_BYTES = 16 << 20
_OLD_OR_LOCKED = bytes.fromhex("d0cf11e0")
"""A password turns a workbook into a file of the old kind."""
_BOOK, _LINKS = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"

Row = tuple[int, list[Any]]
"""Its number as a spreadsheet shows it, and its cells."""


class _Tab(NamedTuple):
    name: str
    part: str
    is_visible: bool


class Sheet:
    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.place, grid, survey = _load(path, options)
        self._merges = _merges(grid) if survey.has_merges else {}
        self._left = grid.start[1] if grid.start else 0
        rows = enumerate(grid.iter_rows(preserve_errors=True, empty_as_none=True), 1)
        self._rows: Iterator[Row] = islice(rows, options.skip_rows, None)
        if survey.negatives:
            self._rows = self._without_negative_dates(self._rows, survey.negatives.values())
        header = self._take_header(options)
        self.names = column_names(header)
        self.unnamed = {name for name, cell in zip(self.names, header, strict=True) if is_blank([cell])}
        named = [position for position, name in enumerate(self.names) if name not in self.unnamed]
        if options.skip_footer and len(named) > 1 and grid.end:
            self._rows = _without_footer(self.place, self._rows, grid.end[0] + 1, named[0])

    def _take_header(self, options: ReadOptions) -> list[Any]:
        first = next((row for row in self._rows if not is_blank(row[1])), None)
        if not first:
            return []
        head = [first, *islice(self._rows, HEAD_ROWS)]
        if not options.header:
            self._rows = chain(head, self._rows)
            return [None] * len(first[1])
        at, rival = find_header([cells for _, cells in head], titled=options.skip_rows is None)
        if rival is not None:
            raise doubtful_title(f"{self.place}, row {head[at][0]}", head[at][0] - 1, head[rival][0] - 1)
        self._rows = chain(head[at + 1 :], self._rows)
        return list(map(spelled, head[at][1]))

    def parts(self) -> Iterator[list[Row]]:
        """The rows below the header that are not blank. There is at least one part."""
        rows = self._unmerged(self._rows) if self._merges else self._rows
        part: list[Row] = []
        for row in rows:
            if not is_blank(row[1]):
                part.append(row)
                if len(part) * len(self.names) >= _PART_CELLS:
                    current_work().checkpoint()
                    yield part
                    part = []
        yield part

    def address(self, position: int, row: int) -> str:
        return f"{self.place}, cell {column_letters(self._left + position)}{row}"

    def _without_negative_dates(self, rows: Iterator[Row], negatives: Iterable[tuple[int, int]]) -> Iterator[Row]:
        """Calamine takes any date below 1 for a time of day, and drops its sign."""
        suspects: dict[int, list[int]] = {}
        for number, column in negatives:
            suspects.setdefault(number, []).append(column - self._left)
        for number, cells in rows:
            for position in suspects.get(number, ()):
                if 0 <= position < len(cells) and isinstance(cells[position], time):
                    fault = "a negative number is formatted as a date or a time; format it as a number, or mend it"
                    raise Failure(f"{self.address(position, number)}: {fault}")
            yield number, cells

    def _unmerged(self, rows: Iterator[Row]) -> Iterator[Row]:
        """A label that spans rows belongs to each of them. A number does not, or totals would count it again."""
        labels: dict[int, tuple[Any, int]] = {}
        for number, cells in rows:
            if not is_blank(cells):
                for position, (label, last) in labels.items():
                    if number <= last and cells[position] is None:
                        cells[position] = label
            for column, last in self._merges.get(number, ()):
                if 0 <= (position := column - self._left) < len(cells) and not isinstance(cells[position], float):
                    labels[position] = (cells[position], last)
            yield number, cells


def _without_footer(place: str, rows: Iterator[Row], last_row: int, margin: int) -> Iterator[Row]:
    first = list(islice(rows, HEAD_ROWS))
    last = []
    for row in chain(first, rows):
        if row[0] <= last_row - _FOOTER_ROWS:
            yield row
        else:
            last.append(row)
    size = footer_size(place, [cells[margin:] for _, cells in last], [cells[margin:] for _, cells in first])
    yield from last[: len(last) - size]


def _load(path: Path, options: ReadOptions) -> tuple[str, CalamineSheet, Survey]:
    """What messages call the sheet, its grid, and what its XML showed."""
    _check_kind(path)
    with open_zip(path, str(path)) as archive, _damage_explained(path), path.open("rb") as file:
        tab = _chosen(_tabs(archive, path), options.sheet, path)
        place = f'{path}, sheet "{tab.name}"'
        texts: dict[bytes, int] = {}
        for name in archive.namelist():
            if name.lower().endswith("sharedstrings.xml"):
                with archive.open(name) as xml:
                    texts |= long_texts(xml)
        with archive.open(tab.part) as xml:
            survey = Survey(xml, place, options.skip_rows or 0, texts)
        with CalamineWorkbook.from_filelike(file) as book:
            return place, book.get_sheet_by_name(tab.name, load_merged_cells=survey.has_merges), survey


def _merges(grid: CalamineSheet) -> dict[int, list[tuple[int, int]]]:
    """By first row, the column and last row of each merge."""
    merges: dict[int, list[tuple[int, int]]] = {}
    for (top, left), (bottom, _) in grid.merged_cell_ranges:
        merges.setdefault(top + 1, []).append((left, bottom + 1))
    return merges


def _check_kind(path: Path) -> None:
    with path.open("rb") as file:
        start = file.read(len(_OLD_OR_LOCKED))
    if start == _OLD_OR_LOCKED:
        raise Failure(f"{path} has a password, or is an old .xls workbook; save it as .xlsx, without a password")
    if not start.startswith(b"PK"):
        advice = 'if it is text, set "file_format: csv"' if start else "it is empty"
        raise Failure(f"{path} is not an XLSX workbook; {advice}")


@contextmanager
def _damage_explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (CalamineError, ElementTree.ParseError, KeyError, ValueError) as error:
        raise Failure(f"{path} is damaged ({error}); open it in a spreadsheet and save it again") from None


def _tabs(archive: ZipFile, path: Path) -> list[_Tab]:
    """The sheets that have cells, as a chart has none."""
    if _BOOK not in archive.namelist():
        raise Failure(f"{path} is a zip file, but not an XLSX workbook; save it as .xlsx")
    if max(archive.getinfo(name).file_size for name in (_BOOK, _LINKS)) > _MAX_INDEX_BYTES:
        raise Failure(f"the list of sheets and names in {path} is over {_MAX_INDEX_BYTES >> 20} MB", "limit_exceeded")
    book, links = (ElementTree.fromstring(archive.read(name)) for name in (_BOOK, _LINKS))
    parts = {
        link.attrib["Id"]: posixpath.normpath(posixpath.join("/xl", link.attrib["Target"])).lstrip("/")
        for link in links
        if link.attrib["Type"].endswith("/worksheet")
    }
    return [
        _Tab(sheet.attrib["name"], parts[link], sheet.get("state", "visible") == "visible")
        for sheet in book.iterfind("{*}sheets/{*}sheet")
        for key, link in sheet.items()
        if key.endswith("}id") and link in parts
    ]


def _chosen(tabs: list[_Tab], wanted: str | int | None, path: Path) -> _Tab:
    """A name wins over a number, so `sheet: 2026` finds the sheet that is called so."""
    by_name = {tab.name.lower(): tab for tab in tabs}
    visible = [tab for tab in tabs if tab.is_visible]
    by_number = {str(number): tab for number, tab in enumerate(visible, 1)}
    key = str(1 if wanted is None else wanted).lower()
    if found := (wanted is not None and by_name.get(key)) or by_number.get(key):
        return found
    names = [tab.name for tab in tabs]
    hint = f"the visible ones are {listing([tab.name for tab in visible])}" if key.isdigit() else None
    raise Failure(f'{path} has no sheet "{wanted or 1}"; {hint or suggest(key, names, "sheets")}', "invalid_config")
