"""Look over a sheet's XML for what calamine would not tell: its size, formulas with no result, negative dates.

Calamine makes room for every cell between the first and the last, and ends the process if there is none.
"""

import re
from collections.abc import Iterator
from typing import IO

from levada.data.formats.xlsx_cells import column_letters
from levada.data.work import current_work
from levada.problems import Failure

MAX_CELLS = 50_000_000
"""From A1 to the last row and column that have a value."""
_SMALL_GRID = 5_000_000
_SPARSEST = 50
"""A grid that is not small needs a value in one of so many cells."""
_PIECE_BYTES = 1 << 20
_MAX_ROW_BYTES = 64 << 20
MAX_REPEATED_BYTES = 1 << 30
"""Long texts are stored once in the file, but once for each cell in memory."""
_LONG_TEXT_BYTES = 256

_PREFIX = rb"(?:[\w.-]+:)?"
_ADDRESS = rb"""\sr\s*=\s*["']"""
_FILLED = re.compile(
    rb"<%bc(?:(?:\s[^<>]*?)??%b([A-Za-z]+)([0-9]+)|(?=[\s>]))[^<>]*+(?<!/)>(?!</)" % (_PREFIX, _ADDRESS)
)
_CELL = re.compile(rb"<%bc[\s/>]" % _PREFIX)
_ROW = re.compile(rb"<%brow(?:[^<>]*?%b([0-9]+)|[\s/>])" % (_PREFIX, _ADDRESS))
_NO_RESULT = re.compile(
    rb"<%(p)bc\b([^<>]*+)>\s*<%(p)bf\b[^<>]*+(?:(?<=/)>|>[^<]*+</%(p)bf>)\s*(<%(p)bv\s*/>|<%(p)bv></%(p)bv>)?\s*</"
    % {b"p": _PREFIX}
)
_VALUE = rb"[^<>]*+>(?:\s*<%(p)bf\b[^<>]*+(?:(?<=/)>|>[^<]*+</%(p)bf>))?\s*<%(p)bv>\s*" % {b"p": _PREFIX}
_SHARED = re.compile(rb"""t\s*=\s*["']s["']%b\+?0*([0-9]+)""" % _VALUE)
_NEGATIVE = re.compile(rb"<%bc\s([^<>]*+)%b-" % (_PREFIX, _VALUE))
_STYLE = re.compile(rb"""\bs\s*=\s*["']([0-9]+)""")
_STRING = re.compile(rb"<%bsi[\s/>]" % _PREFIX)
_IS_TEXT = re.compile(rb"""\st=["']str["']""")


def long_texts(xml: IO[bytes]) -> dict[bytes, int]:
    """The size of each of a workbook's shared texts that is long, by its number as a cell writes it."""
    sizes, number, size, rest = {}, -1, 0, b""
    while more := xml.read(_PIECE_BYTES):
        current_work().checkpoint()
        piece = rest + more
        # A tag that is cut waits for its other half.
        cut = piece.find(b"<", max(len(piece) - _LONG_TEXT_BYTES, piece.rfind(b">"), 0))
        piece, rest = (piece, b"") if cut < 0 else (piece[:cut], piece[cut:])
        for starts, length in enumerate(map(len, _STRING.split(piece))):
            number, size = (number + 1, length) if starts else (number, size + length)
            if size > _LONG_TEXT_BYTES and number >= 0:
                sizes[b"%d" % number] = size
    return sizes


class Survey:
    def __init__(self, xml: IO[bytes], place: str, skipped_rows: int, long_texts: dict[bytes, int]) -> None:
        self._place = place
        self._height = self._width = self._filled = 0
        self._repeated = 0
        self.has_merges = False
        self.negatives: dict[bytes, tuple[int, int]] = {}
        """For each style, the row number and column position of the first negative number that has it."""
        for piece in self._pieces(xml):
            self._measure(piece)
            if b"<f" in piece or b":f" in piece:
                self._check_formulas(piece, skipped_rows)
            if long_texts:
                self._weigh(piece, long_texts)
            if b">-" in piece:
                self._note_negatives(piece, skipped_rows)
            self.has_merges = self.has_merges or b"mergeCell" in piece
        self._check_size()

    def _pieces(self, xml: IO[bytes]) -> Iterator[bytes]:
        """No piece ends within a row."""
        rest = b""
        while more := xml.read(max(_PIECE_BYTES, len(rest))):
            current_work().checkpoint()
            piece, tag, rest = (rest + more).rpartition(b"row>")
            if len(rest) > _MAX_ROW_BYTES:
                raise Failure(f"{self._place}: a row may be at most {_MAX_ROW_BYTES >> 20} MB", "limit_exceeded")
            yield piece + tag
        yield rest

    def _measure(self, piece: bytes) -> None:
        if not (addresses := _FILLED.findall(piece)):
            return
        self._filled += len(addresses)
        columns, rows = {column for column, _ in addresses}, {row for _, row in addresses}
        width = max(map(_column_number, columns))
        self._height = max(self._height, *(int(row or 0) for row in rows))
        if b"" in columns:
            # A cell or a row without an address follows the one before it.
            width += max(len(_CELL.findall(row)) for row in piece.split(b"row>"))
            for row in _ROW.findall(piece):
                self._height = max(self._height, int(row)) if row else self._height + 1
        self._width = max(self._width, width)

    def _weigh(self, piece: bytes, long_texts: dict[bytes, int]) -> None:
        self._repeated += sum(long_texts.get(number, 0) for number in _SHARED.findall(piece))
        if self._repeated > MAX_REPEATED_BYTES:
            message = f"{self._place} has over {MAX_REPEATED_BYTES >> 20:,} MB of long texts in its cells"
            raise Failure(f"{message}; split the sheet, or save it as CSV", "limit_exceeded")

    def _note_negatives(self, piece: bytes, skipped_rows: int) -> None:
        for attributes in _NEGATIVE.findall(piece):
            if (style := _STYLE.search(attributes)) and style[1] not in self.negatives:
                address = re.search(rb"%b([A-Z]+)([0-9]+)" % _ADDRESS, b" " + attributes)
                if address and int(address[2]) > skipped_rows:
                    self.negatives[style[1]] = int(address[2]), _column_number(address[1]) - 1

    def _check_formulas(self, piece: bytes, skipped_rows: int) -> None:
        for attributes, empty_result in _NO_RESULT.findall(piece):
            address = re.search(rb"%b([A-Z]+([0-9]+))" % _ADDRESS, attributes)
            if (empty_result and _IS_TEXT.search(attributes)) or (address and int(address[2]) <= skipped_rows):
                continue
            place = f"{self._place}, cell {address[1].decode()}" if address else self._place
            raise Failure(f"{place}: the formula has no saved result; open the file in a spreadsheet and save it")

    def _check_size(self) -> None:
        cells = self._height * self._width
        is_sparse = cells > max(_SMALL_GRID, _SPARSEST * self._filled)
        if is_sparse or cells > MAX_CELLS:
            corner = f"row {self._height} and column {column_letters(self._width - 1)}"
            advice = (
                f"but only {self._filled:,} cells are filled; delete the stray ones"
                if is_sparse
                else f"which is over {MAX_CELLS:,} cells; split the sheet, or save it as CSV"
            )
            raise Failure(f"{self._place} has values as far as {corner}, {advice}", "limit_exceeded")


def _column_number(letters: bytes) -> int:
    """Real columns have three letters at most; a few more are enough to be past every limit."""
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(letters[:8].upper()[::-1]))
